package status

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/pkg/kube"
)

// owned holds the pods, ReplicaSets or revisions of some workloads, by the UID
// of their controller. Labels only narrow the watch; they prove no ownership.
type owned[V metav1.Object] struct {
	*feed
	items   map[types.UID]V
	byOwner map[types.UID]set[types.UID]
}

// fold makes the stored value of an object from the previous one, which is
// zero for a new object. found says that it was there at the first look.
type fold[T, V any] func(previous V, object T, found bool) V

func asItIs[T any](_, object T, _ bool) T { return object }

func newOwned[T, V metav1.Object](t *Tracker, codec kube.Codec[T], ref kube.Ref, labels string, next fold[T, V]) *owned[V] {
	o := &owned[V]{items: map[types.UID]V{}, byOwner: map[types.UID]set[types.UID]{}}
	first := true
	put := func(object T) {
		if previous, known := o.items[object.GetUID()]; !known || newer(object, previous) {
			o.remove(object.GetUID())
			o.add(next(previous, object, first))
		}
	}
	o.feed = newFeed(t, codec, ref, kube.Selector{Labels: labels, Cached: true}, kube.Handler[T]{
		Changed: put,
		Deleted: func(object T) { o.remove(object.GetUID()) },
		Listed: func(objects []T) {
			var present set[types.UID]
			for _, object := range objects {
				present.add(object.GetUID())
				put(object)
			}
			for uid := range o.items {
				if !present.has(uid) {
					o.remove(uid)
				}
			}
			first = false
		},
	})
	o.ensure()
	return o
}

func (o *owned[V]) add(item V) {
	uid, owner := item.GetUID(), controllerOf(item)
	siblings := o.byOwner[owner]
	siblings.add(uid)
	o.items[uid], o.byOwner[owner], o.t.owners[uid] = item, siblings, owner
	o.t.touch(owner)
}

func (o *owned[V]) remove(uid types.UID) {
	if item, known := o.items[uid]; known {
		delete(o.items, uid)
		delete(o.byOwner[controllerOf(item)], uid)
		o.t.touch(controllerOf(item))
	}
}

func (o *owned[V]) of(owner types.UID) []V {
	if o == nil {
		return nil
	}
	items := make([]V, 0, len(o.byOwner[owner]))
	for uid := range o.byOwner[owner] {
		items = append(items, o.items[uid])
	}
	return items
}

func controllerOf(object metav1.Object) types.UID {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		return owner.UID
	}
	return ""
}
