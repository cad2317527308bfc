package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// isUpgrade tells an upgrade from an install.
func (b *builder) isUpgrade() bool {
	if b.Stored.Object != nil {
		return b.Stored.Installed
	}
	// What an install needs beforehand, or a delete leaves behind, proves
	// nothing, so it decides only if the input has nothing else.
	early := b.needsOf(b.hooksOf(manifest.PreInstall))
	var sure, doubtful []*Step
	for _, step := range b.ordinary {
		switch {
		case step.Resource == kube.Namespaces:
		case step.Resource == kube.CRDs || step.Settings.Keep || early[step.ID()]:
			doubtful = append(doubtful, step)
		default:
			sure = append(sure, step)
		}
	}
	if len(sure) == 0 {
		sure = doubtful
	}
	return slices.ContainsFunc(sure, func(step *Step) bool { return step.Live != nil })
}

// hooksOf returns the hooks that run in an event.
func (b *builder) hooksOf(event manifest.HookEvent) []*Step {
	return slices.DeleteFunc(slices.Clone(b.hooks), func(hook *Step) bool {
		return b.policy.NoHooks || !slices.Contains(hook.Settings.Hook.Events, event)
	})
}

// hookTier orders the hooks of one weight, so that nothing starts before what it uses.
func hookTier(step *Step) int {
	switch {
	case step.Resource == kube.Namespaces || step.Resource == kube.CRDs:
		return 0
	case step.RunsOnce():
		return 4
	case runsPods(step.Resource) || interceptsRequests(step.Resource):
		return 3
	case followsItsSubject(step):
		return 2
	}
	return 1
}

// hookStages returns the stages of one event. Jobs and Pods run one at a time.
func (b *builder) hookStages(event manifest.HookEvent) []Stage {
	var steps []*Step
	for _, hook := range b.hooksOf(event) {
		steps = append(steps, b.hookStep(hook, event))
	}
	byPlace := func(x, y *Step) int {
		return cmp.Or(cmp.Compare(x.Settings.Hook.Weight, y.Settings.Hook.Weight), cmp.Compare(hookTier(x), hookTier(y)))
	}
	slices.SortStableFunc(steps, func(x, y *Step) int { return cmp.Or(byPlace(x, y), cmp.Compare(x.GetName(), y.GetName())) })

	var stages []Stage
	for i, step := range steps {
		if i == 0 || step.RunsOnce() || byPlace(steps[i-1], step) != 0 {
			stages = append(stages, Stage{
				Name:     fmt.Sprintf("%s hooks, weight %d", event, step.Settings.Hook.Weight),
				Priority: event == manifest.PreInstall || event == manifest.PreUpgrade,
			})
		}
		last := &stages[len(stages)-1]
		last.Steps = append(last.Steps, step)
	}
	if len(stages) > 0 {
		stages[len(stages)-1].EndsEvent = steps
	}
	return stages
}

// hookStep returns the step that runs a hook in one event.
func (b *builder) hookStep(hook *Step, event manifest.HookEvent) *Step {
	step, object := *hook, *hook.Object
	step.Object, step.Event, step.Await, step.Stale = &object, event, true, b.ran[hook.ID()]
	step.Reason = ""
	b.ran[hook.ID()] = true

	disposable := step.meetsDisposableLeftover()
	if disposable {
		step.Settings.RecreateOnImmutable = true // whatever its policy, it must not block a rerun
	}
	switch {
	case step.Live == nil && !step.Stale:
		step.Action = report.Created
	case step.RunsOnce() || disposable && step.Settings.Hook.DeleteBeforeCreation:
		step.Action = report.Recreated
	case step.Action != report.Recreated:
		step.Action = report.Updated
	}
	return &step
}

// meetsDisposableLeftover says that an earlier run of the hook left an object
// that may be thrown away. What was an ordinary object until now may not.
func (s *Step) meetsDisposableLeftover() bool {
	switch {
	case holdsData(s.Resource) || s.Settings.Keep:
		return false
	case s.Live == nil:
		return s.Stale
	}
	return s.Live.Annotations[manifest.HookAnnotation] != "" && !keepRequested(s.Live)
}
