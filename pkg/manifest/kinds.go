package manifest

import "k8s.io/apimachinery/pkg/runtime/schema"

var (
	claimKind       = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	configMapKind   = schema.GroupKind{Kind: "ConfigMap"}
	namespaceKind   = schema.GroupKind{Kind: "Namespace"}
	podKind         = schema.GroupKind{Kind: "Pod"}
	podTemplateKind = schema.GroupKind{Kind: "PodTemplate"}
	replicationKind = schema.GroupKind{Kind: "ReplicationController"}
	secretKind      = schema.GroupKind{Kind: "Secret"}
	serviceKind     = schema.GroupKind{Kind: "Service"}
	volumeKind      = schema.GroupKind{Kind: "PersistentVolume"}

	daemonSetKind   = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	deploymentKind  = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	replicaSetKind  = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	statefulSetKind = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	cronJobKind     = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	jobKind         = schema.GroupKind{Group: "batch", Kind: "Job"}

	crdKind              = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	disruptionBudgetKind = schema.GroupKind{Group: "policy", Kind: "PodDisruptionBudget"}
)

// PodTemplatePath says where a built-in kind keeps its pods' metadata and spec. For a Pod it is empty.
func PodTemplatePath(kind schema.GroupKind) (path []string, found bool) {
	switch kind {
	case podKind:
		return nil, true
	case podTemplateKind:
		return []string{"template"}, true
	case deploymentKind, statefulSetKind, daemonSetKind, replicaSetKind, replicationKind, jobKind:
		return []string{"spec", "template"}, true
	case cronJobKind:
		return []string{"spec", "jobTemplate", "spec", "template"}, true
	}
	return nil, false
}
