package kube

import (
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestWithholdKeepsNamesAndDropsValues(t *testing.T) {
	const schemaPrefix = "failed to create typed patch object (ns/keys; /v1, Kind=Secret): "
	for message, want := range map[string]string{
		`admission webhook "a.test" denied the request: x.hunter2: expected more`:                             `admission webhook "a.test" denied the request`,
		`secrets "keys" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'b' denied request: hunter2`: `ValidatingAdmissionPolicy 'p'`,
		`failed calling webhook "a.test": it sent x.hunter2: expected JSON`:                                   `failed calling webhook "a.test"`,
		schemaPrefix + `.data.pin: expected string, got &value.valueUnstructured{Value:"hunter2"}`:            ".data.pin: expected string",
		schemaPrefix + "errors:\n  .a: field not declared in schema\n  .type: expected string, got hunter2":   ".a: field not declared in schema; .type: expected string",
		"something new about hunter2": "400 Bad Request",
	} {
		if got := Withhold(apierrors.NewBadRequest(message)); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q became %q", message, got)
		}
	}
}
