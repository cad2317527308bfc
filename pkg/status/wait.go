package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/report"
)

const (
	// togetherWithin is how close failures must be to share a report.
	togetherWithin = 200 * time.Millisecond
	rereadLimit    = 5 * time.Second
)

var errClosed = errors.New("the tracker is closed")

// waiter is one call that waits for some resources.
type waiter struct {
	pending set[manifest.ID]
	all     bool // it also waits for any resource that is reopened
	wake    chan struct{}
}

// Wait returns nil once the resources have succeeded. It returns ErrFailed or
// ErrTimedOut as soon as any tracked resource has, or with KeepWaiting once
// these have all settled.
func (t *Tracker) Wait(ctx context.Context, ids ...manifest.ID) error {
	t.mu.Lock()
	entries := make([]*entry, len(ids))
	for i, id := range ids {
		if entries[i] = t.entries[id]; entries[i] == nil {
			t.mu.Unlock()
			return fmt.Errorf("%s is not being tracked", id)
		}
	}
	w := t.newWaiter(entries...)
	t.mu.Unlock()
	return t.await(ctx, w)
}

// WaitAll is Wait for everything tracked so far. Until it returns, a
// long-running workload that has succeeded can still fail, or be waited for again.
func (t *Tracker) WaitAll(ctx context.Context) error {
	t.mu.Lock()
	w := t.newWaiter(t.unsettled()...)
	w.all = true
	t.mu.Unlock()
	defer t.locked(t.finalise)
	return t.await(ctx, w)
}

// AwaitIdle returns once a live Job or run-once Pod has finished, is gone, or
// has no pod that is running. Success emits no Settled: the replacement's will.
func (t *Tracker) AwaitIdle(ctx context.Context, target Target, live *kube.Object) error {
	target.StreamLogs, target.ExistsOnly = false, false
	t.mu.Lock()
	e := &entry{Target: target, applied: live, before: live, idling: true}
	t.follow(e)
	w := t.newWaiter(e)
	t.mu.Unlock()
	return t.await(ctx, w)
}

// Expire settles everything, after one more read, because the run's deadline
// has passed. If that read is impossible, the error wraps kube.ErrOutOfSight
// and the resources stay unfinished.
func (t *Tracker) Expire(ctx context.Context) error {
	t.mu.Lock()
	t.finalise()
	w, now := t.newWaiter(t.unsettled()...), time.Now()
	for id := range w.pending {
		e := t.entries[id]
		e.clock.expiredAt = now
		t.mark(e)
	}
	t.mu.Unlock()
	defer t.locked(func() { t.dropWaiter(w) })

	reread, cancel := context.WithTimeout(ctx, rereadLimit)
	defer cancel()
	_ = t.until(reread, w, func() bool { return len(w.pending) == 0 }) // what is left is dealt with next
	unread := 0
	t.locked(func() {
		for id := range w.pending {
			if e := t.entries[id]; e.phase <= abandoned {
				e.phase = abandoned
				delete(w.pending, id)
				unread++
			}
		}
	})
	if err := t.until(ctx, w, func() bool { return len(w.pending) == 0 }); err != nil {
		return err
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	err := t.trouble()
	if unread > 0 && (err == nil || errors.Is(err, ErrTimedOut)) {
		return fmt.Errorf("%w: %w", kube.ErrOutOfSight, cmp.Or(t.client.OutOfSight(), errors.New("it did not answer at the deadline")))
	}
	return err
}

func (t *Tracker) await(ctx context.Context, w *waiter) error {
	defer t.locked(func() { t.dropWaiter(w) })
	var linger time.Duration
	if err := t.until(ctx, w, func() bool {
		if w.all && len(w.pending) == 0 {
			if t.reviewHeld(); len(w.pending) == 0 {
				t.finalise()
			}
		}
		if linger = 0; len(t.siblings.rolling) > 0 {
			linger = time.Until(t.troubleAt.Add(togetherWithin))
		}
		return len(w.pending) == 0 && len(t.gathering) == 0 || t.mustStop()
	}); err != nil {
		return err
	}
	var err error
	t.locked(func() { err = t.trouble() })
	if !errors.Is(err, ErrFailed) && !errors.Is(err, ErrTimedOut) {
		return err
	}

	// One mistake often breaks several resources within moments, and the report groups them.
	_ = kube.Pause(ctx, linger) // the verdict stands even if ctx ends
	var known []*entry
	t.locked(func() { known = slices.Collect(maps.Keys(t.gathering)) })
	_ = t.until(t.ctx, w, func() bool { return !slices.ContainsFunc(known, t.gathering.has) }) // gathering is bounded
	t.locked(func() { err = t.trouble() })
	return err
}

// mustStop says whether a wait is over though its resources have not settled.
func (t *Tracker) mustStop() bool {
	for e := range t.troubled {
		if e.err != nil || !t.options.KeepWaiting {
			return true
		}
	}
	return false
}

// trouble returns the gravest thing that has gone wrong, or nil.
func (t *Tracker) trouble() error {
	var timedOut, other error
	for e := range t.troubled {
		switch e.result.Verdict {
		case report.Failed:
			return ErrFailed
		case report.TimedOut:
			timedOut, other = ErrTimedOut, cmp.Or(other, e.err)
		default:
			other = e.err
		}
	}
	return cmp.Or(other, timedOut)
}

// until blocks until a condition, which it tests under the lock, holds.
func (t *Tracker) until(ctx context.Context, w *waiter, condition func() bool) error {
	for {
		var holds, closed bool
		t.locked(func() { holds, closed = condition(), t.closed })
		switch {
		case closed:
			return errClosed
		case holds:
			return nil
		}
		select {
		case <-w.wake:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-t.ctx.Done():
			return cmp.Or(context.Cause(ctx), context.Cause(t.ctx))
		}
	}
}

func (t *Tracker) newWaiter(entries ...*entry) *waiter {
	w := &waiter{wake: make(chan struct{}, 1)}
	t.waiters.add(w)
	for _, e := range entries {
		if t.entries[e.id] == e && e.phase != settled {
			w.pending.add(e.id)
			t.updateAwaited(e)
		}
	}
	return w
}

func (t *Tracker) dropWaiter(w *waiter) {
	delete(t.waiters, w)
	for id := range w.pending {
		t.updateAwaited(t.entries[id])
	}
}

// updateAwaited starts or stops an entry's no-progress clock.
func (t *Tracker) updateAwaited(e *entry) {
	for w := range t.waiters {
		if !w.pending.has(e.id) {
			continue
		}
		if e.clock.awaitedSince.IsZero() {
			e.clock.awaitedSince = time.Now()
			t.mark(e)
		}
		return
	}
	e.clock.awaitedSince = time.Time{}
}

func (t *Tracker) wakeWaiters() {
	for w := range t.waiters {
		signal(w.wake)
	}
}
