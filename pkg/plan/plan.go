// Package plan turns objects, live state and a release record into stages of
// writes. It does no I/O.
package plan

import (
	"encoding/json"
	"iter"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/release"
	"github.com/rollwatch/rollwatch/pkg/report"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

// Item is an object of the input with what the cluster says about it.
type Item struct {
	*manifest.Object
	Resource kube.Resource
	Live     *kube.Object // nil if absent
	// NewKind says that the kind is served only once a CRD of this deploy is.
	NewKind bool
	// ServedAs is where the object can be read until then, if only its version is new.
	ServedAs kube.Resource
	// Predeployed says that it has krane rollout conditions, to be awaited before workloads.
	Predeployed bool
}

// Body returns the object's fields.
func (i Item) Body() map[string]any { return i.Unstructured.Object }

// Ref points to the object.
func (i Item) Ref() kube.Ref { return i.Resource.At(i.GetNamespace(), i.GetName()) }

// RunsOnce says whether the object is a Job or a run-once Pod.
func (i Item) RunsOnce() bool { return resources.RunsOnce(i.Resource.GroupKind(), i.Body()) }

// World is everything that a plan is made from.
type World struct {
	Items   []Item
	Release release.Release
	Stored  release.Stored
	// Autoscalers are the live HorizontalPodAutoscalers near the items.
	Autoscalers []*kube.Object
	// Rivals names, for each item that has one, the other live release that owns it.
	Rivals map[manifest.ID]string
}

// Policy is what the user asked for.
type Policy struct {
	// Selector holds labels that every object must have. One without them is not pruned either.
	Selector       map[string]string
	Adopt          bool // take objects from other releases
	NoHooks        bool
	RunTests       bool
	NoPrune        bool
	PruneData      bool
	AllowMassPrune bool
}

// Step is what happens to one object. Its Object is the body to send.
type Step struct {
	Item
	Action report.Action
	Reason string             // for the user
	Event  manifest.HookEvent // empty for an ordinary object
	// Await holds the next stage back until this object has succeeded.
	Await     bool
	DependsOn []manifest.ID
	// Patch is the merge patch of a restart or a restoration.
	Patch json.RawMessage
	// Verbatim says that the body is no manifest, and is created rather than applied.
	Verbatim bool
	// Stale says that this run may have written the object since Live was read.
	Stale bool
	// Deferred says that the dry run had to wait for something else in this deploy.
	Deferred bool
	// Refusal is the answer that deferred it, if the dry run was sent.
	Refusal error
	// Preview is the object as the dry run returned it.
	Preview *kube.Object

	depth        int  // of its longest depends-on chain
	holdReplicas bool // the live count must survive
	absorbHelm   bool // Helm's fields become ours
}

// Writes says whether the step sends anything.
func (s *Step) Writes() bool { return s.Action != report.Unchanged && s.Action != report.None }

// Stage is a set of steps that are written concurrently.
type Stage struct {
	Name  string
	Steps []*Step
	// Priority stages come before the workloads.
	Priority bool
	// BeforeRecord marks the stage that creates the namespace in which the record lives.
	BeforeRecord bool
	// EndsEvent lists the hooks of the event that is over when this stage has succeeded.
	EndsEvent []*Step
}

// Plan is a run's writes, in order.
type Plan struct {
	// Stages come before the wait for everything, and After follow it.
	Stages, After []Stage
	Upgrade       bool
	// Leaving are the entries of the record that a successful deploy leaves behind.
	Leaving []release.Entry
}

// Steps yields every step in order.
func (p *Plan) Steps() iter.Seq[*Step] { return StepsOf(p.Stages, p.After) }

// StepsOf yields the steps of some stages in order.
func StepsOf(lists ...[]Stage) iter.Seq[*Step] {
	return func(yield func(*Step) bool) {
		for _, stages := range lists {
			for _, stage := range stages {
				for _, step := range stage.Steps {
					if !yield(step) {
						return
					}
				}
			}
		}
	}
}

// Writes says whether any step sends anything.
func (p *Plan) Writes() bool {
	for step := range p.Steps() {
		if step.Writes() {
			return true
		}
	}
	return false
}
