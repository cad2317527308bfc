package plan

import (
	"slices"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
)

// HasDeleteHooks says whether any item runs when its release is deleted.
func HasDeleteHooks(items []Item) bool {
	return slices.ContainsFunc(items, func(item Item) bool { return item.Settings.Hook.AtDelete() })
}

// Delete plans the hooks around the deletion of a release. It also returns the
// objects that have to outlive the post-delete hooks.
func Delete(world World, policy Policy) (*Plan, map[manifest.ID]bool, error) {
	b := newBuilder(world, policy)
	pre, post := b.hookStages(manifest.PreDelete), b.hookStages(manifest.PostDelete)
	plan := &Plan{Stages: append(b.missingFor(pre, post), pre...), After: post, Upgrade: world.Stored.Installed}
	return plan, b.neededBy(post), b.refusals(plan).Err()
}

// AroundHooks splits the removals of a delete into those before the post-delete
// hooks, those after, and that of the namespace which holds the record.
func AroundHooks(removals []Removal, postHooks []Stage, outlive map[manifest.ID]bool, home string) (before, after, last []Removal) {
	hooks := map[manifest.ID]bool{}
	for hook := range StepsOf(postHooks) {
		hooks[hook.ID()] = true
	}
	for _, r := range removals {
		switch {
		case hooks[r.ID]: // a leftover, which running the hook replaces
		case r.Fate != Remove:
			before = append(before, r)
		case r.ID == namespaceID(home):
			last = append(last, r)
		case outlive[r.ID] || r.Resource == kube.Namespaces:
			after = append(after, r)
		default:
			before = append(before, r)
		}
	}
	return before, after, last
}
