package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rollwatch/rollwatch/internal/sandbox"
)

const demoNamespace = "demo"

// demo runs from the repository's root.
func demo(ctx context.Context, cluster *sandbox.Cluster, binary string) error {
	if err := cluster.CreateNamespace(ctx, demoNamespace); err != nil {
		return err
	}
	// An update is the whole release with another web.yaml; what was left out would be pruned.
	files, err := filepath.Glob("examples/app/*.yaml")
	if err != nil {
		return err
	}
	var unchanged []string
	for _, file := range files {
		if filepath.Base(file) != "web.yaml" {
			unchanged = append(unchanged, "-f", file)
		}
	}

	for _, scene := range []struct {
		title string
		args  []string
		code  int
	}{
		{"A first deploy: a Deployment, a StatefulSet, a DaemonSet and a Job", []string{"-f", "examples/app"}, 0},
		{"An update that crashes", slices.Concat(unchanged, []string{"-f", "examples/updates/web-crashes.yaml"}), 1},
		{"An update that never becomes ready", slices.Concat(unchanged, []string{"-f", "examples/updates/web-never-ready.yaml", "--timeout", "5s"}), 70},
	} {
		args := append([]string{"deploy", "-n", demoNamespace, "--name", "shop"}, scene.args...)
		fmt.Printf("\n# %s\n$ rollwatch %s\n", scene.title, strings.Join(args, " "))
		cmd := exec.CommandContext(ctx, binary, args...)
		cmd.Env = append(os.Environ(), "KUBECONFIG="+cluster.Kubeconfig)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		if err := cmd.Run(); cmd.ProcessState == nil {
			return err
		}
		code := cmd.ProcessState.ExitCode()
		fmt.Printf("$ echo $?\n%d\n", code)
		if code != scene.code {
			return fmt.Errorf("the demo expected exit code %d", scene.code)
		}
	}
	return nil
}
