package resources

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
)

func template(gk schema.GroupKind, fields map[string]any) map[string]any {
	path, has := builtin.PodTemplatePath(gk)
	if !has {
		return nil
	}
	return tree.MapAt(fields, path...)
}

// PodSpec returns the pod spec of a Pod, workload, Job, CronJob or PodTemplate.
func PodSpec(gk schema.GroupKind, fields map[string]any) (*corev1.PodSpec, bool) {
	written, spec := tree.MapAt(template(gk, fields), "spec"), &corev1.PodSpec{}
	if written == nil || kube.Convert(written, spec) != nil {
		return nil, false
	}
	return spec, true
}

// PodLabels returns the labels that an object gives its pods.
func PodLabels(gk schema.GroupKind, fields map[string]any) map[string]string {
	labels, _, _ := unstructured.NestedStringMap(template(gk, fields), "metadata", "labels")
	return labels
}

// PodSelector returns a selector that covers a workload's pods, ReplicaSets and
// revisions. It needs only the manifest, so watches can start before the write.
func PodSelector(object *manifest.Object) *metav1.LabelSelector {
	if object.ID().GroupKind() == builtin.Job && tree.At(object.Object, "spec", "manualSelector") != true {
		name := cmp.Or(PodLabels(builtin.Job, object.Object)["job-name"], object.GetName())
		return &metav1.LabelSelector{MatchLabels: map[string]string{"job-name": name}}
	}
	selector := &metav1.LabelSelector{}
	if written := tree.MapAt(object.Object, "spec", "selector"); written == nil || kube.Convert(written, selector) != nil {
		return nil
	}
	return selector
}

// MountedClaims returns the claims that an object keeps mounted once it is up.
func MountedClaims(object *manifest.Object) []manifest.ID {
	gk := object.ID().GroupKind()
	if kinds[gk].Role != Workload || RunsOnce(gk, object.Object) || tree.At(object.Object, "spec", "replicas") == int64(0) {
		return nil
	}
	var claims []manifest.ID
	volumes := tree.ListAt(template(gk, object.Object), "spec", "volumes")
	for _, volume := range volumes {
		if name, is := tree.At(volume, "persistentVolumeClaim", "claimName").(string); is {
			claims = append(claims, manifest.IDOf(builtin.Claim, object.GetNamespace(), name))
		}
	}
	return claims
}
