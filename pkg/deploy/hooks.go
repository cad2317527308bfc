package deploy

import (
	"context"
	"fmt"
	"slices"

	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// cleanHooks ends a successful event by deleting the hooks whose policy asks for it.
func (r *run) cleanHooks(ctx context.Context, hooks []*plan.Step) error {
	r.writer.EventDone(hooks)
	return r.deleteHooks(ctx, slices.DeleteFunc(slices.Clone(hooks), func(hook *plan.Step) bool { return !hook.Settings.Hook.DeleteOnSuccess }))
}

// cleanFailedHooks deletes the hook that stopped a stage, if its policy asks
// for it. Its evidence has been gathered by then. It returns the run's result.
func (r *run) cleanFailedHooks(ctx context.Context, stage plan.Stage, result error) error {
	if result = r.afterDeadline(result); !unsuccessful(result) {
		return result
	}
	var due []*plan.Step
	for _, step := range stage.Steps {
		switch verdict := r.tracker.Verdict(step.ID()); {
		case step.Event == "" || verdict != report.Failed && verdict != report.TimedOut:
		case step.Settings.Hook.DeleteOnFailure:
			due = append(due, step)
		default:
			r.emit(report.Notice{Level: report.Info, ID: step.ID(), Message: fmt.Sprintf("This %s hook stays for inspection, and blocks no rerun.", step.Event)})
		}
	}
	tidy, cancel := r.tidying(ctx)
	defer cancel()
	if err := r.deleteHooks(tidy, due); err != nil {
		r.notice(report.Warning, "The failed hook could not be deleted: "+err.Error())
	}
	return result
}

// deleteHooks deletes hooks that this run wrote, but for those that hold data or are to be kept.
func (r *run) deleteHooks(ctx context.Context, steps []*plan.Step) error {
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
