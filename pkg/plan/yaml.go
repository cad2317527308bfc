package plan

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
)

// render returns two states of an object as YAML, without noise or Secret values.
func render(resource kube.Resource, before, after tree.Map) (string, string) {
	before, after = quiet(resource, before), quiet(resource, after)
	if resource == kube.Secrets {
		before, after = masked(before, after, "(hidden, old value)"), masked(after, before, "(hidden, new value)")
	}
	return toYAML(before), toYAML(after)
}

func toYAML(object tree.Map) string {
	if object == nil {
		return ""
	}
	text, _ := yaml.Marshal(object) // it came from JSON
	return string(text)
}

func quiet(resource kube.Resource, object tree.Map) tree.Map {
	object = tree.Without(written(object), "metadata", "generateName")
	for _, key := range []string{
		corev1.LastAppliedConfigAnnotation, manifest.AppliedAnnotation, manifest.DigestKeyAnnotation, manifest.ReplacesAnnotation,
		builtin.RevisionAnnotation, appsv1.DeprecatedTemplateGeneration,
	} {
		object = tree.Without(object, "metadata", "annotations", key)
	}
	if len(tree.MapAt(object, "metadata", "annotations")) == 0 {
		object = tree.Without(object, "metadata", "annotations")
	}
	if resource == kube.Jobs { // generated from the UID and name
		object = tree.Without(object, "spec", "selector")
		for _, label := range builtin.JobLabels {
			object = tree.Without(tree.Without(object, "metadata", "labels", label), "spec", "template", "metadata", "labels", label)
		}
	}
	return object
}

// masked hides a Secret's values, showing only whether each differs from the other side's.
func masked(secret, other tree.Map, differs string) tree.Map {
	if data := maps.Clone(tree.MapAt(secret, "data")); data != nil {
		for key, value := range data {
			data[key] = "(hidden)"
			if theirs, has := tree.MapAt(other, "data")[key]; has && theirs != value {
				data[key] = differs
			}
		}
		secret = tree.With(secret, data, "data")
	}
	// A Secret that the server has not checked yet may have its values under a mistyped field.
	secret = hideAllBut(secret, "apiVersion", "kind", "metadata", "type", "immutable", "data")
	if metadata := tree.MapAt(secret, "metadata"); metadata != nil {
		secret["metadata"] = hideAllBut(metadata, "name", "namespace", "labels", "annotations", "ownerReferences", "finalizers")
	}
	// Other tools keep whole copies of the Secret in annotations.
	for key, value := range tree.MapAt(secret, "metadata", "annotations") {
		if text, _ := value.(string); strings.HasPrefix(text, "{") {
			secret = tree.With(secret, "(hidden)", "metadata", "annotations", key)
		}
	}
	return secret
}

func hideAllBut(object tree.Map, shown ...string) tree.Map {
	object = maps.Clone(object)
	for name := range object {
		if !slices.Contains(shown, name) {
			object[name] = "(hidden)"
		}
	}
	return object
}
