package live

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/release"
)

var errLockFree = errors.New("the lock is free")

// AwaitUnlocked waits until a release's lock is freed or has expired. It
// returns the version of the record on which the lock expired, if it did.
func (r Reader) AwaitUnlocked(ctx context.Context, owner release.Release) (expired string, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var mu sync.Mutex
	var version string
	expiry := time.AfterFunc(time.Hour, func() { cancel(errLockFree) })
	defer expiry.Stop()

	see := func(record *kube.Object) {
		mu.Lock()
		defer mu.Unlock()
		if lock := release.LockOf(record); lock == nil {
			cancel(errLockFree)
		} else if record.ResourceVersion != version && ctx.Err() == nil {
			version = record.ResourceVersion
			expiry.Reset(lock.Lease() - r.age(record))
		}
	}
	ref := owner.Ref()
	err = kube.Watch(ctx, r.Client, kube.JSON, ref.Resource.In(ref.Namespace), kube.Named(ref.Name), kube.Handler[*kube.Object]{
		Listed:  func(records []*kube.Object) { see(append(records, nil)[0]) },
		Changed: see,
		Deleted: func(*kube.Object) { see(nil) },
	})
	if errors.Is(context.Cause(ctx), errLockFree) {
		return version, nil
	}
	return "", err
}

// age returns how long ago a record was written at least, by the server's clock
// alone. So a lock that was left long ago costs the next run no wait.
func (r Reader) age(record *kube.Object) time.Duration {
	var written time.Time
	for _, entry := range record.ManagedFields {
		if entry.Time != nil && entry.Time.After(written) {
			written = entry.Time.Time
		}
	}
	if written.IsZero() {
		return 0
	}
	const rounding = time.Second
	return max(r.Client.ServerTime().Sub(written)-rounding, 0)
}
