package resources

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/pkg/manifest"
)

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
