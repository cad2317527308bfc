package sandbox_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/internal/sandbox/sim"
)

func TestClaimResizeFinishesOnceMounted(t *testing.T) {
	t.Parallel()
	namespace := newNamespace(t)
	claims := cluster.Client.CoreV1().PersistentVolumeClaims(namespace)
	await := func(what string, holds func(corev1.PersistentVolumeClaimStatus) bool) {
		t.Helper()
		eventually(t, what, func() bool {
			claim, err := claims.Get(t.Context(), "data", metav1.GetOptions{})
			return err == nil && holds(claim.Status)
		})
	}
	_, err := claims.Create(t.Context(), &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: "data"},
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: new(sim.ImmediateClass),
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{"storage": resource.MustParse("1Gi")}},
		},
	}, metav1.CreateOptions{})
	must(t, err)
	await("a volume", func(s corev1.PersistentVolumeClaimStatus) bool { return s.Phase == corev1.ClaimBound })

	_, err = claims.Patch(t.Context(), "data", types.MergePatchType, []byte(`{"spec":{"resources":{"requests":{"storage":"2Gi"}}}}`), metav1.PatchOptions{})
	must(t, err)
	await("a pending resize", func(s corev1.PersistentVolumeClaimStatus) bool { return len(s.Conditions) > 0 })

	pod := newPod("user", "app")
	pod.Spec.Volumes = []corev1.Volume{{Name: "v", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
	createPod(t, namespace, pod)
	await("the new size", func(s corev1.PersistentVolumeClaimStatus) bool { return s.Capacity.Storage().String() == "2Gi" })
}

func TestLoadBalancerGetsAnAddress(t *testing.T) {
	t.Parallel()
	services := cluster.Client.CoreV1().Services(newNamespace(t))
	_, err := services.Create(t.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 80}}},
	}, metav1.CreateOptions{})
	must(t, err)
	eventually(t, "an address", func() bool {
		service, err := services.Get(t.Context(), "web", metav1.GetOptions{})
		return err == nil && len(service.Status.LoadBalancer.Ingress) == 1
	})
}
