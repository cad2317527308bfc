package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/rollwatch/rollwatch/pkg/deploy"
	"github.com/rollwatch/rollwatch/pkg/report"
)

type outputFlags struct {
	format, junit          string
	quiet, verbose, prefix bool
}

func (o *outputFlags) add(flags *pflag.FlagSet) {
	flags.StringVarP(&o.format, "output", "o", "", "also print the result (json) or every event (jsonl) on stdout")
	flags.StringVar(&o.junit, "junit", "", "write a JUnit report to this `file`")
	flags.BoolVarP(&o.quiet, "quiet", "q", false, "print only failures and the result")
	flags.BoolVarP(&o.verbose, "verbose", "v", false, "print every object and every retry")
	flags.BoolVar(&o.prefix, "verbose-log-prefix", false, "start each line with the context and namespace")
}

// verbosity lets the flags outrank krane's DEBUG and LEVEL.
func (o *outputFlags) verbosity() report.Verbosity {
	_, debug := os.LookupEnv("DEBUG")
	level := strings.ToUpper(os.Getenv("LEVEL"))
	switch {
	case o.quiet:
		return report.Quiet
	case o.verbose || debug || level == "DEBUG":
		return report.Verbose
	case level == "WARN" || level == "ERROR" || level == "FATAL":
		return report.Quiet
	}
	return report.Normal
}

// reported runs a command with the chosen outputs, and returns its exit code.
func (o *outputFlags) reported(command func(report.Sink) report.Finished) (int, error) {
	reporter, err := report.New(report.Options{
		Stdout: os.Stdout, Stderr: os.Stderr, Format: o.format, JUnitFile: o.junit,
		Verbosity: o.verbosity(), Prefix: o.prefix, Version: currentVersion(), Getenv: os.Getenv,
	})
	if err != nil {
		return deploy.ExitFailure, err
	}
	code := command(reporter.Emit).ExitCode
	if err := reporter.Close(); err != nil {
		fmt.Fprintln(os.Stderr, "rollwatch:", err)
		if code == deploy.ExitSuccess || code == deploy.ExitChanges {
			code = deploy.ExitFailure // whoever reads the output did not get it
		}
	}
	return code, nil
}

// refuse reports an error that kept a command from starting. The output flags
// are read again, leniently, because the mistake may have come before them.
func refuse(args []string, cause error) int {
	var asked outputFlags
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	asked.add(flags)
	_ = flags.Parse(args) // the first error is being reported already

	for _, output := range []outputFlags{asked, {format: asked.format}, {}} {
		_, err := output.reported(func(emit report.Sink) report.Finished {
			finished := deploy.Refusal(cause)
			emit(finished)
			return finished
		})
		if err == nil {
			break
		}
	}
	return deploy.ExitFailure
}
