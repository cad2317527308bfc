package plan

import (
	"slices"

	"github.com/rollwatch/rollwatch/pkg/kube"
)

const rbacGroup = "rbac.authorization.k8s.io"

func isKind(r kube.Resource, group string, kinds ...string) bool {
	return r.Group == group && slices.Contains(kinds, r.Kind)
}

// holdsData says that deleting any object of this kind can destroy data.
func holdsData(r kube.Resource) bool {
	return r == kube.Claims || r == kube.Volumes || r == kube.Namespaces || r == kube.CRDs
}

func hasReplicas(r kube.Resource) bool {
	return isKind(r, "apps", "Deployment", "StatefulSet", "ReplicaSet") || isKind(r, "", "ReplicationController")
}

func runsPods(r kube.Resource) bool {
	return hasReplicas(r) || r == kube.DaemonSets || r == kube.Pods || isKind(r, "batch", "Job", "CronJob")
}

func isBinding(r kube.Resource) bool {
	return isKind(r, rbacGroup, "RoleBinding", "ClusterRoleBinding")
}

func isAutoscaler(r kube.Resource) bool { return isKind(r, "autoscaling", "HorizontalPodAutoscaler") }

// interceptsRequests says that the kind routes API requests to a workload, which has to exist first.
func interceptsRequests(r kube.Resource) bool {
	return isKind(r, "admissionregistration.k8s.io", "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration") ||
		isKind(r, "apiregistration.k8s.io", "APIService")
}

func isCustom(r kube.Resource) bool { return !kube.BuiltIn(r.Group) }

// UsedByPods says whether a pod can refer to objects of this kind.
func UsedByPods(r kube.Resource) bool {
	return r == kube.ConfigMaps || r == kube.Secrets || r == kube.ServiceAccounts || r == kube.Claims ||
		isKind(r, "scheduling.k8s.io", "PriorityClass") || isKind(r, "node.k8s.io", "RuntimeClass")
}

// crdName returns the name of the CRD that defines a custom resource.
func crdName(r kube.Resource) string { return r.Plural + "." + r.Group }
