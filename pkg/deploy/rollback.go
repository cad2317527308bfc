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
func (r *run) rollBack(world plan.World, deployed *plan.Plan, ledger *apply.Ledger) {
	ctx, cancel := r.withDeadline()
	defer cancel()
	r.tracker.Close() // it must replace no more pods with the failed revision
	journal := r.writer.Journal()
	rollback, err := r.planRollback(ctx, world, deployed, journal)
	if err == nil {
		r.reader.Warn(rollback.Irreversible)
		if rollback.Empty() {
			r.notice(report.Info, "There is nothing to roll back.")
			return
		}
		r.notice(report.Info, "Rolling back what this deploy changed.")
		err = ledger.Intend(ctx, plan.RollingBack(world, deployed, journal, rollback))
	}
	if err == nil {
		err = r.afterDeadline(r.undo(ctx, rollback))
	}
	switch {
	case err == nil:
		r.emit(report.RolledBack{Verdict: report.Succeeded})
	case r.life.Err() != nil:
		r.emit(report.RolledBack{Verdict: report.Unfinished, Message: "it was interrupted"})
	case r.outcome(err).ExitCode == ExitTimeout:
		r.emit(report.RolledBack{Verdict: report.TimedOut, Message: err.Error()})
	default:
		r.emit(report.RolledBack{Verdict: report.Failed, Message: err.Error()})
	}
}

func (r *run) planRollback(ctx context.Context, world plan.World, deployed *plan.Plan, journal plan.Journal) (*plan.Rollback, error) {
	unanswered := journal.Unanswered()
	if err := r.reader.Fill(ctx, unanswered); err != nil {
		return nil, err
	}
	journal.Settle(unanswered)
	return plan.Undo(world, r.Policy, deployed, journal)
}

func (r *run) undo(ctx context.Context, rollback *plan.Rollback) error {
	r.startTracker(true)
	r.rollingBack, r.NoVerify = true, false
	if err := r.remove(ctx, rollback.Interceptors, nil, plan.Policy{}, report.Deleted); err != nil {
		return err
	}
	// One object that cannot go back must not keep the others from it.
	oneWay := r.writer.OneWay(ctx, rollback)
	r.reader.Warn(oneWay)
	rollback.Skip(oneWay)
	if err := r.rollOut(ctx, &rollback.Plan); err != nil {
		return err
	}
	return r.remove(ctx, rollback.Created, nil, plan.Policy{}, report.Deleted)
}
