package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rollwatch/rollwatch/pkg/apply"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/release"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// DeleteOptions are particular to Delete.
type DeleteOptions struct {
	// IgnoreNotFound makes a release without a record a success.
	IgnoreNotFound bool
	// Confirm, if set, is shown what would be deleted, and its error stops the run.
	Confirm func(ctx context.Context, doomed []manifest.ID) error
}

// Delete removes a release. The input, which is optional, supplies its delete hooks.
func Delete(ctx context.Context, options Options, how DeleteOptions) report.Finished {
	return execute(ctx, "delete", options, func(ctx context.Context, r *run) (err error) {
		if !r.release.Named() {
			return errors.New("name the release to delete")
		}
		var items []plan.Item
		if len(r.Input.Paths)+len(r.Input.Kustomize) > 0 && !r.NoHooks {
			// Custom kinds are of no use to a hook's pod, and their CRDs may be gone.
			items, err = r.load(ctx, func(o *manifest.Object) bool { return o.Settings.Hook.AtDelete() || kube.BuiltIn(o.ID().Group) })
			if err != nil {
				return err
			}
		}
		// This comes first because the namespace may be gone as well.
		if stored, err := r.reader.Record(ctx, r.release); err != nil || stored.Object == nil {
			return r.noRecord(err, how)
		}
		r.PruneWait = r.Waits.Progress
		return r.exclusively(ctx, items, func(world plan.World) error { return r.delete(ctx, world, how) })
	})
}

func (r *run) noRecord(err error, how DeleteOptions) error {
	switch {
	case err != nil:
		return err
	case how.IgnoreNotFound:
		r.notice(report.Info, fmt.Sprintf("There is no %s.", r.release))
		return nil
	}
	return fmt.Errorf("there is no %s; --ignore-not-found accepts that", r.release)
}

func (r *run) delete(ctx context.Context, world plan.World, how DeleteOptions) error {
	if world.Stored.Object == nil {
		return r.noRecord(nil, how)
	}
	if world.Stored.DeleteHooks && !r.NoHooks && !plan.HasDeleteHooks(world.Items) {
		return fmt.Errorf("%s has delete hooks; give its manifests with -f, or skip them with --no-hooks", r.release)
	}
	hooks, outlive, err := plan.Delete(world, r.Policy)
	if err == nil {
		err = r.checkDelete(ctx, world, hooks, how)
	}
	if err != nil {
		return err
	}

	ledger := r.openLedger(world, hooks)
	if err := ledger.Hold(ctx); errors.Is(err, apply.ErrOvertaken) {
		return errReplan
	} else if err != nil {
		return r.closeLedger(ctx, ledger, world.Stored.Record, err)
	}
	remaining := func() release.Record { return plan.Progressed(world, hooks, r.writer.Journal()) }
	if err := r.rollOut(ctx, &plan.Plan{Stages: hooks.Stages}); err != nil {
		return r.closeLedger(ctx, ledger, remaining(), r.afterDeadline(err))
	}
	removeHome, err := r.dismantle(ctx, hooks.After, outlive, remaining)
	err = r.afterDeadline(err)

	final := remaining()
	final.Installed, final.DeleteHooks = false, final.DeleteHooks && err != nil
	if err == nil && len(final.Entries) == 0 {
		return ledger.Erase(ctx)
	}
	if err = r.closeLedger(ctx, ledger, final, err); err != nil {
		return err
	}
	r.writer.Gate = unlocked // the record, and so the lock, goes with its namespace
	return r.removeOrTimeOut(ctx, removeHome)
}

// dismantle removes the release's objects around its post-delete hooks. It
// returns the removal of the record's own namespace, which has to come last.
func (r *run) dismantle(ctx context.Context, postHooks []plan.Stage, outlive map[manifest.ID]bool, remaining func() release.Record) ([]plan.Removal, error) {
	r.doing = "while deleting"
	removals, err := r.judgeUnused(ctx, remaining().Sorted(), nil, r.Policy)
	if err != nil {
		return nil, err
	}
	first, second, home := plan.AroundHooks(removals, postHooks, outlive, r.Namespace)
	if err := r.removeOrTimeOut(ctx, first); err != nil {
		return nil, err
	}
	// A failed post-delete hook stays for inspection, and the deletion goes on.
	hookErr := r.rollOut(ctx, &plan.Plan{Stages: postHooks})
	if hookErr != nil && !unsuccessful(hookErr) {
		return nil, hookErr
	}
	if hookErr == nil {
		journal := r.writer.Journal()
		for hook := range plan.StepsOf(postHooks) {
			if !journal.Dropped[hook.ID()] {
				second = append(second, plan.Judge([]plan.Removal{journal.Writes[hook.ID()].Removal()}, plan.Surroundings{ClaimsHidden: true}, r.Policy)...)
			}
		}
	} else {
		second = slices.DeleteFunc(second, func(removal plan.Removal) bool { return removal.Resource == kube.Namespaces })
	}
	return home, cmp.Or(r.removeOrTimeOut(ctx, second), hookErr)
}

func (r *run) removeOrTimeOut(ctx context.Context, removals []plan.Removal) error {
	stuck, err := r.writer.Remove(ctx, removals, report.Deleted, r.PruneWait)
	if len(stuck) > 0 && r.life.Err() == nil {
		return timeoutError{stuck}
	}
	return err
}

func (r *run) checkDelete(ctx context.Context, world plan.World, hooks *plan.Plan, how DeleteOptions) error {
	removals, err := r.judge(ctx, world.Stored.Sorted(), nil, r.Policy)
	if err != nil {
		return err
	}
	invalid := r.writer.Check(ctx, hooks.Steps(), plan.NewPending(hooks, hooks.Steps()))
	if err := apply.Gather([]error{invalid, r.writer.CheckRemovals(ctx, removals)}); err != nil || how.Confirm == nil {
		return err
	}
	var doomed []manifest.ID
	for _, removal := range slices.Concat(plan.Waves(removals)...) {
		doomed = append(doomed, removal.ID)
	}
	return how.Confirm(ctx, doomed)
}
