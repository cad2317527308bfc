// Package builtin holds what several packages need to know of Kubernetes' own kinds.
package builtin

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The groups that are named on their own.
const (
	NetworkingGroup = "networking.k8s.io"
	RBACGroup       = "rbac.authorization.k8s.io"
	admissionGroup  = "admissionregistration.k8s.io"
)

// The kinds that rollwatch treats in a way of their own.
var (
	Claim                 = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	ConfigMap             = schema.GroupKind{Kind: "ConfigMap"}
	Event                 = schema.GroupKind{Kind: "Event"}
	LimitRange            = schema.GroupKind{Kind: "LimitRange"}
	Namespace             = schema.GroupKind{Kind: "Namespace"}
	Node                  = schema.GroupKind{Kind: "Node"}
	Pod                   = schema.GroupKind{Kind: "Pod"}
	PodTemplate           = schema.GroupKind{Kind: "PodTemplate"}
	Quota                 = schema.GroupKind{Kind: "ResourceQuota"}
	ReplicationController = schema.GroupKind{Kind: "ReplicationController"}
	Secret                = schema.GroupKind{Kind: "Secret"}
	Service               = schema.GroupKind{Kind: "Service"}
	ServiceAccount        = schema.GroupKind{Kind: "ServiceAccount"}
	Volume                = schema.GroupKind{Kind: "PersistentVolume"}

	ControllerRevision = schema.GroupKind{Group: "apps", Kind: "ControllerRevision"}
	DaemonSet          = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	Deployment         = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	ReplicaSet         = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	StatefulSet        = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	CronJob            = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	Job                = schema.GroupKind{Group: "batch", Kind: "Job"}

	ClusterRole        = schema.GroupKind{Group: RBACGroup, Kind: "ClusterRole"}
	ClusterRoleBinding = schema.GroupKind{Group: RBACGroup, Kind: "ClusterRoleBinding"}
	Role               = schema.GroupKind{Group: RBACGroup, Kind: "Role"}
	RoleBinding        = schema.GroupKind{Group: RBACGroup, Kind: "RoleBinding"}

	APIService         = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
	Autoscaler         = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
	CRD                = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	DisruptionBudget   = schema.GroupKind{Group: "policy", Kind: "PodDisruptionBudget"}
	Ingress            = schema.GroupKind{Group: NetworkingGroup, Kind: "Ingress"}
	MutatingWebhooks   = schema.GroupKind{Group: admissionGroup, Kind: "MutatingWebhookConfiguration"}
	NetworkPolicy      = schema.GroupKind{Group: NetworkingGroup, Kind: "NetworkPolicy"}
	PriorityClass      = schema.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
	RuntimeClass       = schema.GroupKind{Group: "node.k8s.io", Kind: "RuntimeClass"}
	StorageClass       = schema.GroupKind{Group: "storage.k8s.io", Kind: "StorageClass"}
	ValidatingWebhooks = schema.GroupKind{Group: admissionGroup, Kind: "ValidatingWebhookConfiguration"}
)

// HasGroup says whether Kubernetes itself serves an API group. The k8s.io
// suffix does not tell: Gateway API and volume snapshots are custom resources.
func HasGroup(group string) bool {
	switch group {
	case "", "apps", "batch", "autoscaling", "policy", "extensions":
		return true
	}
	name, ok := strings.CutSuffix(group, ".k8s.io")
	return ok && slices.Contains([]string{
		"admissionregistration", "apiextensions", "apiregistration", "certificates", "coordination",
		"discovery", "events", "flowcontrol.apiserver", "internal.apiserver", "networking", "node",
		"rbac.authorization", "resource", "scheduling", "storage", "storagemigration",
	}, name)
}

// HoldsData says that deleting any object of this kind can destroy data.
func HoldsData(kind schema.GroupKind) bool {
	return kind == Claim || kind == Volume || kind == Namespace || kind == CRD
}

// PodTemplatePath says where a kind keeps its pods' metadata and spec. For a Pod it is empty.
func PodTemplatePath(kind schema.GroupKind) (path []string, found bool) {
	switch kind {
	case Pod:
		return nil, true
	case PodTemplate:
		return []string{"template"}, true
	case Deployment, StatefulSet, DaemonSet, ReplicaSet, ReplicationController, Job:
		return []string{"spec", "template"}, true
	case CronJob:
		return []string{"spec", "jobTemplate", "spec", "template"}, true
	}
	return nil, false
}
