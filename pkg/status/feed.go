package status

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollwatch/rollwatch/pkg/kube"
)

// rereadGap makes resources that want a feed read again at nearly the same time share one read.
const rereadGap = 250 * time.Millisecond

// feed is a list and watch that fills a store. Reading again starts a new
// watch, which takes over once it has listed, so a store has one ordered source.
type feed struct {
	t       *Tracker
	watch   func(ctx context.Context, r *reading) error
	readers set[*entry]
	// optional names what is read, if only diagnosis needs it.
	optional string

	active, next *reading
	err          error         // why the latest reading ended
	changed      chan struct{} // closed and replaced when a reading lists or ends
}

// reading is one life of a feed.
type reading struct {
	began time.Time // its list shows at least what was true then
	first bool
	stop  context.CancelFunc
}

func newFeed[T metav1.Object](t *Tracker, codec kube.Codec[T], ref kube.Ref, selector kube.Selector, store kube.Handler[T]) *feed {
	f := &feed{t: t, changed: make(chan struct{})}
	f.watch = func(ctx context.Context, r *reading) error {
		ifActive := func(handle func(T)) func(T) {
			return func(item T) {
				t.locked(func() {
					if f.active == r {
						handle(item)
					}
				})
			}
		}
		selector := selector
		selector.Cached = selector.Cached && r.first // a reading that checks on the watch cannot trust its source
		return kube.Watch(ctx, t.client, codec, ref, selector, kube.Handler[T]{
			Changed: ifActive(store.Changed),
			Deleted: ifActive(store.Deleted),
			Listed: func(items []T) {
				t.locked(func() {
					if f.takeOver(r) {
						store.Listed(items)
						f.notify()
					}
				})
			},
		})
	}
	return f
}

func (f *feed) takeOver(r *reading) bool {
	if f.next == r {
		if f.active != nil {
			f.active.stop()
		}
		f.active, f.next = r, nil
	}
	return f.active == r
}

func (f *feed) notify() {
	f.t.markAll(f.readers)
	close(f.changed)
	f.changed = make(chan struct{})
}

// ensure starts a feed that has never run.
func (f *feed) ensure() { f.freshSince(time.Time{}) }

// retry starts a feed that was refused, since the writes so far may have made that right.
func (f *feed) retry() {
	if f.err != nil {
		f.err = nil
		f.start()
	}
}

func (f *feed) listed() bool { return f.active != nil }

// freshSince says whether the feed has been read since a moment, and starts a reading if not.
func (f *feed) freshSince(moment time.Time) bool {
	if f.listed() && !f.active.began.Before(moment) {
		return true
	}
	if f.err == nil {
		f.start()
	}
	return false
}

func (f *feed) start() {
	if f.next != nil {
		return
	}
	var pause time.Duration
	if f.active != nil {
		pause = time.Until(f.active.began.Add(rereadGap))
	}
	ctx, stop := context.WithCancel(f.t.ctx)
	r := &reading{first: f.active == nil, stop: stop}
	f.next = r
	go func() {
		defer stop()
		if kube.Pause(ctx, pause) != nil {
			return
		}
		f.t.locked(func() { r.began = time.Now() })
		if err := f.watch(ctx, r); ctx.Err() == nil {
			f.t.locked(func() { f.fail(r, err) })
		}
	}()
}

func (f *feed) fail(r *reading, err error) {
	if f.next == r {
		f.next = nil
	} else if f.active != r || f.next != nil {
		return
	}
	f.err = err
	if f.optional != "" {
		f.t.skip(f.optional, err)
	}
	f.notify()
}

// await blocks until the feed has been read since a moment.
func (f *feed) await(ctx context.Context, since time.Time) error {
	for {
		f.t.mu.Lock()
		fresh, err, changed := f.freshSince(since), f.err, f.changed
		f.t.mu.Unlock()
		if fresh || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-f.t.ctx.Done():
			return context.Cause(f.t.ctx)
		}
	}
}

// newer compares two states of one kind. Without versions there is only the generation to go by.
func newer(a, b metav1.Object) bool {
	versionA, versionB := kube.VersionNumber(a.GetResourceVersion()), kube.VersionNumber(b.GetResourceVersion())
	if versionA == 0 || versionB == 0 {
		return a.GetUID() == b.GetUID() && a.GetGeneration() >= b.GetGeneration()
	}
	return versionA > versionB
}
