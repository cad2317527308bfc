package deploy

import (
	"context"
	"errors"

	"github.com/rollwatch/rollwatch/pkg/apply"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// mayRollBack says whether a deploy is known to have gone wrong, and is still ours to undo.
func (r *run) mayRollBack(err error) bool {
	outcome := r.outcome(err).Outcome
	return (outcome == report.Failure || outcome == report.Timeout) && !errors.Is(err, apply.ErrLockLost) && !errors.Is(err, apply.ErrOvertaken)
}

// rollBack undoes a failed deploy, within a time limit of its own. The deploy's result stands.
func (r *run) rollBack(world plan.World, deployed *plan.Plan) {
	ctx, cancel := r.withDeadline()
	defer cancel()
	rollback, err := plan.Undo(world, r.Policy, deployed, r.writer.Journal())
	if err == nil {
		for _, step := range rollback.Irreversible {
			r.emit(report.Notice{Level: report.Warning, ID: step.ID(), Message: "It is not rolled back."})
		}
		if rollback.Empty() {
			return
		}
		r.notice(report.Info, "Rolling back what this deploy changed.")
		err = r.afterDeadline(r.undo(ctx, rollback))
	}
	switch {
	case err == nil:
		r.notice(report.Info, "The rollback succeeded.")
	case r.life.Err() == nil:
		r.notice(report.Warning, "The rollback did not succeed: "+err.Error())
	}
}

func (r *run) undo(ctx context.Context, rollback *plan.Rollback) error {
	r.startTracker(true)
	r.rollingBack, r.NoVerify = true, false
	if err := r.remove(ctx, rollback.Interceptors, nil, plan.Policy{}, report.Deleted); err != nil {
		return err
	}
	if err := r.rollOut(ctx, &rollback.Plan); err != nil {
		return err
	}
	return r.remove(ctx, rollback.Created, nil, plan.Policy{}, report.Deleted)
}
