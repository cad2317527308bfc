package deploy

import (
	"context"
	"errors"
	"fmt"

	"github.com/rollwatch/rollwatch/pkg/apply"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/release"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// Deploy checks the input, applies it, waits for its verdict, and prunes.
func Deploy(ctx context.Context, options Options) report.Finished {
	command := "deploy"
	if options.Scope == ClusterOnly {
		command = "global-deploy"
	}
	return execute(ctx, command, options, func(ctx context.Context, r *run) error {
		items, err := r.load(ctx, nil)
		if err != nil {
			return err
		}
		r.watchAhead(items)
		return r.exclusively(ctx, items, func(world plan.World) error {
			checked, _, err := r.check(ctx, world)
			if err == nil {
				err = r.mayFollow(ctx, checked)
			}
			if err != nil {
				return err
			}
			return r.deploy(ctx, world, checked)
		})
	})
}

// check makes the plan of a deploy, and refuses it if any part cannot work. It writes nothing.
func (r *run) check(ctx context.Context, world plan.World) (checked *plan.Plan, removals []plan.Removal, err error) {
	err = r.timed(report.PhaseCheck, len(world.Items), func() error {
		var refusals error
		checked, refusals = plan.Deploy(world, r.Policy)
		r.hideLiveSecrets(checked)
		// The dry runs are independent of what is pruned, so they share a round trip.
		pruneErr := make(chan error)
		rolls := checked.Writes()
		go func() {
			var err error
			removals, err = r.checkPrune(ctx, world, checked.Leaving, rolls)
			pruneErr <- err
		}()
		invalid := r.writer.Check(ctx, checked.Steps(), plan.NewPending(checked, checked.Steps()))
		return apply.Gather([]error{refusals, invalid, <-pruneErr})
	})
	checked.Postpone()
	return checked, removals, err
}

// deploy carries out a checked plan under the release's lock.
func (r *run) deploy(ctx context.Context, world plan.World, checked *plan.Plan) error {
	ledger := r.openLedger(world, checked)
	succeeded := r.recordOfSuccess(world, checked)
	err := r.rollOutAnd(ctx, checked, func() { ledger.Expect(succeeded()) })
	if errors.Is(err, apply.ErrOvertaken) && checked.Writes() {
		return errReplan
	}
	if err != nil {
		if err = r.afterDeadline(err); r.RollbackOnFailure && r.mayRollBack(err) {
			r.rollBack(world, checked, ledger)
		}
		return r.closeLedger(ctx, ledger, plan.Progressed(world, checked, r.writer.Journal()), err)
	}
	r.adviseOnHelm(world)
	// A failed prune is not rolled back: what the old version needs may be gone.
	err = r.afterDeadline(r.prune(ctx, world, checked.Leaving))
	return r.closeLedger(ctx, ledger, succeeded(), err)
}

// adviseOnHelm warns that Helm still lists the objects that were adopted from it.
func (r *run) adviseOnHelm(world plan.World) {
	advised := map[release.Release]bool{}
	for _, item := range world.Items {
		if world.Rivals[item.ID()] == "" {
			continue
		}
		if helm := release.HelmOf(item.Live); helm.Named() && !advised[helm] {
			advised[helm] = true
			r.notice(report.Warning, fmt.Sprintf("Helm %s still lists the adopted objects, and helm uninstall would delete them. "+
				"To make Helm forget it: kubectl delete secret -n %s -l owner=helm,name=%s", helm, helm.Namespace, helm.Name))
		}
	}
}
