package resources

import corev1 "k8s.io/api/core/v1"

func checkNamespace(_ *check, namespace *corev1.Namespace) Verdict {
	if namespace.Status.Phase != corev1.NamespaceActive {
		return waiting("it is not active")
	}
	return succeeded("")
}
