package plan

import (
	"encoding/json"
	"path"
	"strings"
	"time"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/report"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

// Existing returns the item for a live object that has no manifest, and what is wrong with its annotations.
func Existing(resource kube.Resource, live *kube.Object) (Item, []string) {
	item := Item{Resource: resource, Live: live}
	item.Object = manifest.Wrap(written(item.liveFields()))
	settings, mistakes := manifest.ParseSettings(item.Unstructured)
	settings.Hook = nil
	item.Settings = settings
	return item, mistakes
}

// Watch plans a run that writes nothing.
func Watch(items []Item) (*Plan, error) {
	stage := Stage{Name: "watching"}
	var problems manifest.Problems
	for _, item := range items {
		if item.Live == nil {
			problems = append(problems, item.Problem("it does not exist"))
		} else if wanted, running := item.otherImage(); wanted != "" {
			problems = append(problems, item.Problem("the manifest has image "+wanted+", but the live object has "+running+
				": it was not applied, or was superseded"))
		}
		stage.Steps = append(stage.Steps, &Step{Item: item})
	}
	return &Plan{Stages: []Stage{stage}}, problems.Err()
}

// otherImage finds a container whose live image is not the manifest's. Admission
// may have changed the registry or pinned a digest, so those are not compared.
func (i Item) otherImage() (wanted, running string) {
	spec, ok := resources.PodSpec(i.Resource.GroupKind(), i.Body())
	live, _ := resources.PodSpec(i.Resource.GroupKind(), i.Live.Fields())
	if !ok || live == nil {
		return "", ""
	}
	images := map[string]string{}
	for _, container := range append(live.InitContainers, live.Containers...) {
		images[container.Name] = container.Image
	}
	for _, container := range append(spec.InitContainers, spec.Containers...) {
		want, have := path.Base(container.Image), path.Base(images[container.Name])
		if want != have && !strings.HasPrefix(have, want+"@") {
			return container.Image, show(images[container.Name])
		}
	}
	return "", ""
}

// Restart plans a rolling restart of live workloads.
func Restart(items []Item, now time.Time) (*Plan, error) {
	// With whole seconds, a second restart within one would change nothing.
	stamp := now.UTC().Format(time.RFC3339Nano)
	stage := Stage{Name: "restarting"}
	var problems manifest.Problems
	for _, item := range items {
		if tree.At(item.Body(), "spec", "paused") == true {
			problems = append(problems, item.Problem("it is paused, so no pod would restart"))
		}
		step := &Step{Item: item, Action: report.Restarted}
		step.Patch, _ = json.Marshal(tree.With(tree.With(nil, stamp, builtin.RestartedAt...), item.Live.UID, "metadata", "uid")) // only strings
		// Somebody else's restart during ours restarts the pods just as well.
		step.setBody(tree.Without(item.Body(), builtin.RestartedAt...))
		if tree.TextAt(item.Body(), "spec", "updateStrategy", "type") == "OnDelete" {
			step.Settings.ReplacePods, step.Settings.Rollout = manifest.ReplaceOneByOne, manifest.Rollout{Mode: manifest.RolloutFull}
		}
		stage.Steps = append(stage.Steps, step)
	}
	return &Plan{Stages: []Stage{stage}}, problems.Err()
}
