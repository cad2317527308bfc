package sim

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (s *Simulator) startLoadBalancer() error {
	_, err := reconcile(s, s.informers.Core().V1().Services().Informer(), s.assignAddress)
	return err
}

func (s *Simulator) assignAddress(service *corev1.Service) error {
	if service.Spec.Type != corev1.ServiceTypeLoadBalancer || len(service.Status.LoadBalancer.Ingress) > 0 ||
		metav1.HasAnnotation(service.ObjectMeta, WithholdAnnotation) {
		return nil
	}
	service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{Hostname: service.Name + "." + service.Namespace + ".lb.test"}}
	_, err := s.client.CoreV1().Services(service.Namespace).UpdateStatus(s.ctx, service, metav1.UpdateOptions{})
	return err
}
