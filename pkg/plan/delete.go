package plan

import (
	"slices"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
)

// HasDeleteHooks says whether any item runs when its release is deleted.
func HasDeleteHooks(items []Item) bool {
	return slices.ContainsFunc(items, func(item Item) bool { return item.Settings.Hook.AtDelete() })
}

// MattersToDelete says whether an object is a delete hook, or could be needed
// by one. Custom kinds are of no use to a hook's pod, and their CRDs may be gone.
func MattersToDelete(object *manifest.Object) bool {
	return object.Settings.Hook.AtDelete() || builtin.HasGroup(object.ID().Group)
}

// Deletion is the plan of a delete. Its Stages come before the release's
// objects are removed, and After follows that.
type Deletion struct {
	Plan
	// home is the namespace that holds the record.
	home manifest.ID
	// neededAfter is what the post-delete hooks use.
	neededAfter map[manifest.ID]bool
}

// Delete plans the hooks around the deletion of a release. Its error is manifest.Problems.
func Delete(world World, policy Policy) (*Deletion, error) {
	b := newBuilder(world, policy)
	for _, hook := range b.hooks {
		if !hook.Settings.Hook.AtDelete() { // it does not run, but a delete hook may use it
			b.ordinary = append(b.ordinary, hook)
		}
	}
	pre, post := b.hookStages(manifest.PreDelete), b.hookStages(manifest.PostDelete)
	for step := range StepsOf(post) {
		hook := *step.Settings.Hook
		hook.DeleteOnSuccess = true // nothing comes later that would remove it
		step.Settings.Hook = &hook
	}
	d := &Deletion{
		Plan:        Plan{Stages: append(b.missingFor(slices.Concat(pre, post)), pre...), After: post, Upgrade: world.Stored.Installed},
		home:        namespaceID(world.Release.Namespace),
		neededAfter: b.neededBy(post),
	}
	return d, b.refusals(&d.Plan).Err()
}

// missingFor returns the stages that create what some hooks need and the cluster lacks.
func (b *builder) missingFor(hooks []Stage) []Stage {
	needed := b.neededBy(hooks)
	var missing phases
	for _, step := range b.ordinary {
		if needed[step.ID()] && step.Live == nil {
			missing[hookNeedPhase(step)] = append(missing[hookNeedPhase(step)], step)
		}
	}
	return missing.stages(phaseHookNeeds, phaseHookBindings)
}

// Teardown is the order in which a deleted release's objects go.
type Teardown struct {
	// BeforeHooks and AfterHooks surround the post-delete hooks.
	BeforeHooks, AfterHooks []Removal
	// Home is the namespace that holds the record, if it goes too.
	Home []Removal
}

// Teardown sorts the judged objects of the release around the post-delete hooks.
func (d *Deletion) Teardown(removals []Removal) Teardown {
	hooks := map[manifest.ID]bool{}
	for hook := range StepsOf(d.After) {
		hooks[hook.ID()] = true
	}
	var t Teardown
	for _, r := range removals {
		switch {
		case hooks[r.ID]: // a leftover, which running the hook replaces
		case r.Fate != Remove:
			t.BeforeHooks = append(t.BeforeHooks, r)
		case r.ID == d.home:
			t.Home = append(t.Home, r)
		case d.neededAfter[r.ID] || r.Resource == kube.Namespaces || r.Resource == kube.CRDs:
			t.AfterHooks = append(t.AfterHooks, r)
		default:
			t.BeforeHooks = append(t.BeforeHooks, r)
		}
	}
	return t
}
