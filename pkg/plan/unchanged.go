package plan

import (
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/rollwatch/rollwatch/internal/fieldset"
	"github.com/rollwatch/rollwatch/internal/tree"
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
	if !step.AppliedBefore() || step.hasRivalManager() {
		return false
	}
	owned, live := appliedFields(step.Live), step.Live.Fields()
	if replicas := tree.At(body, "spec", "replicas"); replicas != nil && !sameValue(replicas, tree.At(live, "spec", "replicas")) {
		return false
	}
	if !step.holdReplicas && tree.At(body, "spec", "replicas") == nil && owned.Child("spec", "replicas") != nil {
		return false
	}
	if step.Resource == kube.Secrets {
		data := tree.MapAt(body, "data")
		if len(owned.Child("data")) != len(data) {
			return false
		}
		for key, value := range data {
			if !sameValue(value, tree.At(live, "data", key)) {
				return false
			}
		}
	}
	for _, unowned := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		body = tree.Without(body, unowned...)
	}
	// Admission often rewrites a pod, and only at its creation. That is no reason to run it again.
	compare := step.Resource != kube.Pods && !step.RunsOnce()
	return proof{compareValues: compare, builtIn: !step.Resource.Custom()}.holds(owned, body, live)
}

// proof walks a body beside the fields that we own and the live object.
type proof struct {
	// compareValues also finds changes that left ownership alone: those of a
	// mutating webhook, or of a restore that brought its own managedFields.
	compareValues bool
	// builtIn says that the server leaves out empty values and rewrites quantities.
	builtIn bool
}

func (p proof) holds(owned fieldset.Set, value, live any) bool {
	object, isObject := value.(tree.Map)
	list, isList := value.([]any)
	switch {
	case owned == nil && isList:
		// An empty keyed list claims nothing. An empty atomic one does, until someone fills it.
		return len(list) == 0 && p.contains(live, list)
	case len(object) > 0 && (owned == nil || owned.HasChildren()):
		liveObject, _ := live.(tree.Map)
		for name, child := range object {
			if !p.holds(owned.Child(name), child, liveObject[name]) {
				return false
			}
		}
		return true
	case owned == nil:
		return false
	case isList && owned.HasChildren():
		keys := owned.ItemKeys()
		liveItems := keys.Index(live)
		for _, item := range list {
			if key := keys.Of(item); key == "" || !p.holds(owned[key], item, liveItems[key]) {
				return false
			}
		}
		return inOrder(keys, list, live)
	case value == nil || p.builtIn && isEmpty(value) && !isList:
		return true // it asks for the default, and nobody has set another value
	case isObject || isList:
		return p.contains(live, value) // owned whole, or all of its children were taken
	}
	return !p.compareValues || p.contains(live, value)
}

// inOrder says whether the live list has our items in our order. Reordering
// changes no ownership, yet the order of init containers and variables matters.
func inOrder(keys fieldset.Keys, ours []any, live any) bool {
	items, _ := live.([]any)
	for _, item := range items {
		if len(ours) > 0 && keys.Of(item) == keys.Of(ours[0]) {
			ours = ours[1:]
		}
	}
	return len(ours) == 0
}

// contains says whether live has everything in value, as the server would store it.
func (p proof) contains(live, value any) bool {
	if live == nil && !p.builtIn {
		return value == nil
	}
	switch value := value.(type) {
	case tree.Map:
		liveTree, isTree := live.(tree.Map)
		if !isTree && live != nil {
			return false
		}
		for name, child := range value {
			if !p.contains(liveTree[name], child) {
				return false
			}
		}
		return true
	case []any:
		items, isList := live.([]any)
		if !isList && live != nil || len(items) != len(value) {
			return false
		}
		for i, item := range value {
			if !p.contains(items[i], item) {
				return false
			}
		}
		return true
	}
	return sameValue(value, live) || isEmpty(value) && isEmpty(live) && (value == nil || live == nil) || p.builtIn && storedAs(value, live)
}

// isEmpty recognises the values that the server leaves out.
func isEmpty(value any) bool {
	switch value := value.(type) {
	case nil:
		return true
	case tree.Map:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return reflect.ValueOf(value).IsZero()
}

// storedAs says whether live is the canonical form of a quantity, as "500m" is of 0.5.
func storedAs(value, live any) bool {
	quantity, err := resource.ParseQuantity(fmt.Sprint(value))
	return err == nil && quantity.String() == live
}

func sameValue(a, b any) bool { return reflect.DeepEqual(a, b) }

// sameAs says whether a dry run's answer is the live object, ownership included.
func (s *Step) sameAs(preview *kube.Object) bool {
	return sameValue(written(s.liveFields()), written(preview.Fields())) &&
		reflect.DeepEqual(appliedFields(s.Live), appliedFields(preview))
}

// AppliedBefore says that the live object was last applied from this very body.
func (s *Step) AppliedBefore() bool {
	return s.Live != nil && s.Live.Annotations[manifest.AppliedAnnotation] == tree.TextAt(s.Body(), "metadata", "annotations", manifest.AppliedAnnotation)
}
