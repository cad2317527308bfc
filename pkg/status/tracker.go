// Package status follows resources to their verdicts. Watches fill stores, a
// change marks the resources that it concerns, and one loop hands a snapshot of
// each marked resource to its checker and acts on the answer.
package status

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/report"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

// These errors carry no cause: a Settled event has given it.
var (
	ErrFailed   = errors.New("a resource failed")
	ErrTimedOut = errors.New("a resource timed out")
)

// Options configure a Tracker.
type Options struct {
	Waits       resources.Waits
	KeepWaiting bool // a failure does not end the wait for the others
	LogLines    int  // in a log's tail; 0 means the default
	// NoLogs and NoEvents keep these out of reports. Events are still read for
	// causes that show nowhere else, and StreamLogs still streams.
	NoLogs, NoEvents bool
	KubeContext      string // for hints; may be empty
	// DeletePod is called once for each pod that has to go. If it is nil, such pods are only named.
	DeletePod func(ctx context.Context, owner manifest.ID, pod *corev1.Pod, why string) error
}

// Target is an object to follow.
type Target struct {
	*manifest.Object // the fields that were applied, with name and namespace filled in
	Resource         kube.Resource
	ExistsOnly       bool // it is done once it exists
	StreamLogs       bool // emit its pods' whole logs as they run
	Rollback         bool // copied to Settled
}

func (target Target) kind() resources.Kind {
	if target.ExistsOnly {
		return resources.Accepted
	}
	return resources.KindOf(target.Object)
}

// Tracker follows the resources of one run. Its methods may be called from any goroutine.
type Tracker struct {
	ctx     context.Context
	stop    context.CancelFunc
	client  *kube.Client
	options Options
	sink    report.Sink
	wake    chan struct{} // the loop has work

	// mu guards everything below, all entries and all feeds. Unexported methods
	// expect it to be held, unless they take a context.
	mu      sync.Mutex
	closed  bool
	entries map[manifest.ID]*entry
	tracked int
	byUID   map[types.UID]*entry
	owners  map[types.UID]types.UID // the controller of each pod and ReplicaSet
	queue   []*entry                // those marked since the loop last took them
	feeds   feeds

	held  set[*entry] // successes that can still be taken back
	final bool        // none can any more

	siblings siblings
	lookups  lookups
	secrets  map[manifest.ID]*secretRead
	deleting map[types.UID]bool
	skipped  set[string] // diagnoses whose absence has been announced

	waiters   set[*waiter]
	troubled  set[*entry] // failed, timed out, or impossible to follow
	troubleAt time.Time   // of the first failure or timeout
	gathering set[*entry] // those of them whose evidence is on its way
}

// New returns a Tracker whose watches last until ctx ends or it is closed.
func New(ctx context.Context, client *kube.Client, options Options, emit report.Sink) *Tracker {
	t := &Tracker{
		client: client, options: options, sink: emit, wake: make(chan struct{}, 1),
		entries: map[manifest.ID]*entry{}, byUID: map[types.UID]*entry{}, owners: map[types.UID]types.UID{},
		deleting: map[types.UID]bool{}, feeds: newFeeds(), siblings: newSiblings(), lookups: newLookups(),
	}
	t.ctx, t.stop = context.WithCancel(ctx)
	go t.loop()
	return t
}

// Prepare starts the watches for objects that may be tracked later, and notes
// them as part of this deploy. It does not block and emits nothing.
func (t *Tracker) Prepare(targets []Target) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.prepare(targets)
	for _, target := range targets {
		if selector := resources.ServiceSelector(target.Object); selector != nil && !target.ExistsOnly && !t.siblings.selected(target.Object) {
			t.ask(resources.AnyPod(target.GetNamespace(), selector), time.Time{}, nil)
		}
	}
}

func (t *Tracker) prepare(targets []Target) {
	for _, target := range targets {
		t.siblings.add(target.Object)
	}
	t.coverObjects(targets)
	t.coverPods(targets)
}

// Synced returns once the target's watches have listed, so that nothing that happens to it later is missed.
func (t *Tracker) Synced(ctx context.Context, target Target) error {
	t.mu.Lock()
	sources := t.sourcesOf(target)
	t.mu.Unlock()
	for _, f := range sources.all() {
		if err := f.await(ctx, sources.since); err != nil {
			return cannotFollow(target.ID(), err)
		}
	}
	return nil
}

// Track starts to judge an object, afresh if it was tracked before. applied is
// the answer to the write, or the live object if there was none; it pins the UID
// and generation. before is the object as it was before this run, or nil.
func (t *Tracker) Track(target Target, applied, before *kube.Object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.follow(&entry{Target: target, applied: applied, before: before})
}

// Verdict returns how a resource ended: Unfinished until it has, and empty if it is not tracked.
func (t *Tracker) Verdict(id manifest.ID) report.Verdict {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch e := t.entries[id]; {
	case e == nil:
		return ""
	case e.phase != settled:
		return report.Unfinished
	default:
		return e.result.Verdict
	}
}

// Close reports what has not settled and stops everything. No event follows it.
func (t *Tracker) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.finalise()
	unsettled := t.unsettled()
	slices.SortFunc(unsettled, func(a, b *entry) int { return cmp.Compare(a.order, b.order) })
	for _, e := range unsettled {
		t.cutShort(e)
	}
	t.closed = true
	t.stop()
}

func (t *Tracker) unsettled() (entries []*entry) {
	for _, e := range t.entries {
		if e.phase != settled {
			entries = append(entries, e)
		}
	}
	return entries
}

func (t *Tracker) emit(event report.Event) {
	if !t.closed {
		t.sink(event)
	}
}

// locked runs a function under the lock, for goroutines that come back from I/O.
func (t *Tracker) locked(do func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	do()
}

// skip says, once, that something wanted only for diagnosis cannot be read.
func (t *Tracker) skip(what string, err error) {
	if t.ctx.Err() == nil && !t.skipped.has(what) {
		t.skipped.add(what)
		t.emit(report.Notice{Level: report.Info, Message: resources.Sentence("going on without " + what + ": " + err.Error())})
	}
}

// signal wakes whoever reads a channel with room for one, now or next.
func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}
