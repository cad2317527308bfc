package plan

import (
	"reflect"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
)

// unchanged proves, without a request, that an apply would change nothing.
// The digest shows that this very body was the last one applied, so no field
// has been dropped. Whoever else changes or removes a field takes it out of our
// field set, so owning them all shows that none has drifted. Where the proof
// fails, the dry run decides.
func unchanged(step *Step) bool {
	body := step.Body()
	if step.Live.Annotations[manifest.AppliedAnnotation] != textAt(body, "metadata", "annotations", manifest.AppliedAnnotation) ||
		step.hasRivalManager() {
		return false
	}
	owned, live := appliedFields(step.Live), step.Live.Fields()
	if replicas := at(body, "spec", "replicas"); replicas != nil && !sameValue(replicas, at(live, "spec", "replicas")) {
		return false
	}
	if !step.holdReplicas && at(body, "spec", "replicas") == nil && owned.child("spec", "replicas") != nil {
		return false
	}
	if step.Resource == kube.Secrets {
		data := treeAt(body, "data")
		if len(owned.child("data")) != len(data) || !subset(data, treeAt(live, "data")) {
			return false
		}
	}
	for _, unowned := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		body = without(body, unowned...)
	}
	return ownsAll(owned, body, live)
}

func ownsAll(owned fieldSet, value, live any) bool {
	if owned == nil {
		list, isList := value.([]any)
		return isList && len(list) == 0 // an empty keyed list claims nothing
	}
	switch value := value.(type) {
	case tree:
		if !owned.hasChildren() {
			return subset(value, live) // owned whole, or all of its children were taken
		}
		liveTree, _ := live.(tree)
		for name, child := range value {
			if !ownsAll(owned.child(name), child, liveTree[name]) {
				return false
			}
		}
	case []any:
		if !owned.hasChildren() {
			return subset(value, live)
		}
		keys := owned.itemKeys()
		liveItems := byKey(keys, live)
		for _, item := range value {
			if key := keyOf(keys, item); !ownsAll(owned[key], item, liveItems[key]) {
				return false
			}
		}
		return inOrder(keys, value, live)
	}
	return true
}

func byKey(keys []itemKey, list any) map[string]any {
	items, _ := list.([]any)
	indexed := make(map[string]any, len(items))
	for _, item := range items {
		indexed[keyOf(keys, item)] = item
	}
	return indexed
}

// inOrder says whether the live list has our items in our order. Reordering
// changes no ownership, yet the order of init containers and variables matters.
func inOrder(keys []itemKey, ours []any, live any) bool {
	items, _ := live.([]any)
	for _, item := range items {
		if len(ours) > 0 && keyOf(keys, item) == keyOf(keys, ours[0]) {
			ours = ours[1:]
		}
	}
	return len(ours) == 0
}

// subset says whether live has everything in value. The server omits empty values.
func subset(value, live any) bool {
	switch value := value.(type) {
	case tree:
		liveTree, _ := live.(tree)
		for name, child := range value {
			if !subset(child, liveTree[name]) {
				return false
			}
		}
		return true
	case []any:
		items, _ := live.([]any)
		if len(items) != len(value) {
			return false
		}
		for i, item := range value {
			if !subset(item, items[i]) {
				return false
			}
		}
		return true
	}
	return value == nil || sameValue(value, live) || live == nil && reflect.ValueOf(value).IsZero()
}

func sameValue(a, b any) bool { return reflect.DeepEqual(a, b) }

// sameAs says whether a dry run's answer is the live object, ownership included.
func (s *Step) sameAs(preview *kube.Object) bool {
	return sameValue(written(s.liveFields()), written(preview.Fields())) &&
		reflect.DeepEqual(appliedFields(s.Live), appliedFields(preview))
}
