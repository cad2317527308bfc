package status

import (
	"time"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

// fewNames is how many objects of a kind and namespace get a watch each.
// Beyond it one watch is cheaper, though it also brings other people's objects.
const fewNames = 4

// wanted is a name whose object is watched.
type wanted struct {
	feed  *feed
	since time.Time
	last  *kube.Object // the newest incarnation seen
	fate  resources.Fate
}

// collection is a kind in a namespace.
type collection struct {
	names int
	wide  *feed
}

func (t *Tracker) coverObjects(targets []Target) {
	groups := map[kube.Ref][]Target{}
	for _, target := range targets {
		if t.feeds.objects[target.ID()] == nil && target.kind().Watches.Object {
			t.feeds.objects[target.ID()] = &wanted{since: time.Now()}
			ref := target.Resource.In(target.GetNamespace())
			groups[ref] = append(groups[ref], target)
		}
	}
	for ref, group := range groups {
		if t.feeds.collections[ref] == nil {
			t.feeds.collections[ref] = &collection{}
		}
		c := t.feeds.collections[ref]
		c.names += len(group)
		// A namespace may hold thousands of pods, and bare ones are few.
		if c.wide == nil && c.names > fewNames && ref.Resource.GroupKind() != builtin.Pod {
			c.wide = t.objectFeed(ref, kube.Selector{})
		}
		for _, target := range group {
			w := t.feeds.objects[target.ID()]
			if w.feed = c.wide; w.feed == nil {
				w.feed = t.objectFeed(ref, kube.Named(target.GetName()))
			}
			// Most passive objects are judged by the answer to their write, and
			// some, such as CRDs, are large. Their feed starts if they have to wait.
			if target.kind().Role != resources.Passive || w.feed.listed() {
				w.feed.freshSince(w.since)
			}
		}
	}
}

func (t *Tracker) objectFeed(ref kube.Ref, selector kube.Selector) *feed {
	var f *feed
	see := func(object *kube.Object, fate resources.Fate) {
		id := ref.Resource.At(ref.Namespace, object.Name).ID()
		w := t.feeds.objects[id]
		if w == nil || w.feed != f {
			return
		}
		object.ManagedFields = resources.Deployers(ref.Resource, object.ManagedFields)
		if w.last == nil || !newer(w.last, object) || fate == resources.Deleted && w.last.UID == object.UID {
			w.last, w.fate = object, fate
		}
		if e := t.entries[id]; e != nil && t.followed(e) {
			t.sight(e, object, fate)
		}
	}
	f = newFeed(t, kube.JSON, ref, selector, kube.Handler[*kube.Object]{
		Changed: func(object *kube.Object) { see(object, resources.Exists) },
		Deleted: func(object *kube.Object) { see(object, resources.Deleted) },
		Listed: func(objects []*kube.Object) {
			var present set[string]
			for _, object := range objects {
				present.add(object.Name)
				see(object, resources.Exists)
			}
			for e := range f.readers {
				switch {
				case present.has(e.id.Name), e.fate != resources.Exists:
				case f.active.began.After(e.trackedAt):
					e.fate = resources.Vanished
				default: // the list may be from before the write
					e.missedAt = time.Now()
				}
			}
		},
	})
	return f
}
