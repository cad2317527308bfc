package plan

import (
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func TestImmutableFieldsInTheWordsOfEveryServer(t *testing.T) {
	at := field.NewPath("spec")
	for _, c := range []struct {
		cause     *field.Error
		immutable bool
	}{
		{field.Invalid(at, map[string]string{"a": "b"}, "field is immutable"), true},
		{field.Forbidden(at, "updates to statefulset spec for fields other than 'replicas' are forbidden"), true},
		{field.Forbidden(at, "pod updates may not change fields other than `spec.containers[*].image`"), true},
		{field.Invalid(at, []string{"None"}, "may not change once set"), true},
		{field.Invalid(at, "view", "cannot change roleRef"), true},
		{field.Forbidden(at, "updates to parameters are forbidden."), true},
		{field.Forbidden(at, "may not be changed in an update."), true},
		{field.Forbidden(at, "field can not be less than previous value"), true},
		{field.Invalid(at, "immutable", "must be a number"), false},
		{field.NotSupported(at, "x", []string{"Immutable", "Mutable"}), false},
		{field.Required(at, ""), false},
	} {
		got := ImmutableFields(apierrors.NewInvalid(schema.GroupKind{}, "name", field.ErrorList{c.cause}))
		if slices.Contains(got, "spec") != c.immutable {
			t.Errorf("%v: got %q", c.cause, got)
		}
	}
}
