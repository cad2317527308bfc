package plan

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/rollwatch/rollwatch/internal/fieldset"
	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/kube"
)

func (s *Step) setBody(body tree.Map) { s.Unstructured = &unstructured.Unstructured{Object: body} }

// written returns an object without the fields that the server keeps for itself.
func written(object tree.Map) tree.Map {
	object = tree.Without(object, "status")
	for _, field := range []string{
		"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink",
		"deletionTimestamp", "deletionGracePeriodSeconds",
	} {
		object = tree.Without(object, "metadata", field)
	}
	return object
}

// liveFields returns the live object with the type that a list leaves off its items.
func (i Item) liveFields() tree.Map {
	fields := i.Live.Fields()
	fields["apiVersion"], fields["kind"] = i.Resource.APIVersion(), i.Resource.Kind
	return fields
}

func isOurApply(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == kube.Manager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}

// appliedFields returns what our applies own in an object.
func appliedFields(object *kube.Object) fieldset.Set {
	for _, entry := range object.ManagedFields {
		if isOurApply(entry) {
			return fieldset.Parse(entry)
		}
	}
	return nil
}
