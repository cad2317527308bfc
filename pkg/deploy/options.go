// Package deploy runs rollwatch's commands: it reads, plans, checks, writes and
// waits, and reports all of it as events. It needs no command line.
package deploy

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"k8s.io/client-go/rest"

	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/report"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

// Options are shared by all commands. Only Config is required.
type Options struct {
	Config *rest.Config
	// KubeContext is the name of the kubeconfig context, for reports.
	KubeContext string
	// Namespace holds the release's record, and objects that name no namespace.
	Namespace string
	// Events receives the run's events, with Secret values already masked.
	Events report.Sink

	Input manifest.Input
	Scope Scope
	// SelectorAsFilter skips the objects that Selector does not match, instead of refusing.
	SelectorAsFilter bool

	// Release names the set of objects. Without one nothing is recorded, locked or pruned.
	Release string
	plan.Policy
	RollbackOnFailure bool
	// NoVerify waits only for what later stages need.
	NoVerify    bool
	KeepWaiting bool

	// Timeout caps the whole run; 0 means no cap.
	Timeout time.Duration
	// Waits tune the verdicts. The zero value means resources.DefaultWaits.
	Waits resources.Waits
	// LockLease is how long the lock outlives a killed run.
	LockLease time.Duration
	// PruneWait is how long pruned objects get to go before they are reported as held.
	PruneWait time.Duration
	// Holder names this run to others that wait for its lock.
	Holder string

	LogLines         int
	NoLogs, NoEvents bool
}

// Defaults of the Options.
const (
	DefaultLockLease = 12 * time.Second
	DefaultPruneWait = 45 * time.Second // outlasts a pod's default grace period
	DefaultLogLines  = 25
)

// Scope limits where the input's objects may be.
type Scope int

// The scopes.
const (
	Anywhere Scope = iota
	// OneNamespace refuses objects of other namespaces, as krane's deploy does.
	OneNamespace
	// ClusterOnly refuses namespaced objects, as krane's global-deploy does.
	ClusterOnly
)

func (o Options) withDefaults() Options {
	o.Namespace = cmp.Or(o.Namespace, "default")
	o.Waits = cmp.Or(o.Waits, resources.DefaultWaits())
	o.LockLease = cmp.Or(o.LockLease, DefaultLockLease)
	o.PruneWait = cmp.Or(o.PruneWait, DefaultPruneWait)
	o.LogLines = cmp.Or(o.LogLines, DefaultLogLines)
	if o.Holder == "" {
		host, _ := os.Hostname() // a holder without one is still told apart by its token
		o.Holder = fmt.Sprintf("process %d on %s", os.Getpid(), host)
	}
	if o.Events == nil {
		o.Events = func(report.Event) {}
	}
	return o
}

// Interrupt is a cause with which to cancel a run's context, to choose its exit code.
type Interrupt struct{ ExitCode int }

func (Interrupt) Error() string { return "interrupted" }

// The exit codes.
const (
	ExitSuccess     = 0
	ExitFailure     = 1
	ExitChanges     = 2
	ExitTimeout     = 70
	ExitInterrupted = 130
)
