// Package resources judges Kubernetes resources. Each kind has a checker: a
// pure function from a Snapshot to a Verdict. Nothing here does I/O or reads a clock.
package resources

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// State is where a resource stands.
type State string

// The states. All but Waiting are final.
const (
	Waiting   State = "waiting"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	TimedOut  State = "timed out"
)

// Verdict is what a checker makes of one snapshot.
type Verdict struct {
	State State
	// Unknown marks a timeout that says nothing against the resource: nobody saw how it ended.
	Unknown bool
	// Message is a clause: what is awaited, the cause of a failure, or a note on a success.
	Message string
	Hint    string // what to try, as a sentence
	// Failing is set while waiting on something that a deadline turns into a
	// failure instead of a timeout. It is that failure's message.
	Failing  string
	Warnings []string // clauses, each worth saying once
	Culprit  *Culprit
	ExitCode *int32 // of a run-once Pod that ended
	// CrashedAt is when a pod of the new revision was last seen to crash. A success leaves it zero.
	CrashedAt time.Time

	Ready, Total int
	Work         Work
	// Stuck says that the resource is waiting for help, so that others cannot expect any from it.
	Stuck bool
	// Related are the objects, besides the resource and its culprit, whose events explain it.
	Related []types.UID
	Delete  []Deletion

	Needs Needs
	// RecheckAt is when time alone may change the verdict; zero if it cannot.
	RecheckAt time.Time
	// AsOf is set when a final verdict rests on nothing having happened. A
	// broken watch looks the same, so the verdict stands only if the pods (or
	// the object, if it has none) were read at or after this time.
	AsOf time.Time
	// Since is the checker's memory: the next snapshot must carry it.
	Since map[string]time.Time
}

// Work measures what is left to do. Within one revision and size, a new low is progress.
type Work struct {
	Revision string
	Size     int // how many pods are wanted
	Left     int // 0 if unknown
	// Patience is how long the resource itself allows between steps, if it says.
	Patience time.Duration
}

// Culprit is the pod that best shows why a resource is not done.
type Culprit struct {
	Pod       *corev1.Pod
	Container string // empty if no container has a log to show
	Crashes   int    // of that container; if any, the log to show is the crashed run's
	Previous  bool   // that run is no longer the container's current state
}

// Deletion names a pod that has to go for the rollout to continue.
type Deletion struct {
	Pod *corev1.Pod
	Why string
}

// Needs are the facts that a checker wants in later snapshots.
type Needs struct {
	Nodes       bool
	ClaimEvents bool // of every type, where Snapshot.Events otherwise has only warnings
	Siblings    bool // another look when Snapshot.Siblings changes
	// Lookups maps each question to the time from which an answer is fresh enough.
	Lookups map[Lookup]time.Time
}

func waiting(format string, args ...any) Verdict {
	return Verdict{State: Waiting, Message: fmt.Sprintf(format, args...)}
}

func failed(format string, args ...any) Verdict {
	return Verdict{State: Failed, Message: fmt.Sprintf(format, args...)}
}

func succeeded(note string) Verdict { return Verdict{State: Succeeded, Message: note} }

func (v Verdict) try(hint string) Verdict {
	v.Hint = hint
	return v
}

func (v Verdict) counting(ready, total int) Verdict {
	v.Ready, v.Total = min(ready, total), total
	return v
}
