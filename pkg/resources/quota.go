package resources

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

func checkQuota(_ *check, quota *corev1.ResourceQuota) Verdict {
	if !equality.Semantic.DeepEqual(quota.Spec.Hard, quota.Status.Hard) {
		return waiting("its limits are not in force yet")
	}
	return succeeded("")
}
