package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rollwatch/rollwatch/internal/kraneargs"
	"github.com/rollwatch/rollwatch/pkg/deploy"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

// kraneFlags are the flags whose krane spelling differs from deploy.Options.
type kraneFlags struct {
	stdin, prune, verify bool
	selector             string
	protected            []string
}

// duration is a flag that takes krane's durations as well as Go's.
type duration struct {
	value     *time.Duration
	mayBeZero bool
}

func (d duration) Type() string { return "duration" }

func (d duration) String() string {
	if *d.value == 0 {
		return "0"
	}
	return d.value.String()
}

func (d duration) Set(text string) (err error) {
	if text == "0" {
		text = "0s"
	}
	if *d.value, err = manifest.ParseDuration(text); err == nil && *d.value <= 0 && !d.mayBeZero {
		return errors.New("it must be longer than zero")
	}
	return err
}

// listFlag adds a flag that takes several words, and may be repeated.
func listFlag(flags *pflag.FlagSet, into *[]string, name, shorthand string, initial []string, usage string) {
	flags.StringArrayVarP(into, name, shorthand, initial, usage)
	flags.Lookup(name).Annotations = map[string][]string{kraneargs.List: {"true"}}
}

func (a *app) addFileFlags(flags *pflag.FlagSet) {
	listFlag(flags, &a.options.Input.Paths, "filenames", "f", nil, "`files` and directories of manifests, or - for stdin")
	flags.BoolVar(&a.krane.stdin, "stdin", false, "same as -f -")
}

func (a *app) addInputFlags(flags *pflag.FlagSet) {
	a.addFileFlags(flags)
	flags.BoolVarP(&a.options.Input.Recursive, "recursive", "R", false, "read subdirectories too")
	flags.StringArrayVarP(&a.options.Input.Kustomize, "kustomize", "k", nil, "build this kustomize `directory`")
	a.addSelectorFlag(flags, "`labels` (k=v,k2=v2) that every object must have; implies a release")
	flags.BoolVar(&a.options.SelectorAsFilter, "selector-as-filter", false, "skip objects that lack the selector's labels")
}

func (a *app) addSelectorFlag(flags *pflag.FlagSet, usage string) {
	flags.StringVar(&a.krane.selector, "selector", "", usage)
}

func (a *app) addReleaseFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&a.options.Release, "name", "", "name of the `release`; without one nothing is pruned")
	flags.BoolVar(&a.options.Adopt, "adopt", false, "take over objects of another release, or of a Helm release")
	flags.BoolVar(&a.options.PruneData, "prune-data", false, "also delete claims, volumes, namespaces, CRDs and what owns claims")
	flags.BoolVar(&a.options.NoHooks, "no-hooks", false, "run no hooks")
	complete(cmd, "name", a.completeReleases)
}

func (a *app) addPruneFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&a.krane.prune, "prune", true, "delete what has left the release; --no-prune keeps it recorded")
	flags.BoolVar(&a.options.AllowMassPrune, "allow-mass-prune", false, "prune even if the input looks cut short")
	flags.BoolVar(&a.options.RunTests, "run-tests", false, "run the test hooks after success")
}

func (a *app) addLockFlag(flags *pflag.FlagSet) {
	a.options.LockLease = deploy.DefaultLockLease
	flags.Var(duration{value: &a.options.LockLease}, "lock-lease", "how long the lock outlives a killed run")
}

func (a *app) addVerifyFlag(flags *pflag.FlagSet) {
	flags.BoolVar(&a.krane.verify, "verify-result", true, "wait for the verdict; --no-verify-result only writes")
}

// addRunFlags adds the flags of every command that talks to a cluster.
func (a *app) addRunFlags(flags *pflag.FlagSet) {
	a.options.Waits = resources.DefaultWaits()
	waits := &a.options.Waits
	flags.Var(duration{value: &a.options.Timeout}, "global-timeout", "limit for the whole run, such as 5m or PT5M (alias --timeout)")
	flags.Var(duration{value: &waits.Progress}, "progress-timeout", "how long a resource may make no progress")
	flags.Var(duration{&waits.Settle, true}, "settle", "how long new pods without a readiness probe must stay up")
	flags.Var(duration{&waits.Grace, true}, "grace", "how long a missing Secret or a denied pull gets to heal")
	flags.Var(duration{&waits.CrashWait, true}, "crash-wait", "how long crashing pods may wait for the rest of the deploy")
	flags.Var(duration{&waits.StatusWait, true}, "status-wait", "how long a new custom resource gets to report a status")
	flags.BoolVar(&a.options.KeepWaiting, "keep-waiting", false, "after a failure, wait for the other verdicts")
	a.output.add(flags)
	flags.SortFlags = false
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if alias, ok := map[string]string{"timeout": "global-timeout", "filename": "filenames"}[name]; ok {
			name = alias
		}
		return pflag.NormalizedName(name)
	})
}

// refuseBlank keeps an unset shell variable from quietly changing what a flag means.
func refuseBlank(flags *pflag.FlagSet, names ...string) error {
	for _, name := range names {
		if flag := flags.Lookup(name); flag != nil && flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is blank", name)
		}
	}
	return nil
}
