package status

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/pkg/kube"
)

// AwaitGone watches objects, given as UIDs by name, until they are gone. If ctx
// ends or a watch is refused first, it returns those that remain with the cause.
func AwaitGone(ctx context.Context, client *kube.Client, resource kube.Resource, namespace string, uids map[string]types.UID) ([]*kube.Object, error) {
	if len(uids) == 0 {
		return nil, nil
	}
	ctx, finish := context.WithCancelCause(ctx)
	defer finish(nil)
	d := &departures{remaining: map[string]*kube.Object{}, finish: finish}
	for name, uid := range uids {
		d.remaining[name] = &kube.Object{Raw: []byte("{}")}
		d.remaining[name].Name, d.remaining[name].Namespace, d.remaining[name].UID = name, namespace, uid
	}

	var watches sync.WaitGroup
	watch := func(selector kube.Selector, names ...string) {
		watches.Go(func() { finish(kube.Watch(ctx, client, kube.JSON, resource.In(namespace), selector, d.handler(names))) })
	}
	if names := slices.Collect(maps.Keys(uids)); len(names) > fewNames {
		watch(kube.Selector{}, names...)
	} else {
		for _, name := range names {
			watch(kube.Named(name), name)
		}
	}
	watches.Wait()
	if len(d.remaining) == 0 {
		return nil, nil
	}
	byName := func(a, b *kube.Object) int { return cmp.Compare(a.Name, b.Name) }
	return slices.SortedFunc(maps.Values(d.remaining), byName), context.Cause(ctx)
}

type departures struct {
	mu        sync.Mutex
	remaining map[string]*kube.Object
	finish    context.CancelCauseFunc
}

// handler follows a watch that covers some of the names.
func (d *departures) handler(names []string) kube.Handler[*kube.Object] {
	return kube.Handler[*kube.Object]{
		Changed: func(object *kube.Object) { d.see(object.Name, object) },
		Deleted: func(object *kube.Object) { d.see(object.Name, nil) },
		Listed: func(objects []*kube.Object) {
			present := map[string]*kube.Object{}
			for _, object := range objects {
				present[object.Name] = object
			}
			for _, name := range names {
				d.see(name, present[name])
			}
		},
	}
}

// see records what now has a name: another object, or none, means that ours is gone.
func (d *departures) see(name string, object *kube.Object) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if ours := d.remaining[name]; ours != nil && object != nil && object.UID == ours.UID {
		d.remaining[name] = object
	} else {
		delete(d.remaining, name)
	}
	if len(d.remaining) == 0 {
		d.finish(nil)
	}
}
