package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/rollwatch/rollwatch/pkg/deploy"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/report"
)

func (a *app) deleteCommand() *cobra.Command {
	var how deploy.DeleteOptions
	var yes bool
	cmd := &cobra.Command{
		Use:   "delete [NAMESPACE CONTEXT] --name RELEASE",
		Short: "Remove a release, keeping what holds data",
		Example: `  rollwatch delete -n shop --name shop

  # With a chart's delete hooks, and its claims too.
  helm template app CHART -n shop --dry-run=server --take-ownership --include-crds |
    rollwatch delete -n shop --name app -f - --prune-data --yes`,
		Args:              namespaceAndContext,
		ValidArgsFunction: a.completePositionals,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.prepare(cmd, args); err != nil {
				return err
			}
			if a.implyRelease(args); a.options.Release == "" {
				return errors.New("name the release to delete with --name")
			}
			// Some CI systems give their jobs a terminal with nobody at it.
			if !yes && term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("CI") == "" {
				how.Confirm = a.confirmDelete
			}
			return a.start(func(o deploy.Options) report.Finished { return deploy.Delete(cmd.Context(), o, how) })
		},
	}
	flags := cmd.Flags()
	a.addReleaseFlags(cmd)
	flags.BoolVarP(&yes, "yes", "y", false, "do not ask first at a terminal")
	flags.BoolVar(&how.IgnoreNotFound, "ignore-not-found", false, "succeed if there is no such release")
	a.addInputFlags(flags)
	a.addRunFlags(flags)
	a.addLockFlag(flags)
	return cmd
}

const listedBeforeDelete = 20

func (a *app) confirmDelete(ctx context.Context, doomed []manifest.ID) error {
	keyboard := "/dev/tty" // stdin may be carrying the manifests
	if runtime.GOOS == "windows" {
		keyboard = "CONIN$"
	}
	answers, err := os.Open(keyboard)
	if err != nil {
		return fmt.Errorf("cannot ask for confirmation; give --yes: %w", err)
	}
	defer func() { _ = answers.Close() }()

	for _, id := range doomed[:min(len(doomed), listedBeforeDelete)] {
		fmt.Fprintf(os.Stderr, "  %q\n", id)
	}
	if extra := len(doomed) - listedBeforeDelete; extra > 0 {
		fmt.Fprintf(os.Stderr, "  and %d more\n", extra)
	}
	fmt.Fprintf(os.Stderr, "Delete release %q in namespace %q of %q, with these %d objects? [y/N] ",
		a.options.Release, a.options.Namespace, a.options.KubeContext, len(doomed))

	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(answers).ReadString('\n') // no answer is a no
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case word := <-answer:
		if word != "y" && word != "yes" {
			return errors.New("the deletion was not confirmed")
		}
		return nil
	}
}
