package apply

import (
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/release"
)

var (
	// ErrOvertaken says that the record changed after it was read, so the plan is out of date.
	ErrOvertaken = errors.New("another run has changed the release since this one read it")
	// ErrLockLost says that the lock expired and another run took it.
	ErrLockLost = errors.New("this run lost the release's lock and stopped writing: another run took it over, or the record was deleted; check which version is live")
)

// Ledger is one run's hold on a release's record and lock. It writes nothing
// until it is first asked to hold the lock. Without a release it does nothing.
type Ledger struct {
	client  *kube.Client
	release release.Release
	intent  func() release.Record
	lease   time.Duration

	turn       chan struct{} // one write to the record at a time
	lock       release.Lock
	current    *kube.Object    // the record's ConfigMap as last seen
	recorded   *release.Record // and what it says; nil if that is not known
	expected   *encoded
	sent, held bool  // the lock may have been taken; it is known to have been
	failure    error // why it can never be held again
	safeUntil  atomic.Pointer[time.Time]
	renewals   context.Context
	stop       context.CancelFunc
}

// NewLedger prepares to lock a release that was read as stored, and to record
// an intent in the same write.
func NewLedger(client *kube.Client, owner release.Release, stored release.Stored, holder string, lease time.Duration, intent func() release.Record) *Ledger {
	l := &Ledger{
		client: client, release: owner, intent: intent, lease: lease, current: stored.Object,
		turn: make(chan struct{}, 1), lock: release.Lock{Holder: holder, Token: rand.Text(), Seconds: lease.Seconds()},
	}
	if stored.Object != nil {
		l.recorded = &stored.Record
	}
	l.renewals, l.stop = context.WithCancel(context.Background())
	return l
}

// Hold returns once the lock is certain to be ours for long enough to send a write.
func (l *Ledger) Hold(ctx context.Context) error {
	if !l.release.Named() {
		return nil
	}
	for !l.safe() {
		err := l.inTurn(ctx, func() error {
			if l.safe() {
				return nil
			}
			return l.renew(ctx)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) safe() bool {
	until := l.safeUntil.Load()
	now := time.Now()
	// Only the wall clock runs on while a machine is suspended.
	return until != nil && now.Before(*until) && now.Round(0).Before(*until)
}

// renew takes or extends the lock.
func (l *Ledger) renew(ctx context.Context) error {
	var intent *release.Record
	if !l.held {
		intent = new(l.intent())
	}
	l.lock.Renewal++
	var sent time.Time
	if err := l.save(ctx, intent, &l.lock, &sent); err != nil {
		return err
	}
	// The last third of the lease is a margin for writes under way.
	until := sent.Add(l.lock.Lease() * 2 / 3)
	l.safeUntil.Store(&until)
	if !l.held {
		l.held = true
		go l.keepRenewing(l.lock.RenewEvery())
	}
	// A lease that is over by the time the answer comes would never allow a write.
	l.lock.Seconds = max(l.lease, 3*time.Since(sent)).Seconds()
	return nil
}

// Intend replaces the recorded intent, before writes that the first did not foresee.
func (l *Ledger) Intend(ctx context.Context, intent release.Record) error {
	if err := l.Hold(ctx); err != nil || !l.release.Named() {
		return err
	}
	return l.inTurn(ctx, func() error { return l.save(ctx, &intent, release.LockOf(l.current), new(time.Time)) })
}

func (l *Ledger) keepRenewing(every time.Duration) {
	for kube.Pause(l.renewals, every) == nil {
		// If this fails, the next write meets the same error in Hold.
		_ = l.inTurn(l.renewals, func() error { return l.renew(l.renewals) })
	}
}

// Close stores the final record and frees the lock. A run that never took the
// lock writes only if told to store a record that differs.
func (l *Ledger) Close(ctx context.Context, final release.Record, evenUnlocked bool) error {
	return l.end(ctx, func() error {
		if !l.sent && (!evenUnlocked || l.says(final)) {
			return nil
		}
		return l.save(ctx, &final, nil, new(time.Time))
	})
}

// Erase deletes the record, and the lock with it.
func (l *Ledger) Erase(ctx context.Context) error {
	if err := l.Hold(ctx); err != nil {
		return err
	}
	return l.end(ctx, func() error {
		_, err := l.client.Delete(ctx, l.release.Ref(), l.current.UID, metav1.DeletePropagationBackground, kube.WriteOptions{Urgent: true})
		return err
	})
}

var errClosed = errors.New("the release's lock has been freed")

func (l *Ledger) end(ctx context.Context, last func() error) error {
	l.stop()
	if !l.release.Named() {
		return nil
	}
	err := l.inTurn(ctx, func() error {
		defer func() { l.failure = errClosed }()
		l.safeUntil.Store(nil)
		return last()
	})
	if errors.Is(err, errClosed) {
		return nil
	}
	return err
}

func (l *Ledger) inTurn(ctx context.Context, work func() error) error {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if l.failure != nil {
		return l.failure
	}
	return work()
}
