package main

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/release"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// completionLimit keeps a cluster that is down from freezing the shell.
const completionLimit = 2 * time.Second

func complete(cmd *cobra.Command, flag string, words cobra.CompletionFunc) {
	_ = cmd.RegisterFlagCompletionFunc(flag, words) // fails only for a flag that does not exist
}

func (a *app) completeContexts(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	raw, _ := a.cluster.ToRawKubeConfigLoader().RawConfig() // completion has nowhere to show an error
	return slices.Sorted(maps.Keys(raw.Contexts)), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeNamespaces(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return a.completeFrom(cmd.Context(), kube.Namespaces, "", func(namespace *kube.Object) string { return namespace.Name })
}

func (a *app) completeReleases(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 2 && a.usePositionals(args) != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return a.completeFrom(cmd.Context(), kube.ConfigMaps, release.RecordLabel, func(record *kube.Object) string {
		return record.Labels[release.RecordLabel]
	})
}

func (a *app) completePositionals(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	switch len(args) {
	case 0:
		return a.completeNamespaces(cmd, args, typed)
	case 1:
		return a.completeContexts(cmd, args, typed)
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeFrom(ctx context.Context, resource kube.Resource, labels string, word func(*kube.Object) string) ([]string, cobra.ShellCompDirective) {
	if a.chooseCluster() != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	client, err := kube.New(a.options.Config, func(report.Event) {})
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	ctx, cancel := context.WithTimeout(ctx, completionLimit)
	defer cancel()
	var words []string
	_ = kube.Each(ctx, client, kube.Metadata, resource.In(a.options.Namespace), kube.Selector{Labels: labels}, func(object *kube.Object) {
		words = append(words, word(object))
	}) // without the right to list, there is simply nothing to offer
	return words, cobra.ShellCompDirectiveNoFileComp
}
