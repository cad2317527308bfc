package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/rollwatch/rollwatch/pkg/deploy"
	"github.com/rollwatch/rollwatch/pkg/report"
)

func (a *app) watchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch [KIND/NAME...] [-f PATH...]",
		Short: "Give the verdict for objects that something else applied",
		Example: `  rollwatch watch -n shop deployment/web job/migrate
  kubectl apply -n shop -f deploy/ && rollwatch watch -n shop -f deploy/`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 && a.needInput() != nil {
				return errors.New("there is nothing to watch: give KIND/NAME or -f FILE")
			}
			if err := a.prepare(cmd, nil); err != nil {
				return err
			}
			return a.start(func(o deploy.Options) report.Finished { return deploy.Watch(cmd.Context(), o, names) })
		},
	}
	a.addInputFlags(cmd.Flags())
	a.addRunFlags(cmd.Flags())
	return cmd
}
