package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/rollwatch/rollwatch/pkg/deploy"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// prepare turns the flags, krane's positionals and the environment into options.
func (a *app) prepare(cmd *cobra.Command, positionals []string) (err error) {
	o := &a.options
	a.readStdinFlag()
	o.NoPrune, o.NoVerify = !a.krane.prune, !a.krane.verify
	if a.krane.selector != "" {
		if o.Selector, err = manifest.ParseSelector(a.krane.selector); err != nil {
			return fmt.Errorf("--selector: %w", err)
		}
	}
	if o.SelectorAsFilter && len(o.Selector) == 0 {
		return errors.New("--selector-as-filter needs --selector")
	}
	if err := errors.Join(refuseBlank(cmd.Flags(), "name", "selector", "context", "namespace"), a.usePositionals(positionals), a.readEnvironment()); err != nil {
		return err
	}
	return a.chooseCluster()
}

func (a *app) readStdinFlag() {
	input := &a.options.Input
	if input.Stdin = os.Stdin; a.krane.stdin && !slices.Contains(input.Paths, "-") {
		input.Paths = append(input.Paths, "-")
	}
}

func (a *app) readEnvironment() (err error) {
	o := &a.options
	_, o.NoLogs = os.LookupEnv("DISABLE_FETCHING_LOG_INFO")
	_, o.NoEvents = os.LookupEnv("DISABLE_FETCHING_EVENT_INFO")
	if limit := os.Getenv("KRANE_LOG_LINE_LIMIT"); limit != "" {
		if o.LogLines, err = strconv.Atoi(limit); err != nil || o.LogLines < 1 {
			return fmt.Errorf("KRANE_LOG_LINE_LIMIT is %q, and must be a positive number", limit)
		}
	}
	o.Holder = os.Getenv("CI_JOB_URL")
	if id := os.Getenv("GITHUB_RUN_ID"); id != "" {
		o.Holder = fmt.Sprintf("%s/%s/actions/runs/%s", os.Getenv("GITHUB_SERVER_URL"), os.Getenv("GITHUB_REPOSITORY"), id)
	}
	return nil
}

func (a *app) needInput() error {
	if input := a.options.Input; len(input.Paths)+len(input.Kustomize) == 0 && !a.krane.stdin {
		return errors.New("there is no input: give -f FILE, -f - or -k DIRECTORY")
	}
	return nil
}

// start runs a command and keeps its exit code.
func (a *app) start(command func(deploy.Options) report.Finished, warnings ...string) (err error) {
	a.exitCode, err = a.output.reported(func(emit report.Sink) report.Finished {
		a.options.Events = func(event report.Event) {
			emit(event)
			if _, started := event.(report.Started); started {
				for _, warning := range warnings {
					emit(report.Notice{Level: report.Warning, Message: warning})
				}
			}
		}
		return command(a.options)
	})
	return err
}
