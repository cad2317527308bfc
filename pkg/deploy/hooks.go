package deploy

import (
	"context"
	"slices"

	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// cleanHooks ends a successful event by deleting the hooks whose policy asks for it.
func (r *run) cleanHooks(ctx context.Context, hooks []*plan.Step) error {
	r.writer.EventDone(hooks)
	return r.deleteHooks(ctx, hooks, func(hook *plan.Step) bool { return hook.Settings.Hook.DeleteOnSuccess })
}

// cleanFailedHooks deletes the hook that stopped a stage, if its policy asks
// for it. Its evidence has been gathered by then. It returns the run's result.
func (r *run) cleanFailedHooks(ctx context.Context, stage plan.Stage, result error) error {
	if result = r.afterDeadline(result); !unsuccessful(result) {
		return result
	}
	tidy, cancel := r.tidying(ctx)
	defer cancel()
	err := r.deleteHooks(tidy, stage.Steps, func(step *plan.Step) bool {
		verdict := r.tracker.Verdict(step.ID())
		return step.Event != "" && step.Settings.Hook.DeleteOnFailure && (verdict == report.Failed || verdict == report.TimedOut)
	})
	if err != nil {
		r.notice(report.Warning, "The failed hook could not be deleted: "+err.Error())
	}
	return result
}

func (r *run) deleteHooks(ctx context.Context, steps []*plan.Step, due func(*plan.Step) bool) error {
	steps = slices.DeleteFunc(slices.Clone(steps), func(step *plan.Step) bool { return !due(step) })
	if len(steps) == 0 {
		return nil
	}
	journal := r.writer.Journal()
	var removals []plan.Removal
	for _, hook := range steps {
		removals = append(removals, journal.Writes[hook.ID()].Removal())
	}
	around := plan.Surroundings{Release: r.release}
	if err := r.reader.ClaimOwners(ctx, &around, removals); err != nil {
		return err
	}
	stuck, err := r.writer.Remove(ctx, plan.Judge(removals, around, plan.Policy{PruneData: r.PruneData}), report.Deleted, r.PruneWait)
	r.reader.Warn(stuck)
	return err
}
