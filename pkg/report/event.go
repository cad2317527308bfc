// Package report turns one stream of events into every kind of output.
package report

import (
	"time"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

// Sink receives the events of a run, from any goroutine. A run sends Started
// first and Finished last, however it ends.
type Sink func(Event)

// Event is one of the types in this file.
type Event interface{ event() }

// Started opens a run.
type Started struct {
	Command   string // deploy, global-deploy, plan, watch, delete, restart or run
	Context   string
	Namespace string
	Release   string // empty without one
}

// NamespaceRead carries the labels of the run's namespace, for metrics.
type NamespaceRead struct{ Labels map[string]string }

// SecretsRead carries Secret values that must appear in no output. It is never printed.
type SecretsRead struct{ Values []string }

// StageStarted opens a stage of writes, or the wait that follows them.
type StageStarted struct {
	Name  string // such as "workloads" or "pre-install hooks"
	Count int    // of objects in it
}

// PhaseEnded gives the time that one part of the run took.
type PhaseEnded struct {
	Phase    Phase
	Count    int // of objects in it
	Duration time.Duration
	Failed   bool
}

// Phase is a part of a run that is timed.
type Phase string

// The timed phases.
const (
	PhaseConnect  Phase = "connect"  // kubeconfig and flags
	PhaseLoad     Phase = "load"     // reading the input
	PhaseRead     Phase = "read"     // reading live state
	PhaseCheck    Phase = "check"    // the dry run
	PhasePriority Phase = "priority" // every stage before the workloads
	PhaseApply    Phase = "apply"    // the remaining writes
	PhaseWait     Phase = "wait"     // the wait for everything
	PhasePrune    Phase = "prune"
)

// Action is what a run does to an object.
type Action string

// The actions.
const (
	None      Action = "" // watched only, or never reached
	Unchanged Action = "unchanged"
	Created   Action = "created"
	Updated   Action = "updated"
	Recreated Action = "recreated"
	Restarted Action = "restarted"
	Restored  Action = "restored" // by a rollback
	Pruned    Action = "pruned"
	Deleted   Action = "deleted"  // by delete, hook clean-up, rollback or pod replacement
	Deleting  Action = "deleting" // deleted or pruned, but still there after the wait
	Kept      Action = "kept"     // left in place though it left the release
)

// Acted says that an object was written, deleted or deliberately left alone.
type Acted struct {
	ID     manifest.ID
	Source manifest.Source
	Action Action
	Reason string // optional, such as "it holds data"
}

// Progress says what an unfinished resource is waiting for. It is sent when that changes.
type Progress struct {
	ID      manifest.ID
	Waiting string // such as "2 of 3 new pods are available"
	Ready   int
	Total   int // 0 if there is nothing to count
}

// Level is how much a Notice matters.
type Level string

// The levels.
const (
	Debug   Level = "debug"
	Info    Level = "info"
	Warning Level = "warning"
)

// Notice is a sentence for the user.
type Notice struct {
	Level   Level
	ID      manifest.ID     // optional
	Source  manifest.Source // optional
	Message string
}

// Retried says that an API request failed and will be sent again.
type Retried struct{ Request, Cause string }

// Logged carries container output: streamed lines, or the tail shown at a first crash.
type Logged struct {
	ID  manifest.ID
	Log Log
}

// Log is some output of one container.
type Log struct {
	Pod       string   `json:"pod"`
	Container string   `json:"container"`
	Previous  bool     `json:"previous,omitempty"` // of a run that has ended and been restarted
	Lines     []string `json:"lines"`
}

// Verdict is how a resource ended.
type Verdict string

// The verdicts.
const (
	Succeeded  Verdict = "succeeded"
	Failed     Verdict = "failed"
	TimedOut   Verdict = "timed-out"
	Unfinished Verdict = "unfinished" // still rolling when the run ended
)

// Settled gives a resource's verdict. After a rollback an object may settle a second time.
type Settled struct {
	ID       manifest.ID
	Source   manifest.Source
	Verdict  Verdict
	Message  string // the cause in one sentence; on success a short note, or empty
	Duration time.Duration
	Events   []string // warning events, as "Reason: message"
	Logs     []Log
	Hint     string   // what to try, in a sentence
	More     []string // a command that shows more, as words; printers quote them for a shell
	ExitCode *int32   // of a run-once container that ended
	Rollback bool     // the verdict is about the restored object
}

// RolledBack says how a rollback ended. Verdicts alone cannot: a write may be refused halfway.
type RolledBack struct {
	Verdict Verdict // Unfinished if it was interrupted
	Message string  // why it did not succeed
}

// Planned carries the answer of plan.
type Planned struct{ Changes []Change }

// Change is one thing that a deploy would do, in the order it would do it.
type Change struct {
	ID     manifest.ID
	Source manifest.Source
	Action Action
	Stage  string
	Hook   manifest.HookEvent // empty for an ordinary object
	Weight int
	Notes  []string // such as why it is recreated or kept, or that its pods are replaced
	// Before and After are YAML without server noise, with Secret values masked.
	// One is empty for a creation or a deletion.
	Before, After string
}

// Outcome is how a run ended.
type Outcome string

// The outcomes.
const (
	Success     Outcome = "success"
	Failure     Outcome = "failure" // a resource failed, or the run was refused
	Timeout     Outcome = "timeout"
	Unknown     Outcome = "unknown" // the cluster was out of sight at the deadline
	Interrupted Outcome = "interrupted"
)

// Finished closes a run.
type Finished struct {
	Outcome  Outcome
	ExitCode int
	Duration time.Duration
	// Problems are causes that no Settled event gave: bad input, refusals, lost sight.
	Problems manifest.Problems
	Changed  bool // an object other than the release record was, or may have been, written
}

func (Started) event()       {}
func (NamespaceRead) event() {}
func (SecretsRead) event()   {}
func (StageStarted) event()  {}
func (PhaseEnded) event()    {}
func (Acted) event()         {}
func (Progress) event()      {}
func (Notice) event()        {}
func (Retried) event()       {}
func (Logged) event()        {}
func (Settled) event()       {}
func (RolledBack) event()    {}
func (Planned) event()       {}
func (Finished) event()      {}
