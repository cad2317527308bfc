package resources

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
)

// Kind says how objects of one kind are judged, and what that takes.
type Kind struct {
	Role    Role
	Watches Watches
	check   func(*check) Verdict
}

// Role is what a resource can do for the others in its deploy.
type Role int

// The roles.
const (
	Passive  Role = iota
	Workload      // runs pods, which others may need and which may create anything
	Operated      // its controller may create anything
)

// Watches says what a checker reads.
type Watches struct{ Object, Pods, ReplicaSets, Revisions bool }

var (
	podKind         = schema.GroupKind{Kind: "Pod"}
	serviceKind     = schema.GroupKind{Kind: "Service"}
	claimKind       = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	deploymentKind  = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	replicaSetKind  = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	statefulSetKind = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	daemonSetKind   = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	jobKind         = schema.GroupKind{Group: "batch", Kind: "Job"}
)

var (
	itself   = Watches{Object: true}
	withPods = Watches{Object: true, Pods: true}
)

var kinds = map[schema.GroupKind]Kind{
	deploymentKind:  {Workload, Watches{Object: true, Pods: true, ReplicaSets: true}, typed(checkDeployment)},
	daemonSetKind:   {Workload, Watches{Object: true, Pods: true, Revisions: true}, typed(checkDaemonSet)},
	statefulSetKind: {Workload, withPods, typed(checkStatefulSet)},
	replicaSetKind:  {Workload, withPods, typed(checkReplicaSet)},
	jobKind:         {Workload, withPods, typed(checkJob)},
	podKind:         {Workload, itself, checkPod},
	claimKind:       {Passive, itself, typed(checkClaim)},
	serviceKind:     {Passive, Watches{}, typed(checkService)},

	{Kind: "Namespace"}:                                               {Passive, itself, typed(checkNamespace)},
	{Kind: "ResourceQuota"}:                                           {Passive, itself, typed(checkQuota)},
	{Group: "policy", Kind: "PodDisruptionBudget"}:                    {Passive, itself, typed(checkBudget)},
	{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}:           {Passive, Watches{}, typed(checkAutoscaler)},
	{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}: {Passive, itself, typed(checkCRD)},
	{Group: "apiregistration.k8s.io", Kind: "APIService"}:             {Passive, itself, typed(checkAPIService)},
}

var (
	// Accepted is the Kind of whatever is done once the server has taken it.
	Accepted = Kind{check: func(*check) Verdict { return succeeded("") }}
	custom   = Kind{Operated, itself, checkCustom}
)

// KindOf returns how an object is judged.
func KindOf(object *manifest.Object) Kind {
	gk := object.ID().GroupKind()
	kind, known := kinds[gk]
	rules := object.Settings.Rules != nil
	switch {
	case !known && (rules || !kube.BuiltIn(gk.Group)):
		return custom
	case !known:
		return Accepted
	case rules:
		kind.check, kind.Watches.Object = withRules(kind.check), true
	case gk == serviceKind:
		kind.Watches.Object = isLoadBalancer(object.Object)
	}
	return kind
}

func typed[T any](checker func(*check, *T) Verdict) func(*check) Verdict {
	return func(c *check) Verdict {
		object := new(T)
		if err := c.Live.Decode(object); err != nil {
			return failed("the server's copy cannot be read: %v", err)
		}
		return checker(c, object)
	}
}
