package deploy

import (
	"context"
	"errors"
	"fmt"

	"github.com/rollwatch/rollwatch/pkg/apply"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/release"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// errReplan says that another run took the lock first, before this one wrote anything under it.
var errReplan = errors.New("the plan is out of date")

func (r *run) read(ctx context.Context, items []plan.Item) (world plan.World, err error) {
	err = r.timed(report.PhaseRead, len(items), func() error {
		world, err = r.reader.World(ctx, items, r.release, r.Namespace)
		return err
	})
	return world, err
}

// exclusively does work on a reading of the cluster that no other run of the
// release is changing, and again if one starts first.
func (r *run) exclusively(ctx context.Context, items []plan.Item, work func(plan.World) error) error {
	var expired release.Lock
	for {
		world, err := r.read(ctx, items)
		if err != nil {
			return err
		}
		lock := release.LockOf(world.Stored.Object)
		if lock == nil || *lock == expired {
			if err := work(world); !errors.Is(err, errReplan) {
				return err
			}
			continue
		}
		r.notice(report.Info, fmt.Sprintf("Waiting for the lock on %s, held by %s.", r.release, lock.Holder))
		idle := r.doing
		r.doing = "while waiting for the lock held by " + lock.Holder
		if expired, err = r.reader.AwaitUnlocked(ctx, r.release, world.Stored.Object); err != nil {
			return err
		}
		r.doing = idle
	}
}

// openLedger puts every write behind the lock, which the first of them takes.
func (r *run) openLedger(world plan.World, checked *plan.Plan) *apply.Ledger {
	ledger := apply.NewLedger(r.client, r.release, world.Stored, r.Holder, r.LockLease, func() release.Record {
		return plan.Intent(world, checked)
	})
	r.writer.Gate = ledger.Hold
	return ledger
}

// closeLedger stores the final record, frees the lock, and returns the run's result.
func (r *run) closeLedger(ctx context.Context, ledger *apply.Ledger, final release.Record, result error) error {
	r.tracker.Close() // it must delete no pod once the lock is free
	tidy, cancel := r.tidying(ctx)
	defer cancel()
	err := ledger.Close(tidy, final, result == nil)
	switch {
	case err == nil || errors.Is(err, apply.ErrOvertaken):
		return result
	case errors.Is(result, apply.ErrLockLost):
		return result
	case result != nil && errors.Is(err, apply.ErrLockLost):
		r.notice(report.Warning, "Another run took over the release's lock during this one.")
		return result
	case result != nil:
		r.notice(report.Warning, "The release's lock could not be freed, and will expire by itself: "+err.Error())
		return result
	case errors.Is(err, errDeadline):
		return fmt.Errorf("%w: every resource succeeded, but the release's record could not be written", kube.ErrOutOfSight)
	}
	return err
}

// recordOfSuccess returns a function for the record that a success would leave now. It works
// that out again only after further writes, so a call during the wait saves time at the end.
func (r *run) recordOfSuccess(world plan.World, checked *plan.Plan) func() release.Record {
	var basis *plan.Journal
	var record release.Record
	return func() release.Record {
		if journal := r.writer.Journal(); basis == nil || !basis.Equal(journal) {
			basis, record = &journal, plan.Succeeded(world, checked, journal)
		}
		return record
	}
}
