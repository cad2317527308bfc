package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/report"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

const hookAnnotation = "helm.sh/hook"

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
	for _, hook := range b.hooks {
		if !b.policy.NoHooks && slices.Contains(hook.Settings.Hook.Events, event) {
			steps = append(steps, b.hookStep(hook, event))
		}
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
	step.Settings.RecreateOnImmutable = true // a leftover never blocks a rerun
	b.ran[hook.ID()] = true

	// What was an ordinary object until now is not a leftover to throw away.
	leftover := step.Stale || step.Live != nil && step.Live.Annotations[hookAnnotation] != ""
	disposable := step.Settings.Hook.DeleteBeforeCreation && leftover && !holdsData(step.Resource) && !step.Settings.Keep
	switch {
	case step.Live == nil && !step.Stale:
		step.Action = report.Created
	case step.RunsOnce() || disposable:
		step.Action = report.Recreated
	case step.Action != report.Recreated:
		step.Action = report.Updated
	}
	return &step
}

// neededBy returns the ordinary objects that the pods of some hooks use, with
// the bindings and roles of their accounts.
func (b *builder) neededBy(hooks []Stage) map[manifest.ID]bool {
	needed := map[manifest.ID]bool{}
	for step := range StepsOf(hooks) {
		for _, id := range step.uses() {
			needed[id] = true
		}
	}
	if len(needed) == 0 {
		return nil
	}
	bound := map[manifest.ID]bool{}
	for _, step := range slices.Concat(b.ordinary, b.hooks) {
		if isBinding(step.Resource) && slices.ContainsFunc(step.accounts(), func(id manifest.ID) bool { return needed[id] }) {
			bound[step.ID()], bound[step.role()] = true, true
		}
	}
	for id := range needed {
		bound[id] = true
		if account := b.byID[id]; account != nil && account.Resource == kube.ServiceAccounts {
			for _, secret := range treesAt(account.Body(), "imagePullSecrets") {
				bound[manifest.ID{Kind: "Secret", Namespace: id.Namespace, Name: textAt(secret, "name")}] = true
			}
		}
	}
	return bound
}

// missingFor returns the stages that create what some hooks need and the cluster lacks.
func (b *builder) missingFor(hooks ...[]Stage) []Stage {
	needed := b.neededBy(slices.Concat(hooks...))
	var missing phases
	for _, step := range b.ordinary {
		if needed[step.ID()] && step.Live == nil {
			missing[hookNeedPhase(step)] = append(missing[hookNeedPhase(step)], step)
		}
	}
	return missing.stages(phaseHookNeeds, phaseHookBindings)
}

// uses returns what the object's pods refer to.
func (i Item) uses() []manifest.ID {
	spec, ok := resources.PodSpec(i.Resource.GroupKind(), i.Body())
	if !ok {
		return nil
	}
	return resources.Uses(i.GetNamespace(), spec)
}

// accounts returns the ServiceAccounts among a binding's subjects.
func (i Item) accounts() []manifest.ID {
	var ids []manifest.ID
	for _, subject := range treesAt(i.Body(), "subjects") {
		if textAt(subject, "kind") == kube.ServiceAccounts.Kind {
			namespace := cmp.Or(textAt(subject, "namespace"), i.GetNamespace())
			ids = append(ids, manifest.ID{Kind: kube.ServiceAccounts.Kind, Namespace: namespace, Name: textAt(subject, "name")})
		}
	}
	return ids
}

// role returns the role that a binding grants.
func (i Item) role() manifest.ID {
	id := manifest.ID{Group: rbacGroup, Kind: textAt(i.Body(), "roleRef", "kind"), Name: textAt(i.Body(), "roleRef", "name")}
	if id.Kind == "Role" {
		id.Namespace = i.GetNamespace()
	}
	return id
}
