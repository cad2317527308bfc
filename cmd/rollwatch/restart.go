package main

import (
	"github.com/spf13/cobra"

	"github.com/rollwatch/rollwatch/pkg/deploy"
	"github.com/rollwatch/rollwatch/pkg/report"
)

func (a *app) restartCommand() *cobra.Command {
	kinds := []string{"deployments", "statefulsets", "daemonsets"}
	named := make([][]string, len(kinds))
	cmd := &cobra.Command{
		Use:   "restart [NAMESPACE CONTEXT]",
		Short: "Replace the pods of workloads, and wait for the new ones",
		Example: `  rollwatch restart -n shop --deployments web jobs --statefulsets db

  # Every workload annotated shipit.shopify.io/restart.
  rollwatch restart shop production --selector tier=web`,
		Args:              namespaceAndContext,
		ValidArgsFunction: a.completePositionals,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.prepare(cmd, args); err != nil {
				return err
			}
			var names []string
			for i, kind := range kinds {
				for _, name := range named[i] {
					names = append(names, kind+"/"+name)
				}
			}
			return a.start(func(o deploy.Options) report.Finished { return deploy.Restart(cmd.Context(), o, names) })
		},
	}
	flags := cmd.Flags()
	for i, kind := range kinds {
		listFlag(flags, &named[i], kind, "", nil, "`names` of "+kind+" to restart")
	}
	a.addSelectorFlag(flags, "`labels` (k=v,k2=v2) that narrow the annotated workloads")
	a.addVerifyFlag(flags)
	a.addRunFlags(flags)
	return cmd
}
