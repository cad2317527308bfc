package live

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/release"
)

var errLockOver = errors.New("the holder no longer has the lock")

// AwaitUnlocked waits until the holder of a release's lock has freed it, lost it
// or let it expire. It returns the lock as last seen: if the record still has
// exactly that one, it has expired.
func (r Reader) AwaitUnlocked(ctx context.Context, owner release.Release, record *kube.Object) (release.Lock, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var mu sync.Mutex
	last := *release.LockOf(record)
	expiry := time.AfterFunc(last.Remaining(record, r.Client.ServerTime()), func() { cancel(errLockOver) })
	defer expiry.Stop()

	see := func(record *kube.Object) {
		mu.Lock()
		defer mu.Unlock()
		if lock := release.LockOf(record); lock == nil || lock.Token != last.Token {
			cancel(errLockOver)
		} else if *lock != last && expiry.Stop() {
			last = *lock
			expiry.Reset(lock.Lease())
		}
	}
	ref := owner.Ref()
	err := kube.Watch(ctx, r.Client, kube.JSON, ref.Collection(), kube.Named(ref.Name), kube.Handler[*kube.Object]{
		Listed:  func(records []*kube.Object) { see(append(records, nil)[0]) },
		Changed: see,
		Deleted: func(*kube.Object) { see(nil) },
	})
	if errors.Is(context.Cause(ctx), errLockOver) {
		return last, nil
	}
	return release.Lock{}, err
}
