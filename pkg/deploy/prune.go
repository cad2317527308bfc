package deploy

import (
	"context"
	"errors"
	"slices"

	"github.com/rollwatch/rollwatch/pkg/apply"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/release"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// judge reads some recorded objects afresh and decides what becomes of each.
func (r *run) judge(ctx context.Context, entries []release.Entry, staying []plan.Item, policy plan.Policy) ([]plan.Removal, error) {
	removals, err := r.reader.Removals(ctx, entries, r.release)
	if err != nil {
		return nil, err
	}
	if err := denials(removals); err != nil && !policy.NoPrune {
		return nil, err
	}
	around := plan.Surroundings{Release: r.release, Staying: staying}
	if !policy.PruneData && !policy.NoPrune {
		err = r.reader.ClaimOwners(ctx, &around, removals)
	}
	return plan.Judge(removals, around, policy), err
}

func denials(removals []plan.Removal) error {
	var problems manifest.Problems
	for _, removal := range removals {
		if removal.Denied != nil {
			problems = append(problems, manifest.Problem{ID: removal.ID, Message: "it is to be removed, but cannot be read: " + removal.Denied.Error()})
		}
	}
	return problems.Err()
}

// spareUsed holds back the removals that pods still use.
func (r *run) spareUsed(ctx context.Context, removals []plan.Removal, around plan.Surroundings) ([]plan.Removal, error) {
	err := r.reader.Users(ctx, &around, removals)
	return plan.HoldUsed(removals, around), err
}

// checkPrune refuses a deploy whose prune would be too large, or would be refused.
func (r *run) checkPrune(ctx context.Context, world plan.World, leaving []release.Entry, rolls bool) ([]plan.Removal, error) {
	removals, err := r.judge(ctx, leaving, world.Items, r.Policy)
	if err == nil && !r.AllowMassPrune {
		err = plan.MassPrune(world, removals)
	}
	if err == nil && !rolls {
		// No pod is about to change, so what one uses now will stay, and needs no dry run.
		removals, err = r.spareUsed(ctx, removals, plan.Surroundings{})
	}
	if err == nil {
		err = r.writer.CheckRemovals(ctx, slices.DeleteFunc(slices.Clone(removals), plan.Removal.UnderWay))
	}
	return removals, err
}

// judgeUnused puts recorded objects through every guard.
func (r *run) judgeUnused(ctx context.Context, entries []release.Entry, staying []plan.Item, policy plan.Policy) ([]plan.Removal, error) {
	removals, err := r.judge(ctx, entries, staying, policy)
	if err != nil {
		return nil, err
	}
	return r.spareUsed(ctx, removals, plan.Surroundings{})
}

// remove deletes recorded objects, and warns of those that finalizers hold.
func (r *run) remove(ctx context.Context, entries []release.Entry, staying []plan.Item, policy plan.Policy, action report.Action) error {
	removals, err := r.judgeUnused(ctx, entries, staying, policy)
	if err != nil {
		return err
	}
	stuck, err := r.writer.Remove(ctx, removals, action, r.PruneWait)
	r.reader.Warn(stuck)
	return err
}

// prune removes what has left the release. A rollout takes time, so all is read again.
func (r *run) prune(ctx context.Context, world plan.World, leaving []release.Entry) error {
	if len(leaving) == 0 {
		return nil
	}
	r.doing = "while pruning, after every resource had succeeded"
	return r.timed(report.PhasePrune, len(leaving), func() error {
		err := r.remove(ctx, leaving, world.Items, r.Policy, report.Pruned)
		if errors.Is(err, apply.ErrOvertaken) {
			r.notice(report.Info, "Another deploy of the release has started meanwhile, so pruning is left to it.")
			return nil
		}
		return err
	})
}
