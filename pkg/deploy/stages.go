package deploy

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/report"
	"github.com/rollwatch/rollwatch/pkg/status"
)

const waitingForAll = "while waiting for the resources"

// rollOut runs a plan: its stages, the wait for everything, and the stages after that.
func (r *run) rollOut(ctx context.Context, p *plan.Plan) error {
	return r.rollOutAnd(ctx, p, func() {})
}

// rollOutAnd is rollOut with something to do beside the wait for everything.
func (r *run) rollOutAnd(ctx context.Context, p *plan.Plan, meanwhile func()) error {
	e := r.newEngine(p)
	split := 0
	for i, stage := range p.Stages {
		if stage.Priority {
			split = i + 1
		}
	}
	stages := slices.Concat(p.Stages, p.After)
	err := r.timed(report.PhasePriority, countSteps(stages[:split]), func() error { return e.runStages(ctx, stages, 0, split) })
	if err == nil {
		err = r.timed(report.PhaseApply, countSteps(p.Stages[split:]), func() error { return e.runStages(ctx, stages, split, len(p.Stages)) })
	}
	if err == nil || r.KeepWaiting && unsuccessful(err) {
		var beside sync.WaitGroup
		beside.Go(meanwhile)
		err = errors.Join(err, r.timed(report.PhaseWait, countSteps(p.Stages), func() error { return r.waitForAll(ctx) }))
		beside.Wait()
	}
	if err == nil {
		err = e.runStages(ctx, stages, len(p.Stages), len(stages))
	}
	return err
}

func (r *run) waitForAll(ctx context.Context) error {
	r.doing = waitingForAll
	err := r.tracker.WaitAll(ctx)
	if errors.Is(err, errDeadline) {
		return r.expire() // a watch may have missed a success
	}
	return err
}

// engine runs the stages of one plan.
type engine struct {
	*run
	plan   *plan.Plan
	writes bool
	// needed are the objects that something depends on.
	needed map[manifest.ID]bool
}

func (r *run) newEngine(p *plan.Plan) *engine {
	e := &engine{run: r, plan: p, writes: p.Writes(), needed: map[manifest.ID]bool{}}
	for step := range p.Steps() {
		for _, id := range step.DependsOn {
			e.needed[id] = true
		}
	}
	return e
}

func (e *engine) runStages(ctx context.Context, stages []plan.Stage, from, to int) error {
	for i := from; i < to; i++ {
		stage := stages[i]
		e.doing = "during " + stage.Name
		if err := e.checkDeferred(ctx, stages[i:]); err != nil {
			return err
		}
		if err := e.writeStage(ctx, stage); err != nil {
			return err
		}
		var awaited []manifest.ID
		for _, step := range stage.Steps {
			if step.Await {
				awaited = append(awaited, step.ID())
			}
		}
		if err := e.tracker.Wait(ctx, awaited...); err != nil {
			return e.cleanFailedHooks(ctx, stage, err)
		}
		if err := e.cleanHooks(ctx, stage.EndsEvent); err != nil {
			return err
		}
		if err := e.rereadAfterHooks(ctx, stage.EndsEvent, stages[i+1:]); err != nil {
			return err
		}
	}
	return nil
}

// checkDeferred dry-runs what could not be checked before the stages so far were written.
func (e *engine) checkDeferred(ctx context.Context, upcoming []plan.Stage) error {
	var deferred []*plan.Step
	for step := range plan.StepsOf(upcoming) {
		if step.Deferred {
			deferred = append(deferred, step)
		}
	}
	if len(deferred) == 0 {
		return nil
	}
	return e.writer.Check(ctx, slices.Values(deferred), plan.NewPending(e.plan, plan.StepsOf(upcoming)))
}

func countSteps(stages []plan.Stage) (count int) {
	for _, stage := range stages {
		count += len(stage.Steps)
	}
	return count
}

// unsuccessful says that a resource's verdict, and nothing else, is what went wrong.
func unsuccessful(err error) bool {
	return errors.Is(err, status.ErrFailed) || errors.Is(err, status.ErrTimedOut)
}
