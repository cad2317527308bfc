package deploy

import (
	"context"
	"fmt"
	"slices"

	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/release"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// Plan shows what Deploy would do. With exitCode, it exits 2 if that is anything.
func Plan(ctx context.Context, options Options, exitCode bool) report.Finished {
	return execute(ctx, "plan", options, func(ctx context.Context, r *run) error {
		items, err := r.load(ctx, nil)
		if err != nil {
			return err
		}
		world, err := r.read(ctx, items)
		if err != nil {
			return err
		}
		if lock := release.LockOf(world.Stored.Object); lock != nil {
			r.notice(report.Warning, fmt.Sprintf("The release is locked by %s, so this plan may be out of date.", lock.Holder))
		}
		r.writer.KeepPreviews = true
		checked, removals, err := r.check(ctx, world)
		if err != nil {
			return err
		}
		if removals, err = r.spareUsed(ctx, removals, plan.Surroundings{Rolling: checked.Rolling()}); err != nil {
			return err
		}
		changes := plan.Describe(checked, removals)
		r.emit(report.Planned{Changes: changes})
		if exitCode && slices.ContainsFunc(changes, func(c report.Change) bool { return c.Action != report.Kept }) {
			r.exitOnSuccess = ExitChanges
		}
		return nil
	})
}
