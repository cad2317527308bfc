package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rollwatch/rollwatch/pkg/apply"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/plan"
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
	return execute(ctx, "delete", options, func(ctx context.Context, r *run) error {
		if !r.release.Named() {
			return errors.New("name the release to delete")
		}
		items, err := r.loadDeleteHooks(ctx)
		if err != nil {
			return err
		}
		// Reading everything would fail first if the namespace is gone as well.
		stored, err := r.reader.Record(ctx, r.release)
		if err != nil {
			return err
		}
		if stored.Object == nil {
			return r.noRecord(how)
		}
		r.PruneWait = r.Waits.Progress // here, going is the verdict
		return r.exclusively(ctx, items, func(world plan.World) error {
			if world.Stored.Object == nil {
				return r.noRecord(how)
			}
			deletion, err := r.checkDelete(ctx, world, how)
			if err != nil {
				return err
			}
			return r.delete(ctx, world, deletion)
		})
	})
}

// loadDeleteHooks returns the input's delete hooks with what they may need, or nothing if it has none.
func (r *run) loadDeleteHooks(ctx context.Context) ([]plan.Item, error) {
	if len(r.Input.Paths)+len(r.Input.Kustomize) == 0 || r.NoHooks {
		return nil, nil
	}
	items, err := r.load(ctx, plan.MattersToDelete)
	if err != nil || !plan.HasDeleteHooks(items) {
		return nil, err
	}
	return items, nil
}

func (r *run) noRecord(how DeleteOptions) error {
	if !how.IgnoreNotFound {
		return fmt.Errorf("there is no %s; --ignore-not-found accepts that", r.release)
	}
	r.notice(report.Info, fmt.Sprintf("There is no %s.", r.release))
	return nil
}

// checkDelete makes the plan of a delete, and refuses it if any part cannot work. It writes nothing.
func (r *run) checkDelete(ctx context.Context, world plan.World, how DeleteOptions) (*plan.Deletion, error) {
	policy := r.Policy
	switch given := plan.HasDeleteHooks(world.Items); {
	case world.Stored.DeleteHooks && !given && !policy.NoHooks:
		return nil, fmt.Errorf("%s has delete hooks; give the manifests that hold them with -f, or skip them with --no-hooks", r.release)
	case given && !world.Stored.DeleteHooks && !world.Stored.Installed:
		// As when delete is repeated with --prune-data: the hooks have run, and what they acted on is gone.
		r.notice(report.Info, "The release is not installed and has no delete hooks outstanding, so none is run.")
		policy.NoHooks = true
	}
	deletion, refusals := plan.Delete(world, policy)
	r.hideLiveSecrets(&deletion.Plan)
	removals, err := r.judge(ctx, world.Stored.Sorted(), nil, policy)
	if err != nil {
		return nil, err
	}
	invalid := r.writer.Check(ctx, deletion.Steps(), plan.NewPending(&deletion.Plan, deletion.Steps()))
	if err := apply.Gather([]error{refusals, invalid, r.writer.CheckRemovals(ctx, removals)}); err != nil || how.Confirm == nil {
		return deletion, err
	}
	var doomed []manifest.ID
	for _, removal := range slices.Concat(plan.Waves(removals)...) {
		doomed = append(doomed, removal.ID)
	}
	return deletion, how.Confirm(ctx, doomed)
}

// delete carries out a checked deletion under the release's lock. The record
// goes with the last of its objects, and until then lists what is left.
func (r *run) delete(ctx context.Context, world plan.World, deletion *plan.Deletion) error {
	ledger := r.openLedger(world, &deletion.Plan)
	err := ledger.Hold(ctx)
	if errors.Is(err, apply.ErrOvertaken) {
		return errReplan
	}
	if err == nil {
		err = r.rollOut(ctx, &plan.Plan{Stages: deletion.Stages})
	}
	begun := err == nil
	var home []plan.Removal
	if begun {
		home, err = r.tearDown(ctx, world, deletion)
	}
	err = r.afterDeadline(err)

	left := plan.Progressed(world, &deletion.Plan, r.writer.Journal())
	left.Installed = left.Installed && !begun
	left.DeleteHooks = left.DeleteHooks && err != nil
	if err == nil && len(left.Entries) == 0 {
		return r.writer.RemoveRecord(ctx, ledger)
	}
	if err := r.closeLedger(ctx, ledger, left, err); err != nil {
		return err
	}
	r.writer.Gate = unlocked // the record, and so the lock, goes with its namespace
	return r.removeOrTimeOut(ctx, home)
}

// tearDown removes the release's objects around its post-delete hooks. It
// returns the removal of the record's own namespace, which has to come last.
func (r *run) tearDown(ctx context.Context, world plan.World, deletion *plan.Deletion) (home []plan.Removal, err error) {
	r.doing = "while deleting"
	removals, err := r.judgeUnused(ctx, plan.Progressed(world, &deletion.Plan, r.writer.Journal()).Sorted(), nil, r.Policy)
	if err != nil {
		return nil, err
	}
	order := deletion.Teardown(removals)
	if err := r.removeOrTimeOut(ctx, order.BeforeHooks); err != nil {
		return nil, err
	}
	if err := r.rollOut(ctx, &plan.Plan{Stages: deletion.After}); err != nil {
		if unsuccessful(err) {
			r.notice(report.Info, "The release is deleted, but for its post-delete hooks and what they may need. "+
				"Run delete again to retry, or with --no-hooks to remove them.")
		}
		return nil, err
	}
	r.doing = "while deleting"
	return order.Home, cmp.Or(r.removeOrTimeOut(ctx, order.AfterHooks), unreached(removals))
}

// unreached names the objects that could not even be read, and so are not known to be gone.
func unreached(removals []plan.Removal) error {
	var problems manifest.Problems
	for _, removal := range removals {
		if removal.Unreachable {
			problems = append(problems, manifest.Problem{ID: removal.ID, Message: "it is not deleted, as " + removal.Reason + "; run delete again"})
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return timeoutError{problems}
}

func (r *run) removeOrTimeOut(ctx context.Context, removals []plan.Removal) error {
	stuck, err := r.writer.Remove(ctx, removals, report.Deleted, r.PruneWait)
	if len(stuck) > 0 && r.life.Err() == nil {
		return timeoutError{stuck}
	}
	return err
}
