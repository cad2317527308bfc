package plan

import (
	"encoding/json"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/release"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// Rollback undoes what a failed deploy did to ordinary objects.
type Rollback struct {
	Plan
	// Interceptors are new webhooks and API services. They go first, since a
	// broken one would refuse the restorations.
	Interceptors []release.Entry
	// Created are the other new objects, to be removed once the old ones work again.
	Created []release.Entry
	// Irreversible says which objects stay as the deploy left them, and why.
	Irreversible manifest.Problems
}

// Empty says that the deploy changed nothing that could be undone.
func (r *Rollback) Empty() bool {
	return len(r.Stages)+len(r.Interceptors)+len(r.Created) == 0
}

// Unanswered returns the objects whose write failed, or was cut off before its answer.
func (j Journal) Unanswered() []Item {
	var items []Item
	for _, write := range j.Writes {
		if write.After == nil && write.Step.Event == "" {
			items = append(items, write.Step.Item)
		}
	}
	return items
}

// Settle works out from a fresh reading of those objects which writes took effect.
func (j Journal) Settle(unanswered []Item) {
	for _, item := range unanswered {
		write := j.Writes[item.ID()]
		before, now := write.Step.Live, item.Live
		sent := tree.TextAt(item.Body(), "metadata", "annotations", manifest.AppliedAnnotation)
		switch {
		case now == nil:
		case write.Step.Action == report.Recreated && before != nil && now.UID == before.UID:
			if now.DeletionTimestamp == nil {
				delete(j.Writes, item.ID())
			}
		case now.Annotations[manifest.AppliedAnnotation] == sent && (before == nil || now.ResourceVersion != before.ResourceVersion):
			write.After = now
			j.Writes[item.ID()] = write
		}
	}
}

// Undo plans the rollback of a deploy.
func Undo(world World, policy Policy, deployed *Plan, journal Journal) (*Rollback, error) {
	rollback := &Rollback{}
	for _, stage := range deployed.Stages {
		restore := Stage{Name: "restoring " + stage.Name}
		for _, step := range stage.Steps {
			write, tried := journal.Writes[step.ID()]
			switch reason := irreversible(step, world.Stored.Entries[step.ID()]); {
			case !tried || step.Event != "" || write.After == nil && step.Action != report.Recreated:
			case reason != "":
				rollback.Irreversible = append(rollback.Irreversible, step.Problem("it is not rolled back: "+reason))
			case step.Live == nil && interceptsRequests(step.Resource):
				rollback.Interceptors = append(rollback.Interceptors, write.Removal().Entry)
			case step.Live == nil:
				rollback.Created = append(rollback.Created, write.Removal().Entry)
			default:
				undo, err := restoration(step, write.After)
				if err != nil {
					return nil, err
				}
				restore.Steps = append(restore.Steps, undo)
			}
		}
		if len(restore.Steps) > 0 {
			rollback.Stages = append(rollback.Stages, restore)
		}
	}
	if deployed.Upgrade && !rollback.Empty() {
		return rollback, rollback.addHooks(newBuilder(world, policy), journal)
	}
	return rollback, nil
}

// addHooks puts the rollback hooks around the restorations, after whatever they
// use that the deploy did not get to create.
func (r *Rollback) addHooks(b *builder, journal Journal) error {
	for id := range journal.Writes {
		b.ran[id] = true
	}
	pre, post := b.hookStages(manifest.PreRollback), b.hookStages(manifest.PostRollback)
	needs := b.missingFor(slices.Concat(pre, post))
	for i, stage := range needs {
		needs[i].Steps = slices.DeleteFunc(stage.Steps, func(step *Step) bool { return journal.Writes[step.ID()].After != nil })
		for _, step := range needs[i].Steps {
			r.Created = append(r.Created, release.Entry{ID: step.ID(), Version: step.Resource.Version})
		}
	}
	r.Stages, r.After = slices.Concat(needs, pre, r.Stages), post
	return b.refusals(&Plan{Stages: pre, After: post}).Err()
}

// irreversible says why a write cannot be undone, if it cannot.
func irreversible(step *Step, recorded release.Entry) string {
	switch {
	case step.Live == nil && recorded.Pods != "":
		return "deleting it would delete pods that ran before this deploy"
	case step.Live == nil:
		return ""
	case step.Live.DeletionTimestamp != nil:
		return "the earlier one was being deleted"
	case step.RunsOnce():
		return "the earlier one would run again"
	case step.NewKind:
		return "its API version changed with its CRD"
	}
	return ""
}

// Skip leaves out the restorations that have a problem.
func (r *Rollback) Skip(problems manifest.Problems) {
	skipped := map[manifest.ID]bool{}
	for _, problem := range problems {
		skipped[problem.ID] = true
	}
	for i, stage := range r.Stages {
		r.Stages[i].Steps = slices.DeleteFunc(stage.Steps, func(step *Step) bool { return skipped[step.ID()] })
	}
}

// restoration returns the step that reverses one write. A patch from the write's
// answer back to the earlier state leaves alone what others have changed since.
func restoration(step *Step, after *kube.Object) (*Step, error) {
	before := written(step.liveFields())
	object := *step.Object
	undo := &Step{Item: Item{Object: &object, Resource: step.Resource, Live: after}, Action: report.Restored}
	undo.setBody(before)
	undo.Settings = settingsOf(step.Resource, step.Live)
	if undo.Settings.Rules == nil {
		undo.Settings.Rules = step.Settings.Rules // they may come from the CRD
	}
	if step.Settings.ReplacePods != manifest.ReplaceNever && tree.TextAt(before, "spec", "updateStrategy", "type") == "OnDelete" {
		// The pods that this deploy replaced are among its changes.
		undo.Settings.ReplacePods, undo.Settings.Rollout = step.Settings.ReplacePods, step.Settings.Rollout
	}
	if step.Action == report.Recreated {
		// A create keeps ownership out of our apply, so the next deploy takes it over afresh.
		undo.Action, undo.Reason, undo.Stale = report.Recreated, "as it was before this deploy", true
		undo.Verbatim = true
		return undo, nil
	}
	now := written(after.Fields())
	if step.holdReplicas {
		before, now = tree.Without(before, "spec", "replicas"), tree.Without(now, "spec", "replicas")
	}
	from, err := json.Marshal(now)
	if err != nil {
		return nil, err
	}
	to, err := json.Marshal(tree.With(before, after.UID, "metadata", "uid")) // a precondition
	if err != nil {
		return nil, err
	}
	undo.Patch, err = jsonpatch.CreateMergePatch(from, to)
	return undo, err
}
