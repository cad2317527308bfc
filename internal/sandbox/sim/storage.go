package sim

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const (
	// DefaultClass provides a volume once a pod that uses the claim is scheduled.
	DefaultClass = "standard"
	// ImmediateClass provides a volume at once.
	ImmediateClass = "immediate"

	provisioner = "volumes.sandbox.test"
)

func (s *Simulator) startStorage(ctx context.Context) error {
	for name, mode := range map[string]storagev1.VolumeBindingMode{
		DefaultClass:   storagev1.VolumeBindingWaitForFirstConsumer,
		ImmediateClass: storagev1.VolumeBindingImmediate,
	} {
		class := &storagev1.StorageClass{
			ObjectMeta:  metav1.ObjectMeta{Name: name},
			Provisioner: provisioner, VolumeBindingMode: &mode, AllowVolumeExpansion: new(true),
		}
		if name == DefaultClass {
			class.Annotations = map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}
		}
		if _, err := s.client.StorageV1().StorageClasses().Create(ctx, class, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	core := s.informers.Core().V1()
	claims, claimsErr := reconcile(s, core.PersistentVolumeClaims().Informer(), s.serveClaim)
	_, volumesErr := reconcile(s, core.PersistentVolumes().Informer(), s.reclaim)
	s.claims = claims
	return errors.Join(claimsErr, volumesErr)
}

func (s *Simulator) serveClaim(claim *corev1.PersistentVolumeClaim) error {
	// The volume controller sets this annotation when it is time to provision.
	ours := claim.Annotations["volume.kubernetes.io/storage-provisioner"] == provisioner
	switch {
	case !ours || claim.DeletionTimestamp != nil || metav1.HasAnnotation(claim.ObjectMeta, WithholdAnnotation):
		return nil
	case claim.Spec.VolumeName == "":
		return s.provision(claim)
	case claim.Status.Phase == corev1.ClaimBound && claim.Status.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) < 0:
		return s.resize(claim)
	}
	return nil
}

func (s *Simulator) provision(claim *corev1.PersistentVolumeClaim) error {
	name := "pvc-" + string(claim.UID)
	_, err := s.client.CoreV1().PersistentVolumes().Create(s.ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{"pv.kubernetes.io/provisioned-by": provisioner}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:                      claim.Spec.Resources.Requests,
			AccessModes:                   claim.Spec.AccessModes,
			VolumeMode:                    claim.Spec.VolumeMode,
			StorageClassName:              *claim.Spec.StorageClassName,
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			ClaimRef:                      &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource:        corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: provisioner, VolumeHandle: name}},
		},
	}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// resize grows the volume at once, but the file system only while a pod has it mounted.
func (s *Simulator) resize(claim *corev1.PersistentVolumeClaim) error {
	volumes := s.client.CoreV1().PersistentVolumes()
	volume, err := volumes.Get(s.ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	volume.Spec.Capacity = claim.Spec.Resources.Requests
	if _, err := volumes.Update(s.ctx, volume, metav1.UpdateOptions{}); err != nil {
		return err
	}
	switch {
	case s.isMounted(claim):
		claim.Status.Capacity, claim.Status.Conditions = claim.Spec.Resources.Requests, nil
	case len(claim.Status.Conditions) == 0:
		claim.Status.Conditions = []corev1.PersistentVolumeClaimCondition{{
			Type: corev1.PersistentVolumeClaimFileSystemResizePending, Status: corev1.ConditionTrue, LastTransitionTime: now(),
			Message: "Waiting for user to (re-)start a pod to finish file system resize of volume on node.",
		}}
	default:
		return nil
	}
	_, err = s.client.CoreV1().PersistentVolumeClaims(claim.Namespace).UpdateStatus(s.ctx, claim, metav1.UpdateOptions{})
	return err
}

func (s *Simulator) isMounted(claim *corev1.PersistentVolumeClaim) bool {
	pods, _ := s.podCache.Pods(claim.Namespace).List(labels.Everything())
	for _, pod := range pods {
		for _, volume := range pod.Spec.Volumes {
			if used := volume.PersistentVolumeClaim; used != nil && used.ClaimName == claim.Name && pod.Spec.NodeName != "" && !isTerminal(pod.Status.Phase) {
				return true
			}
		}
	}
	return false
}

func (s *Simulator) reclaim(volume *corev1.PersistentVolume) error {
	ours := volume.Spec.CSI != nil && volume.Spec.CSI.Driver == provisioner
	if !ours || volume.Status.Phase != corev1.VolumeReleased || volume.DeletionTimestamp != nil ||
		volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
		return nil
	}
	return s.client.CoreV1().PersistentVolumes().Delete(s.ctx, volume.Name, metav1.DeleteOptions{})
}
