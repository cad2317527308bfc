package deploy_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/rollwatch/rollwatch/internal/sandbox"
	"github.com/rollwatch/rollwatch/pkg/deploy"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/report"
)

const migration = `
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: migrate, image: "shop:1"}]
`

func ExampleDeploy() {
	ctx := context.Background()
	// A real program would get its *rest.Config from clientcmd or rest.InClusterConfig.
	cluster, err := sandbox.Start(ctx, sandbox.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = cluster.Stop() }()

	result := deploy.Deploy(ctx, deploy.Options{
		Config:    cluster.Admin.RESTConfig(),
		Namespace: "default",
		Release:   "shop",
		Input:     manifest.Input{Paths: []string{"-"}, Stdin: strings.NewReader(migration)},
		Timeout:   5 * time.Minute,
		// For the command's own output, pass the Emit method of a report.Reporter.
		Events: func(event report.Event) {
			if settled, ok := event.(report.Settled); ok {
				fmt.Println(settled.ID, settled.Verdict)
			}
		},
	})
	fmt.Println(result.Outcome, result.ExitCode)
	// Output:
	// Job/migrate succeeded
	// success 0
}
