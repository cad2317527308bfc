package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rollwatch/rollwatch/pkg/deploy"
	"github.com/rollwatch/rollwatch/pkg/release"
	"github.com/rollwatch/rollwatch/pkg/report"
)

func (a *app) deployCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "deploy [NAMESPACE CONTEXT] -f PATH...",
		Short: "Check, apply, wait for the verdict, and prune",
		Example: `  # Apply and wait. Nothing is pruned.
  rollwatch deploy -n shop -f deploy/

  # As a release: what leaves the manifests is pruned after success.
  rollwatch deploy -n shop --name shop -f deploy/ --rollback-on-failure

  # A Helm chart, with its hooks.
  helm template app CHART -n shop --dry-run=server --take-ownership --include-crds |
    rollwatch deploy -n shop --name app -f -

  # krane's form, which implies a release.
  rollwatch deploy shop production -f deploy/ --global-timeout 10m`,
		Args:              namespaceAndContext,
		ValidArgsFunction: a.completePositionals,
		RunE:              a.onManifests(deploy.Deploy),
	}
	a.addDeployFlags(cmd)
	a.addProtectedFlag(cmd)
	return cmd
}

func (a *app) planCommand() *cobra.Command {
	var exitCode bool
	cmd := &cobra.Command{
		Use:   "plan [NAMESPACE CONTEXT] -f PATH...",
		Short: "Show what deploy would change, and write nothing",
		Example: `  rollwatch plan -n shop --name shop -f deploy/

  # Exit 2 if the cluster has drifted from the manifests.
  rollwatch plan -n shop --name shop -f deploy/ --exit-code`,
		Args:              namespaceAndContext,
		ValidArgsFunction: a.completePositionals,
		RunE:              a.onManifests(func(ctx context.Context, o deploy.Options) report.Finished { return deploy.Plan(ctx, o, exitCode) }),
	}
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit 2 if anything would change")
	a.addDeployFlags(cmd)
	a.addProtectedFlag(cmd)
	return cmd
}

func (a *app) globalDeployCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "global-deploy [CONTEXT] -f PATH... --selector LABELS",
		Short:             "Deploy cluster-scoped objects, as krane does",
		Example:           `  rollwatch global-deploy production -f cluster/ --selector app=shop`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeContexts,
		RunE: func(cmd *cobra.Command, args []string) error {
			if a.krane.selector == "" && a.options.Release == "" {
				return errors.New("global-deploy needs --selector")
			}
			// The record must be found again whichever namespace a kubeconfig prefers.
			*a.cluster.Namespace = cmp.Or(*a.cluster.Namespace, "default")
			if len(args) > 0 {
				args = []string{*a.cluster.Namespace, args[0]}
			}
			if err := cmp.Or(a.needInput(), a.prepare(cmd, args)); err != nil {
				return err
			}
			a.options.Scope = deploy.ClusterOnly
			a.options.Release = cmp.Or(a.options.Release, release.ImpliedName(true, a.options.Selector))
			return a.start(func(o deploy.Options) report.Finished { return deploy.Deploy(cmd.Context(), o) })
		},
	}
	a.addDeployFlags(cmd)
	return cmd
}

// addDeployFlags gives plan every flag of deploy, so that one command line serves both.
func (a *app) addDeployFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	a.addInputFlags(flags)
	a.addReleaseFlags(cmd)
	a.addPruneFlags(flags)
	flags.BoolVar(&a.options.RollbackOnFailure, "rollback-on-failure", false, "after a failure or timeout, restore what this run changed")
	a.addVerifyFlag(flags)
	a.addRunFlags(flags)
	a.addLockFlag(flags)
	a.options.PruneWait = deploy.DefaultPruneWait
	flags.Var(duration{value: &a.options.PruneWait}, "prune-wait", "how long pruned objects get to go before they are reported")
}

func (a *app) addProtectedFlag(cmd *cobra.Command) {
	listFlag(cmd.Flags(), &a.krane.protected, "protected-namespaces", "", []string{"default", "kube-system", "kube-public"},
		"`namespaces` in which the NAMESPACE CONTEXT form refuses to prune")
}

// onManifests runs a command that takes deploy's command line.
func (a *app) onManifests(command func(context.Context, deploy.Options) report.Finished) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		warnings, err := a.prepareDeploy(cmd, args)
		if err != nil {
			return err
		}
		return a.start(func(o deploy.Options) report.Finished { return command(cmd.Context(), o) }, warnings...)
	}
}

func (a *app) prepareDeploy(cmd *cobra.Command, positionals []string) (warnings []string, err error) {
	if err := cmp.Or(a.needInput(), a.prepare(cmd, positionals)); err != nil {
		return nil, err
	}
	a.implyRelease(positionals)
	if len(positionals) == 0 {
		return nil, nil
	}
	o := &a.options
	o.Scope = deploy.OneNamespace
	switch {
	case !slices.Contains(a.krane.protected, o.Namespace):
		return nil, nil
	case o.NoPrune:
		return []string{fmt.Sprintf("Namespace %q is protected; deploying to it without pruning.", o.Namespace)}, nil
	}
	return nil, fmt.Errorf("namespace %q is protected from pruning; give --no-prune, or change --protected-namespaces", o.Namespace)
}

func (a *app) implyRelease(positionals []string) {
	if o := &a.options; o.Release == "" && (len(positionals) > 0 || len(o.Selector) > 0) {
		o.Release = release.ImpliedName(false, o.Selector)
	}
}
