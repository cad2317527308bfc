package kube

import (
	"path"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Resource says where the API serves a kind.
type Resource struct {
	Group, Version, Kind, Plural string
	Namespaced                   bool
	// HasStatus says that the kind has a status subresource. It is set for custom kinds only.
	HasStatus bool
}

// GroupKind returns the resource's group and kind.
func (r Resource) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: r.Group, Kind: r.Kind}
}

// APIVersion returns the apiVersion of the resource's objects.
func (r Resource) APIVersion() string {
	return schema.GroupVersion{Group: r.Group, Version: r.Version}.String()
}

// Ref points to one object, or to a collection when Name is empty.
type Ref struct {
	Resource        Resource
	Namespace, Name string
}

// In points to the resource's objects in a namespace, or in all of them.
func (r Resource) In(namespace string) Ref { return r.At(namespace, "") }

// At points to one object.
func (r Resource) At(namespace, name string) Ref {
	if !r.Namespaced {
		namespace = ""
	}
	return Ref{Resource: r, Namespace: namespace, Name: name}
}

func (r Ref) path() string {
	prefix := groupPath(r.Resource.Group, r.Resource.Version)
	if r.Namespace != "" {
		prefix = path.Join(prefix, "namespaces", r.Namespace)
	}
	return path.Join(prefix, r.Resource.Plural, r.Name)
}

func groupPath(group, version string) string {
	if group == "" {
		return path.Join("/api", version)
	}
	return path.Join("/apis", group, version)
}

// The built-in resources that rollwatch reads for itself.
var (
	Pods                = namespaced("", "v1", "Pod", "pods")
	PodTemplates        = namespaced("", "v1", "PodTemplate", "podtemplates")
	Events              = namespaced("", "v1", "Event", "events")
	ConfigMaps          = namespaced("", "v1", "ConfigMap", "configmaps")
	Secrets             = namespaced("", "v1", "Secret", "secrets")
	Services            = namespaced("", "v1", "Service", "services")
	ServiceAccounts     = namespaced("", "v1", "ServiceAccount", "serviceaccounts")
	Claims              = namespaced("", "v1", "PersistentVolumeClaim", "persistentvolumeclaims")
	Deployments         = namespaced("apps", "v1", "Deployment", "deployments")
	StatefulSets        = namespaced("apps", "v1", "StatefulSet", "statefulsets")
	DaemonSets          = namespaced("apps", "v1", "DaemonSet", "daemonsets")
	ReplicaSets         = namespaced("apps", "v1", "ReplicaSet", "replicasets")
	ControllerRevisions = namespaced("apps", "v1", "ControllerRevision", "controllerrevisions")
	Jobs                = namespaced("batch", "v1", "Job", "jobs")
	Autoscalers         = namespaced("autoscaling", "v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers")
	Namespaces          = clusterWide("", "v1", "Namespace", "namespaces")
	Nodes               = clusterWide("", "v1", "Node", "nodes")
	Volumes             = clusterWide("", "v1", "PersistentVolume", "persistentvolumes")
	StorageClasses      = clusterWide("storage.k8s.io", "v1", "StorageClass", "storageclasses")
	CRDs                = clusterWide("apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions")
)

// stable lists resources that every supported server has, so that most
// deploys need no round trip for discovery.
var stable = []Resource{
	Pods, PodTemplates, Events, ConfigMaps, Secrets, Services, ServiceAccounts, Claims,
	Deployments, StatefulSets, DaemonSets, ReplicaSets, ControllerRevisions, Jobs, Autoscalers,
	Namespaces, Nodes, Volumes, StorageClasses, CRDs,
	namespaced("", "v1", "ResourceQuota", "resourcequotas"),
	namespaced("", "v1", "LimitRange", "limitranges"),
	namespaced("batch", "v1", "CronJob", "cronjobs"),
	namespaced("policy", "v1", "PodDisruptionBudget", "poddisruptionbudgets"),
	namespaced("networking.k8s.io", "v1", "Ingress", "ingresses"),
	namespaced("networking.k8s.io", "v1", "NetworkPolicy", "networkpolicies"),
	namespaced("rbac.authorization.k8s.io", "v1", "Role", "roles"),
	namespaced("rbac.authorization.k8s.io", "v1", "RoleBinding", "rolebindings"),
	clusterWide("rbac.authorization.k8s.io", "v1", "ClusterRole", "clusterroles"),
	clusterWide("rbac.authorization.k8s.io", "v1", "ClusterRoleBinding", "clusterrolebindings"),
	clusterWide("admissionregistration.k8s.io", "v1", "ValidatingWebhookConfiguration", "validatingwebhookconfigurations"),
	clusterWide("admissionregistration.k8s.io", "v1", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations"),
}

func namespaced(group, version, kind, plural string) Resource {
	return Resource{Group: group, Version: version, Kind: kind, Plural: plural, Namespaced: true}
}

func clusterWide(group, version, kind, plural string) Resource {
	return Resource{Group: group, Version: version, Kind: kind, Plural: plural}
}
