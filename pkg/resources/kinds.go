package resources

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rollwatch/rollwatch/internal/builtin"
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
	itself   = Watches{Object: true}
	withPods = Watches{Object: true, Pods: true}
)

var kinds = map[schema.GroupKind]Kind{
	builtin.Deployment:  {Workload, Watches{Object: true, Pods: true, ReplicaSets: true}, typed(checkDeployment)},
	builtin.DaemonSet:   {Workload, Watches{Object: true, Pods: true, Revisions: true}, typed(checkDaemonSet)},
	builtin.StatefulSet: {Workload, withPods, typed(checkStatefulSet)},
	builtin.ReplicaSet:  {Workload, withPods, typed(checkReplicaSet)},
	builtin.Job:         {Workload, withPods, typed(checkJob)},
	builtin.Pod:         {Workload, itself, checkPod},
	builtin.Claim:       {Passive, itself, typed(checkClaim)},
	builtin.Service:     {Passive, Watches{}, typed(checkService)},

	builtin.Namespace:        {Passive, itself, typed(checkNamespace)},
	builtin.Quota:            {Passive, itself, typed(checkQuota)},
	builtin.DisruptionBudget: {Passive, itself, typed(checkBudget)},
	builtin.Autoscaler:       {Passive, Watches{}, typed(checkAutoscaler)},
	builtin.CRD:              {Passive, itself, typed(checkCRD)},
	builtin.APIService:       {Passive, itself, typed(checkAPIService)},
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
	case !known && (rules || !builtin.HasGroup(gk.Group)):
		return custom
	case !known:
		return Accepted
	case rules:
		kind.check, kind.Watches.Object = withRules(kind.check), true
	case gk == builtin.Service:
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
