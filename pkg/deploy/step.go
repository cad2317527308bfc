package deploy

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rollwatch/rollwatch/pkg/apply"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/report"
	"github.com/rollwatch/rollwatch/pkg/status"
)

// writeStage takes a stage's steps concurrently. After an error it starts no
// more of them, but lets those under way finish, so that their outcome is known.
func (e *engine) writeStage(ctx context.Context, stage plan.Stage) error {
	if err := e.openStage(ctx, stage); err != nil {
		return err
	}
	if gate := e.writer.Gate; stage.BeforeRecord {
		e.writer.Gate = unlocked
		defer func() { e.writer.Gate = gate }()
	}

	taken := map[manifest.ID]chan struct{}{}
	for _, step := range stage.Steps {
		if e.needed[step.ID()] {
			taken[step.ID()] = make(chan struct{})
		}
	}
	var stopped atomic.Bool
	take := func(step *plan.Step) (err error) {
		for _, id := range step.DependsOn {
			if done := taken[id]; done != nil {
				<-done
			}
		}
		if !stopped.Load() {
			if err = e.take(ctx, step); err != nil {
				stopped.Store(true)
			}
		}
		if done := taken[step.ID()]; done != nil {
			close(done)
		}
		return err
	}

	// Steps that wait for others must not use up the bounded workers. Of the rest, writes
	// go first, so that the cluster works on them while the unchanged ones are judged.
	errs := make([]error, len(stage.Steps)+1)
	var writes, unchanged []*plan.Step
	var dependents sync.WaitGroup
	for i, step := range stage.Steps {
		switch {
		case len(step.DependsOn) > 0:
			dependents.Go(func() { errs[i] = take(step) })
		case step.Writes():
			writes = append(writes, step)
		default:
			unchanged = append(unchanged, step)
		}
	}
	errs[len(stage.Steps)] = apply.All(append(writes, unchanged...), take)
	dependents.Wait()
	err := apply.Gather(errs)
	if verdict := e.tracker.Wait(ctx); err != nil && errors.Is(verdict, status.ErrFailed) {
		return verdict // a write that waited for a failed webhook is only a symptom
	}
	return err
}

// openStage takes the lock before anything is reported, since losing it to another run means starting again.
func (e *engine) openStage(ctx context.Context, stage plan.Stage) error {
	if e.writes && !stage.BeforeRecord {
		if err := e.writer.Gate(ctx); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(stage.Steps, (*plan.Step).Writes) {
		e.emit(report.StageStarted{Name: stage.Name, Count: len(stage.Steps)})
	}
	return nil
}

// take writes one step, if it needs writing, and hands it to the tracker.
func (e *engine) take(ctx context.Context, step *plan.Step) error {
	target := targetOf(step.Item)
	target.ExistsOnly = step.Event != "" && !step.RunsOnce() && step.Resource != kube.CRDs && step.Resource != kube.Pods
	target.StreamLogs = step.RunsOnce() && step.Writes() && (step.Event != "" || step.Resource == kube.Pods)
	target.Rollback = e.rollingBack && step.Event == ""
	tracked := !e.NoVerify || step.Await || e.needed[step.ID()] || step.Settings.ReplacePods != manifest.ReplaceNever

	applied := step.Live
	if step.Writes() {
		err := e.makeWay(ctx, step, target)
		if err == nil {
			applied, err = e.writer.Write(ctx, step)
		}
		if err != nil {
			return err
		}
	}
	if acted := (report.Acted{ID: step.ID(), Source: step.Source, Action: step.Action, Reason: step.Reason}); step.Action != report.None {
		if target.Rollback {
			acted.Action = report.Restored
		}
		e.emit(acted)
	}
	if tracked {
		before := step.Live
		if before != nil && before.UID != applied.UID {
			before = nil
		}
		e.tracker.Track(target, applied, before)
	}
	return nil
}

// makeWay waits for whatever has to precede a step's write.
func (e *engine) makeWay(ctx context.Context, step *plan.Step, target status.Target) error {
	if len(step.DependsOn) > 0 {
		var names []string
		for _, id := range step.DependsOn {
			names = append(names, id.String())
		}
		e.emit(report.Progress{ID: step.ID(), Waiting: "it depends on " + strings.Join(names, ", ")})
		if err := e.tracker.Wait(ctx, step.DependsOn...); err != nil {
			return err
		}
	}
	if step.Deferred && step.Live != nil {
		// A webhook has held its dry run up until now, and only that can tell an update from a recreation.
		if err := e.writer.Check(ctx, slices.Values([]*plan.Step{step}), plan.Pending{}); err != nil {
			return err
		}
	}
	if !step.RunsOnce() {
		return nil
	}
	if step.Action == report.Recreated && step.Event == "" && step.Live.DeletionTimestamp == nil {
		if err := e.tracker.AwaitIdle(ctx, target, step.Live); err != nil {
			return err
		}
	}
	return e.tracker.Synced(ctx, target)
}

func targetOf(item plan.Item) status.Target {
	return status.Target{Object: item.Object, Resource: item.Resource}
}

// watchAhead starts the watches while the rest is still being read and checked.
func (r *run) watchAhead(items []plan.Item) {
	if r.NoVerify {
		return
	}
	var targets []status.Target
	for _, item := range items {
		if item.Settings.Hook == nil && !item.NewKind {
			targets = append(targets, targetOf(item))
		}
	}
	r.tracker.Prepare(targets)
}
