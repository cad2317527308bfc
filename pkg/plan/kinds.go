package plan

import (
	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
)

func holdsData(r kube.Resource) bool { return builtin.HoldsData(r.GroupKind()) }

func hasReplicas(r kube.Resource) bool {
	return r.Is(builtin.Deployment, builtin.StatefulSet, builtin.ReplicaSet, builtin.ReplicationController)
}

func runsPods(r kube.Resource) bool {
	return hasReplicas(r) || r.Is(builtin.DaemonSet, builtin.Pod, builtin.Job, builtin.CronJob)
}

func isBinding(r kube.Resource) bool { return r.Is(builtin.RoleBinding, builtin.ClusterRoleBinding) }

// interceptsRequests says that the kind routes API requests to a workload, which has to exist first.
func interceptsRequests(r kube.Resource) bool {
	return r.Is(builtin.ValidatingWebhooks, builtin.MutatingWebhooks, builtin.APIService)
}

// UsedByPods says whether a pod can refer to objects of this kind.
func UsedByPods(r kube.Resource) bool {
	return r.Is(builtin.ConfigMap, builtin.Secret, builtin.ServiceAccount, builtin.Claim, builtin.PriorityClass, builtin.RuntimeClass)
}

func namespaceID(name string) manifest.ID { return manifest.IDOf(builtin.Namespace, "", name) }

// crdID returns the CRD that would define a resource.
func crdID(r kube.Resource) manifest.ID { return manifest.IDOf(builtin.CRD, "", r.CRDName()) }
