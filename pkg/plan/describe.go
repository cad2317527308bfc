package plan

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/internal/parallel"
	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// Describe lists what a checked plan would do, in order.
func Describe(plan *Plan, removals []Removal) []report.Change {
	var steps []*Step
	changes := map[*Step]*report.Change{}
	for _, stages := range [][]Stage{plan.Stages, plan.After} {
		for _, stage := range stages {
			for _, step := range stage.Steps {
				if step.Writes() || step.resumesReplacement() {
					steps, changes[step] = append(steps, step), &report.Change{Stage: stage.Name}
				}
			}
		}
	}
	parallel.Compute(steps, func(_ int, step *Step) { step.describe(changes[step]) })

	var all []report.Change
	for _, step := range steps {
		all = append(all, *changes[step])
	}
	for _, wave := range Waves(removals) {
		for _, r := range wave {
			before, _ := render(r.Resource, Item{Resource: r.Resource, Live: r.Live}.liveFields(), nil)
			all = append(all, report.Change{ID: r.ID, Action: report.Pruned, Stage: "prune", Before: before, Notes: notes(r.Reason)})
		}
	}
	for _, r := range removals {
		if r.Fate == Hold || r.Fate == Spare {
			all = append(all, report.Change{ID: r.ID, Action: report.Kept, Stage: "prune", Notes: notes(r.Reason)})
		}
	}
	return all
}

func (s *Step) describe(change *report.Change) {
	change.ID, change.Source, change.Action, change.Hook, change.Notes = s.ID(), s.Source, s.Action, s.Event, notes(s.Reason)
	if s.Event != "" {
		change.Weight = s.Settings.Hook.Weight
	}
	if !s.Writes() {
		change.Action, change.Notes = report.Restarted, notes("its outdated pods are replaced "+string(s.Settings.ReplacePods))
		return
	}
	var before tree.Map
	after := s.Body()
	if s.Live != nil {
		before = s.liveFields()
	}
	if s.Preview != nil {
		after = tree.With(s.Preview.Fields(), s.GetName(), "metadata", "name")
	}
	before, after = s.withoutAssigned(before, after, s.Action != report.Updated)
	if s.Action == report.Recreated && s.Resource == kube.StatefulSets {
		change.Notes = append(change.Notes, "its pods and claims are kept")
	}
	if s.Deferred {
		change.Notes = append(change.Notes, "not checked by the server yet, as it needs something else in this deploy")
	}
	if s.Action == report.Recreated && s.Live != nil && s.Resource != kube.StatefulSets && s.podsNote(after) != "" {
		change.Notes = append(change.Notes, "its pods are deleted with it")
	} else if s.Live != nil && !sameValue(tree.At(before, "spec", "template"), tree.At(after, "spec", "template")) {
		change.Notes = append(change.Notes, notes(s.podsNote(after))...)
	}
	change.Before, change.After = render(s.Resource, before, after)
	if s.Action == report.Updated && change.Before == change.After {
		change.Notes = append(change.Notes, "no value changes; rollwatch records which fields it manages")
	}
}

func notes(note string) []string {
	if note == "" {
		return nil
	}
	return []string{note}
}

// podsNote says what a new template means for the running pods.
func (s *Step) podsNote(after tree.Map) string {
	switch {
	case s.Resource != kube.Deployments && s.Resource != kube.StatefulSets && s.Resource != kube.DaemonSets:
		return ""
	case s.Settings.ReplacePods != manifest.ReplaceNever:
		return "rollwatch replaces its pods " + string(s.Settings.ReplacePods)
	case tree.TextAt(after, "spec", "updateStrategy", "type") == "OnDelete":
		return "its pods keep the old template until they are deleted (OnDelete)"
	case tree.At(after, "spec", "paused") == true:
		return "it is paused, so its pods stay"
	}
	return "its pods are replaced by a rollout"
}

// Rolling returns the workloads whose every pod the plan replaces.
func (p *Plan) Rolling() map[types.UID]bool {
	rolling := map[types.UID]bool{}
	for step := range p.Steps() {
		strategy := tree.MapAt(step.Body(), "spec", "updateStrategy")
		heldBack := strategy["type"] == "OnDelete" && step.Settings.ReplacePods == manifest.ReplaceNever ||
			!isEmpty(tree.At(strategy, "rollingUpdate", "partition"))
		if step.Live != nil && step.Writes() && runsPods(step.Resource) && !heldBack {
			rolling[step.Live.UID] = true
		}
	}
	return rolling
}

// resumesReplacement says that an unchanged workload still has outdated pods for rollwatch to delete.
func (s *Step) resumesReplacement() bool {
	if s.Live == nil || s.Settings.ReplacePods == manifest.ReplaceNever {
		return false
	}
	status := tree.MapAt(s.Live.Fields(), "status")
	all, updated := status["replicas"], status["updatedReplicas"]
	if s.Resource == kube.DaemonSets {
		all, updated = status["currentNumberScheduled"], status["updatedNumberScheduled"]
	}
	return !isEmpty(all) && !sameValue(all, updated)
}
