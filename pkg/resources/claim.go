package resources

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/rollwatch/rollwatch/pkg/kube"
)

func checkClaim(c *check, claim *corev1.PersistentVolumeClaim) Verdict {
	switch {
	case claim.Status.Phase == corev1.ClaimLost:
		return failed("its volume %q is lost", claim.Spec.VolumeName).try("Restore the PersistentVolume, or replace the claim.")
	case claim.Status.Phase == corev1.ClaimBound:
		return c.resize(claim)
	case c.awaitsConsumer(claim):
		return succeeded("waiting for its first consumer")
	}
	return c.explained(waiting("it is not bound to a volume")).try("Check the claim's storage class and its provisioner.")
}

func (c *check) awaitsConsumer(claim *corev1.PersistentVolumeClaim) bool {
	class := orZero(claim.Spec.StorageClassName)
	if class == "" || claim.Spec.VolumeName != "" || claim.Annotations["volume.kubernetes.io/selected-node"] != "" {
		return false
	}
	answer, answered := c.lookUp(Lookup{Ref: kube.StorageClasses.At("", class)}, time.Time{})
	if answer.Object != nil {
		return answer.Object.Fields()["volumeBindingMode"] == "WaitForFirstConsumer"
	}
	// The class is out of reach, or may be created yet. Either way the volume controller will say.
	c.needs.ClaimEvents = answered
	return slices.ContainsFunc(c.Claims[claim.UID], because("WaitForFirstConsumer", "WaitForPodScheduled"))
}

func (c *check) resize(claim *corev1.PersistentVolumeClaim) Verdict {
	have, want := claim.Status.Capacity.Storage(), claim.Spec.Resources.Requests.Storage()
	if have.Cmp(*want) >= 0 {
		return succeeded("")
	}
	// After a refused size is lowered, the status describes the old request for a while.
	allocated := claim.Status.AllocatedResources.Storage()
	state := claim.Status.AllocatedResourceStatuses[corev1.ResourceStorage]
	if (state == corev1.PersistentVolumeClaimControllerResizeInfeasible || state == corev1.PersistentVolumeClaimNodeResizeInfeasible) &&
		(allocated.IsZero() || allocated.Cmp(*want) == 0) {
		return c.explained(failed("its volume cannot grow from %s to %s (%s)", have, want, state)).try("Ask for a size that the storage can provide.")
	}
	needsMount := slices.ContainsFunc(claim.Status.Conditions, func(condition corev1.PersistentVolumeClaimCondition) bool {
		return condition.Type == corev1.PersistentVolumeClaimFileSystemResizePending && condition.Status == corev1.ConditionTrue
	})
	if needsMount && !c.Siblings.Mounted {
		return succeeded(fmt.Sprintf("grows to %s when a pod mounts it", want))
	}
	return c.explained(waiting("its volume is growing from %s to %s", have, want))
}
