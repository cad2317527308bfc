package kube

import (
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/pkg/manifest"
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

// Is says whether the resource is of one of these kinds, at any version.
func (r Resource) Is(kinds ...schema.GroupKind) bool { return slices.Contains(kinds, r.GroupKind()) }

// Custom says whether a CRD or an aggregated API serves the resource.
func (r Resource) Custom() bool { return !builtin.HasGroup(r.Group) }

// CRDName returns the name of the CRD that would define the resource.
func (r Resource) CRDName() string { return r.Plural + "." + r.Group }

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

// ID returns the identity of the object.
func (r Ref) ID() manifest.ID { return manifest.IDOf(r.Resource.GroupKind(), r.Namespace, r.Name) }

// Collection points to all objects of the same resource and namespace.
func (r Ref) Collection() Ref { return r.Resource.In(r.Namespace) }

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
	Pods                = namespaced(builtin.Pod, "v1", "pods")
	PodTemplates        = namespaced(builtin.PodTemplate, "v1", "podtemplates")
	Events              = namespaced(builtin.Event, "v1", "events")
	ConfigMaps          = namespaced(builtin.ConfigMap, "v1", "configmaps")
	Secrets             = namespaced(builtin.Secret, "v1", "secrets")
	Services            = namespaced(builtin.Service, "v1", "services")
	ServiceAccounts     = namespaced(builtin.ServiceAccount, "v1", "serviceaccounts")
	Claims              = namespaced(builtin.Claim, "v1", "persistentvolumeclaims")
	Deployments         = namespaced(builtin.Deployment, "v1", "deployments")
	StatefulSets        = namespaced(builtin.StatefulSet, "v1", "statefulsets")
	DaemonSets          = namespaced(builtin.DaemonSet, "v1", "daemonsets")
	ReplicaSets         = namespaced(builtin.ReplicaSet, "v1", "replicasets")
	ControllerRevisions = namespaced(builtin.ControllerRevision, "v1", "controllerrevisions")
	Jobs                = namespaced(builtin.Job, "v1", "jobs")
	Autoscalers         = namespaced(builtin.Autoscaler, "v2", "horizontalpodautoscalers")
	Namespaces          = clusterWide(builtin.Namespace, "v1", "namespaces")
	Nodes               = clusterWide(builtin.Node, "v1", "nodes")
	Volumes             = clusterWide(builtin.Volume, "v1", "persistentvolumes")
	StorageClasses      = clusterWide(builtin.StorageClass, "v1", "storageclasses")
	CRDs                = clusterWide(builtin.CRD, "v1", "customresourcedefinitions")
)

// stable lists resources that every supported server has, so that most
// deploys need no round trip for discovery.
var stable = []Resource{
	Pods, PodTemplates, Events, ConfigMaps, Secrets, Services, ServiceAccounts, Claims,
	Deployments, StatefulSets, DaemonSets, ReplicaSets, ControllerRevisions, Jobs, Autoscalers,
	Namespaces, Nodes, Volumes, StorageClasses, CRDs,
	namespaced(builtin.Quota, "v1", "resourcequotas"),
	namespaced(builtin.LimitRange, "v1", "limitranges"),
	namespaced(builtin.CronJob, "v1", "cronjobs"),
	namespaced(builtin.DisruptionBudget, "v1", "poddisruptionbudgets"),
	namespaced(builtin.Ingress, "v1", "ingresses"),
	namespaced(builtin.NetworkPolicy, "v1", "networkpolicies"),
	namespaced(builtin.Role, "v1", "roles"),
	namespaced(builtin.RoleBinding, "v1", "rolebindings"),
	clusterWide(builtin.ClusterRole, "v1", "clusterroles"),
	clusterWide(builtin.ClusterRoleBinding, "v1", "clusterrolebindings"),
	clusterWide(builtin.ValidatingWebhooks, "v1", "validatingwebhookconfigurations"),
	clusterWide(builtin.MutatingWebhooks, "v1", "mutatingwebhookconfigurations"),
}

func namespaced(kind schema.GroupKind, version, plural string) Resource {
	return Resource{Group: kind.Group, Version: version, Kind: kind.Kind, Plural: plural, Namespaced: true}
}

func clusterWide(kind schema.GroupKind, version, plural string) Resource {
	return Resource{Group: kind.Group, Version: version, Kind: kind.Kind, Plural: plural}
}
