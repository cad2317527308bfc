package plan

import (
	"fmt"

	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/release"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// refusals finds the steps that no server would stop, but that must not be taken.
func (b *builder) refusals(plan *Plan) manifest.Problems {
	var problems manifest.Problems
	refused := map[manifest.ID]bool{}
	for step := range plan.Steps() {
		if reason := b.refusal(step); reason != "" && !refused[step.ID()] {
			refused[step.ID()] = true
			problems = append(problems, step.Problem(reason))
		}
	}
	return problems
}

func (b *builder) refusal(step *Step) string {
	live := step.Live
	switch {
	case b.Release.Named() && step.Ref() == b.Release.Ref() || live != nil && live.Labels[release.RecordLabel] != "":
		return "this is the name of a release record, which only rollwatch may write"
	case live == nil:
		return ""
	case b.Rivals[step.ID()] != "" && !b.policy.Adopt:
		return "it belongs to " + b.Rivals[step.ID()] + "; give --adopt to take it over"
	case holdsData(step.Resource) && live.DeletionTimestamp != nil:
		return "it is being deleted" + HeldBy(live) + "; deploy again once it is gone"
	case holdsData(step.Resource) && step.Action == report.Recreated:
		return "replace-force would delete it with its data; a " + step.Resource.Kind + " is never recreated"
	case step.Settings.Method == manifest.MethodCreate && step.Action == report.Updated && step.Event == "":
		return "it exists with other contents, and its deploy method is create"
	case step.hookDeletesLive() && !b.policy.Adopt &&
		live.Annotations[manifest.HookAnnotation] == "" && live.Annotations[manifest.AppliedAnnotation] == "":
		return "running this hook would delete a live " + step.Resource.Kind + " of that name which is not a hook; give --adopt to allow it"
	}
	return ""
}

// hookDeletesLive says that running a hook, or cleaning up after it, deletes whatever has its name.
func (s *Step) hookDeletesLive() bool {
	if s.Event == "" {
		return false
	}
	cleanedUp := s.Settings.Hook.DeleteOnSuccess || s.Settings.Hook.DeleteOnFailure
	return s.RunsOnce() || s.Action == report.Recreated || cleanedUp && !s.Settings.Keep && !holdsData(s.Resource)
}

// MassPrune refuses a deploy whose input looks cut short, or meant for another release.
func MassPrune(world World, removals []Removal) error {
	pruned, shared := 0, 0
	for _, removal := range removals {
		if removal.Counted && removal.Fate == Remove {
			pruned++
		}
	}
	contains := countedItems(world.Items)
	for id := range contains {
		if world.Stored.Entries[id].Counted {
			shared++
		}
	}
	const advice = "; if the input is complete, give --allow-mass-prune"
	switch {
	case pruned > len(contains):
		return manifest.Problem{Message: fmt.Sprintf("this deploy would prune %d objects of %s and contains only %d%s", pruned, world.Release, len(contains), advice)}
	case pruned > 0 && shared == 0:
		return manifest.Problem{Message: fmt.Sprintf("this deploy shares no object with %s and would prune %d%s", world.Release, pruned, advice)}
	}
	return nil
}
