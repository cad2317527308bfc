package resources

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
)

func checkService(c *check, service *corev1.Service) Verdict {
	if selector := ServiceSelector(c.Manifest); selector != nil && !c.Siblings.Selected {
		answer, answered := c.lookUp(AnyPod(service.Namespace, selector), time.Time{})
		if !answered {
			return waiting("its pods have not been looked for yet")
		}
		if answer.Object == nil && !answer.Unreadable {
			c.warn("its selector %s matches no pod, and no pod template of this deploy", selector)
		}
	}
	if service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(service.Status.LoadBalancer.Ingress) == 0 {
		return c.explained(waiting("its load balancer has no address")).try("Check that the cluster has a load balancer controller, and read its log.")
	}
	return succeeded("")
}

// ServiceSelector returns the selector of a Service that is expected to match pods, or nil.
func ServiceSelector(object *manifest.Object) labels.Set {
	if object.ID().GroupKind() != builtin.Service || object.Settings.SkipEndpointValidation ||
		tree.At(object.Object, "spec", "type") == string(corev1.ServiceTypeExternalName) {
		return nil
	}
	if selector, _, _ := unstructured.NestedStringMap(object.Object, "spec", "selector"); len(selector) > 0 {
		return selector
	}
	return nil
}

// AnyPod asks whether a pod has these labels.
func AnyPod(namespace string, selector labels.Set) Lookup {
	return Lookup{Ref: kube.Pods.In(namespace), Selector: kube.Selector{Labels: selector.String()}}
}

func isLoadBalancer(fields map[string]any) bool {
	return tree.At(fields, "spec", "type") == string(corev1.ServiceTypeLoadBalancer)
}
