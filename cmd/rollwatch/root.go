package main

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/rollwatch/rollwatch/internal/kraneargs"
	"github.com/rollwatch/rollwatch/pkg/deploy"
)

// version is stamped at build time.
var version string

func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return strings.TrimPrefix(info.Main.Version, "v")
	}
	return version
}

// app holds the flags of the one command that runs, and its exit code.
type app struct {
	cluster  *genericclioptions.ConfigFlags
	output   outputFlags
	options  deploy.Options
	krane    kraneFlags
	exitCode int
}

func newApp() *app {
	cluster := genericclioptions.NewConfigFlags(true)
	cluster.CacheDir = nil // nothing is cached on disk
	return &app{cluster: cluster}
}

func (a *app) run(ctx context.Context, argv []string) int {
	root := a.rootCommand()
	args := argv[1:]
	switch strings.TrimSuffix(filepath.Base(argv[0]), ".exe") {
	case "kubectl-rollwatch":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl rollwatch"}
	case "kubectl_complete-rollwatch":
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	args = kraneargs.Rewrite(root, args)
	root.SetArgs(args)
	if err := root.ExecuteContext(ctx); err != nil {
		return refuse(args, err)
	}
	return a.exitCode
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "rollwatch",
		Short: "Apply Kubernetes manifests, watch them roll out, and exit with a verdict",
		Long: `rollwatch applies Kubernetes manifests, watches each resource with a checker for
its kind, and exits 0 (success), 1 (failure or refusal) or 70 (timeout).`,
		Example: `  rollwatch deploy -n shop --name shop -f deploy/
  rollwatch plan -n shop --name shop -f deploy/
  rollwatch watch -n shop deployment/web`,
		Version:       currentVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("rollwatch {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	a.addClusterFlags(root)
	root.AddCommand(
		a.deployCommand(), a.planCommand(), a.watchCommand(), a.deleteCommand(),
		a.globalDeployCommand(), a.restartCommand(), a.runCommand(), a.renderCommand(),
		&cobra.Command{
			Use: "version", Short: "Print the version", Args: cobra.NoArgs,
			RunE: func(cmd *cobra.Command, _ []string) error {
				_, err := fmt.Fprintln(cmd.OutOrStdout(), "rollwatch", currentVersion())
				return err
			},
		},
	)
	return root
}
