// Package e2e tests the real binary against a real control plane. docs/testing.md describes the harness.
package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"
	"k8s.io/klog/v2"

	"github.com/rollwatch/rollwatch/internal/sandbox"
	"github.com/rollwatch/rollwatch/internal/sandbox/tools"
)

// suite is what all tests share.
var suite struct {
	binary  string
	path    string // PATH for the programs that tests run
	cluster *sandbox.Cluster
}

func TestMain(m *testing.M) {
	if err := runSuite(m); err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		os.Exit(1)
	}
}

func runSuite(m *testing.M) (err error) {
	klog.SetLogger(klog.New(nil))
	dir, err := os.MkdirTemp("", "rollwatch-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	ctx := context.Background()
	var setup errgroup.Group
	setup.Go(func() (err error) {
		suite.binary, err = buildBinary(ctx, dir)
		return err
	})
	setup.Go(func() error {
		ruby, err := tools.Ruby.Find(ctx)
		suite.path = os.Getenv("PATH") + string(os.PathListSeparator) + filepath.Dir(ruby)
		return err
	})
	setup.Go(func() (err error) {
		suite.cluster, err = sandbox.Start(ctx, sandbox.Options{})
		return err
	})
	if err = setup.Wait(); err == nil && m.Run() != 0 {
		err = errors.New("tests failed")
	}
	if suite.cluster != nil {
		err = errors.Join(err, suite.cluster.Stop())
	}
	return err
}

func buildBinary(ctx context.Context, dir string) (string, error) {
	if binary := os.Getenv("ROLLWATCH_BINARY"); binary != "" {
		return filepath.Abs(binary)
	}
	binary := filepath.Join(dir, "rollwatch")
	args := []string{"build", "-o", binary, "-ldflags=-w"}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if out, err := exec.CommandContext(ctx, "go", append(args, "../cmd/rollwatch")...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building rollwatch: %w\n%s", err, out)
	}
	return binary, nil
}
