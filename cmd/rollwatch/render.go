package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/rollwatch/rollwatch/internal/parallel"
	"github.com/rollwatch/rollwatch/pkg/deploy"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/render"
)

func (a *app) renderCommand() *cobra.Command {
	var options render.Options
	cmd := &cobra.Command{
		Use:   "render -f PATH...",
		Short: "Render krane's ERB templates to stdout",
		Example: `  rollwatch render -f config/deploy --current-sha "$SHA" --bindings env=production @values.yaml |
    rollwatch deploy shop production -f -`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseBlank(cmd.Flags(), "current-sha"); err != nil {
				return err
			}
			if a.readStdinFlag(); len(a.options.Input.Paths) == 0 {
				return errors.New("there is no input: give -f FILE or -f -")
			}
			options.Paths, options.Stdin, options.TaskID = a.options.Input.Paths, os.Stdin, os.Getenv("TASK_ID")
			return a.render(cmd.Context(), options)
		},
	}
	flags := cmd.Flags()
	a.addFileFlags(flags)
	listFlag(flags, &options.Bindings, "bindings", "", nil, "`variables` as k=v,k2=v2, a JSON object, or @file")
	flags.StringVar(&options.CurrentSHA, "current-sha", "", "the value of current_sha")
	flags.StringVar(&options.PartialsDir, "partials-dir", "", "first `directory` to search for partials")
	return cmd
}

func (a *app) render(ctx context.Context, options render.Options) error {
	var warnings manifest.Problems
	output, err := parallel.Abandonable(ctx, func() (output []byte, err error) {
		output, warnings, err = render.Render(ctx, options)
		return output, err
	})
	if interrupt := (deploy.Interrupt{}); errors.As(context.Cause(ctx), &interrupt) {
		a.exitCode = interrupt.ExitCode
		return nil
	}
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		fmt.Fprintf(os.Stderr, "Warning: %q\n", warning.Error())
	}
	_, err = os.Stdout.Write(output)
	return err
}
