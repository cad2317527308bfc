package resources

import (
	"cmp"
	"slices"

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

// Uses returns the objects that a pod refers to, each once.
func Uses(namespace string, spec *corev1.PodSpec) []manifest.ID {
	u := &uses{namespace: namespace}
	u.local(builtin.ServiceAccount, cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, "default"))
	for _, secret := range spec.ImagePullSecrets {
		u.local(builtin.Secret, secret.Name)
	}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		u.environment(container.EnvFrom, container.Env)
	}
	for _, container := range spec.EphemeralContainers {
		u.environment(container.EnvFrom, container.Env)
	}
	for _, volume := range spec.Volumes {
		u.volume(volume.VolumeSource)
	}
	u.add(manifest.IDOf(builtin.PriorityClass, "", spec.PriorityClassName))
	u.add(manifest.IDOf(builtin.RuntimeClass, "", valueOr(spec.RuntimeClassName, "")))
	return u.ids
}

type uses struct {
	namespace string
	ids       []manifest.ID
}

func (u *uses) add(id manifest.ID) {
	if id.Name != "" && !slices.Contains(u.ids, id) {
		u.ids = append(u.ids, id)
	}
}

func (u *uses) local(kind schema.GroupKind, name string) {
	u.add(manifest.IDOf(kind, u.namespace, name))
}

func (u *uses) environment(sources []corev1.EnvFromSource, variables []corev1.EnvVar) {
	for _, source := range sources {
		u.local(builtin.ConfigMap, orZero(source.ConfigMapRef).Name)
		u.local(builtin.Secret, orZero(source.SecretRef).Name)
	}
	for _, variable := range variables {
		from := orZero(variable.ValueFrom)
		u.local(builtin.ConfigMap, orZero(from.ConfigMapKeyRef).Name)
		u.local(builtin.Secret, orZero(from.SecretKeyRef).Name)
	}
}

func (u *uses) volume(v corev1.VolumeSource) {
	u.local(builtin.ConfigMap, orZero(v.ConfigMap).Name)
	u.local(builtin.Secret, orZero(v.Secret).SecretName)
	u.local(builtin.Secret, orZero(v.AzureFile).SecretName)
	u.local(builtin.Claim, orZero(v.PersistentVolumeClaim).ClaimName)
	for _, source := range orZero(v.Projected).Sources {
		u.local(builtin.ConfigMap, orZero(source.ConfigMap).Name)
		u.local(builtin.Secret, orZero(source.Secret).Name)
	}
	for _, secret := range []*corev1.LocalObjectReference{
		orZero(v.CSI).NodePublishSecretRef, orZero(v.ISCSI).SecretRef, orZero(v.FlexVolume).SecretRef,
		orZero(v.CephFS).SecretRef, orZero(v.RBD).SecretRef,
	} {
		u.local(builtin.Secret, orZero(secret).Name)
	}
}

func orZero[T any](pointer *T) T {
	var zero T
	return valueOr(pointer, zero)
}
