package plan

import (
	"encoding/json"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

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
	// Irreversible are Jobs and Pods, which would run again, and objects whose API version changed with their CRD.
	Irreversible []*Step
}

// Empty says that the deploy changed nothing that could be undone.
func (r *Rollback) Empty() bool {
	return len(r.Stages)+len(r.Interceptors)+len(r.Created) == 0
}

// Undo plans the rollback of a deploy.
func Undo(world World, policy Policy, deployed *Plan, journal Journal) (*Rollback, error) {
	rollback := &Rollback{}
	for _, stage := range deployed.Stages {
		restore := Stage{Name: "restoring " + stage.Name}
		for _, step := range stage.Steps {
			write, tried := journal.Writes[step.ID()]
			switch {
			case !tried || step.Event != "" || write.After == nil && step.Action != report.Recreated:
			case step.Live == nil && interceptsRequests(step.Resource):
				rollback.Interceptors = append(rollback.Interceptors, write.Removal().Entry)
			case step.Live == nil:
				rollback.Created = append(rollback.Created, write.Removal().Entry)
			case step.RunsOnce() || step.NewKind:
				rollback.Irreversible = append(rollback.Irreversible, step)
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
		b := newBuilder(world, policy)
		for id := range journal.Writes {
			b.ran[id] = true
		}
		rollback.Stages = slices.Concat(b.hookStages(manifest.PreRollback), rollback.Stages)
		rollback.After = b.hookStages(manifest.PostRollback)
	}
	return rollback, nil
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
	if step.Action == report.Recreated {
		// A create keeps ownership out of our apply, so the next deploy takes it over afresh.
		undo.Action, undo.Reason, undo.Stale = report.Recreated, "as it was before this deploy", true
		undo.Verbatim = true
		return undo, nil
	}
	now := written(after.Fields())
	if step.holdReplicas {
		before, now = without(before, "spec", "replicas"), without(now, "spec", "replicas")
	}
	from, err := json.Marshal(now)
	if err != nil {
		return nil, err
	}
	to, err := json.Marshal(with(before, after.UID, "metadata", "uid")) // a precondition
	if err != nil {
		return nil, err
	}
	undo.Patch, err = jsonpatch.CreateMergePatch(from, to)
	return undo, err
}
