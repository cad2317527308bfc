package plan

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/release"
)

// autoscaled returns the objects that an autoscaler targets once this deploy is over.
func (b *builder) autoscaled() map[manifest.ID]bool {
	targets := map[manifest.ID]bool{}
	add := func(autoscaler tree.Map) {
		target := tree.MapAt(autoscaler, "spec", "scaleTargetRef")
		gvk := schema.FromAPIVersionAndKind(tree.TextAt(target, "apiVersion"), tree.TextAt(target, "kind"))
		targets[manifest.IDOf(gvk.GroupKind(), tree.TextAt(autoscaler, "metadata", "namespace"), tree.TextAt(target, "name"))] = true
	}
	for _, step := range b.ordinary {
		if step.Resource.Is(builtin.Autoscaler) {
			add(step.Body())
		}
	}
	for _, live := range b.Autoscalers {
		id := manifest.IDOf(builtin.Autoscaler, live.Namespace, live.Name)
		leaving := b.Release.Named() && release.Of(live) == b.Release && !b.policy.NoPrune && !keepRequested(live)
		if b.byID[id] == nil && !leaving {
			add(live.Fields())
		}
	}
	return targets
}

// leaveReplicas keeps the live count where the manifest has no say in it.
func (b *builder) leaveReplicas(step *Step, autoscaled bool) {
	if !autoscaled && !hasReplicas(step.Resource) {
		return
	}
	wanted := tree.At(step.Body(), "spec", "replicas")
	if wanted != nil && !autoscaled {
		return
	}
	if step.Live == nil {
		// A run was killed between deleting the workload and creating it again.
		if count, err := b.Stored.Entries[step.ID()].Replicas.Int64(); err == nil && wanted != int64(0) {
			step.setBody(tree.With(step.Body(), count, "spec", "replicas"))
		}
		return
	}
	// An autoscaler neither stops a workload nor starts a stopped one.
	if wanted == int64(0) || wanted != nil && step.liveReplicas() == int64(0) {
		return
	}
	step.setBody(tree.Without(step.Body(), "spec", "replicas"))
	step.holdReplicas = true
}

func (s *Step) liveReplicas() any { return tree.At(s.Live.Fields(), "spec", "replicas") }

// Whole returns the body for a write that replaces the live object instead of merging with it.
func (s *Step) Whole() map[string]any {
	if s.holdReplicas && s.Live != nil {
		return tree.With(s.Body(), s.liveReplicas(), "spec", "replicas")
	}
	return s.Body()
}

// Replacing returns the body for an update of the live object as a whole.
func (s *Step) Replacing() map[string]any {
	return tree.With(s.Whole(), s.Live.ResourceVersion, "metadata", "resourceVersion")
}
