package resources

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
)

// Waits are the lengths of time that verdicts depend on.
type Waits struct {
	Settle    time.Duration // how long an unprobed or restarted container must stay up
	Grace     time.Duration // how long a cause that may heal is tolerated
	CrashWait time.Duration // how long a crashing pod may wait for the rest of the deploy
	// StatusWait is how long a custom resource's controller has to show itself.
	StatusWait time.Duration
	Progress   time.Duration // how long a resource may go without progress
}

// DefaultWaits returns the documented defaults.
func DefaultWaits() Waits {
	return Waits{
		Settle: 3 * time.Second, Grace: 15 * time.Second, CrashWait: 2 * time.Minute,
		StatusWait: 5 * time.Second, Progress: 10 * time.Minute,
	}
}

// Clock is one moment on two clocks. Every time.Time in this package is local;
// the cluster's timestamps are compared with Server or with each other.
type Clock struct{ Now, Server time.Time }

const stampResolution = time.Second

// Local returns the latest local time at which a cluster timestamp can have been made.
func (c Clock) Local(stamp time.Time) time.Time {
	if stamp.IsZero() {
		return c.Now
	}
	return c.Now.Add(-max(c.Server.Sub(stamp)-stampResolution, 0))
}

// Snapshot is everything known about one resource at one moment. Its parts
// come from separate watches, so any of them may be behind the others.
type Snapshot struct {
	Clock
	Waits        Waits
	TrackedAt    time.Time // when this run applied the resource
	AwaitedSince time.Time // zero while the run is busy with something else

	Manifest *manifest.Object
	Resource kube.Resource
	Before   *kube.Object // as it was before this run; nil if it is new
	Applied  *kube.Object // as this run left it
	Live     *kube.Object // the newest known state with Applied's UID
	Fate     Fate

	// Listed says that Pods, ReplicaSets and Revisions have been read.
	Listed      bool
	Pods        []Pod // controlled by the resource or its ReplicaSets; for a Pod, itself
	ReplicaSets []*appsv1.ReplicaSet
	Revisions   []*appsv1.ControllerRevision
	Deleting    map[types.UID]bool // pods whose deletion was asked for

	Events   map[types.UID][]Event // warnings, by the object that they are about
	Claims   map[types.UID][]Event // see Needs.ClaimEvents
	Nodes    Nodes
	Answers  map[Lookup]Answer
	Siblings Siblings
	Since    map[string]time.Time // from the previous Verdict
}

// Fate says whether an object still exists.
type Fate int

// The fates.
const (
	Exists   Fate = iota
	Deleted       // Live is its last state
	Vanished      // it went while no watch was looking, so Live may be out of date
)

// Event is what matters of a Kubernetes event.
type Event struct {
	UID             types.UID
	Reason, Message string
	FieldPath       string    // names a container, if it is about one
	Seen            time.Time // its latest occurrence
	Listed          bool      // Seen comes from a timestamp, so it may be too late
}

// Nodes are the cluster's nodes, once a checker has asked for them.
type Nodes struct {
	ByName     map[string]Node // nil until they have been read
	Unreadable bool
}

// Node is what matters of a node. Its times are zero for what was so at the first look.
type Node struct {
	Ready, Dead       bool // Ready=True and Ready=Unknown
	Joined, DeadSince time.Time
}

// Lookup asks for one object by name, or for any that a selector matches.
type Lookup struct {
	Ref      kube.Ref
	Selector kube.Selector
}

// Answer is the result of a Lookup.
type Answer struct {
	Asked      time.Time
	Object     *kube.Object // nil if there is none
	Unreadable bool
}

// Siblings is what the other resources of the deploy are doing.
type Siblings struct {
	Rolling  bool      // a workload has no verdict yet
	ComingUp bool      // a workload, Job or custom resource is on its way, and not stuck
	ReadyAt  time.Time // when the latest workload or Job that had to be waited for succeeded
	// OperatedAt is ReadyAt for custom resources.
	OperatedAt time.Time
	// Supplying says that something unfinished, and not stuck, may yet create objects.
	Supplying  bool
	SuppliedAt time.Time // when something last stopped supplying

	Selected bool // a pod template matches this Service's selector
	Mounted  bool // a long-running pod mounts this claim
}
