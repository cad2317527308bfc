package apply

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/plan"
)

// StalledError is a write that time ran out on, though nothing refused it.
type StalledError struct{ Problem manifest.Problem }

func (e StalledError) Error() string { return e.Problem.Error() }

// refusal turns the server's refusal of a write into a problem with the object. Other errors pass.
func refusal(about manifest.Problem, resource kube.Resource, err error) error {
	if _, answered := kube.Status(err); !answered || errors.Is(err, kube.ErrOutOfSight) {
		return err
	}
	about.Message += explain(resource, err)
	return about
}

var (
	schemaPrefix = regexp.MustCompile(`^failed to create typed patch object \([^)]*\): (errors:\s*)?`)
	goValue      = regexp.MustCompile(`&value\.valueUnstructured\{Value:(.*?)\}(\n|$)`)
	// A dump of a whole struct hides the reason, and can hold literal environment values.
	structDump = regexp.MustCompile(`(?s)^Invalid value: (\w+\.\w+)?\{.{200,}\}: `)
)

func explain(resource kube.Resource, err error) string {
	if resource == kube.Secrets {
		return kube.Withhold(err)
	}
	status, answered := kube.Status(err)
	if !answered {
		return err.Error()
	}
	if apierrors.IsInvalid(err) && status.Details != nil && !kube.Denied(err) {
		if causes := describeCauses(status.Details.Causes); causes != "" {
			return causes
		}
	}
	if apierrors.IsNotFound(err) && strings.HasSuffix(resource.Kind, "RoleBinding") && status.Details != nil && status.Details.Group == resource.Group {
		// Newer servers say that the binding is what it cannot find.
		return "its roleRef names a role that does not exist, which this account may not bind; add the role to the manifests"
	}
	message := schemaPrefix.ReplaceAllString(status.Message, "")
	message = goValue.ReplaceAllString(message, "$1$2")
	return plan.Shorten(strings.ReplaceAll(message, "\n  .", "; ."), 2000)
}

func describeCauses(causes []metav1.StatusCause) string {
	var parts []string
	for _, cause := range causes {
		part := plan.Shorten(structDump.ReplaceAllString(cause.Message, ""), 1000)
		if cause.Field != "" && cause.Field != "<nil>" {
			part = cause.Field + ": " + part
		}
		if !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, "; ")
}
