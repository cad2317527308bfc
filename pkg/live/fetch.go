package live

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/release"
)

// fewOf returns how many objects of a kind are cheaper to ask for by name than to list.
// A server scans the namespace for a list, and others may keep thousands of Secrets or pods there.
func fewOf(resource kube.Resource) int {
	if resource.Is(builtin.Secret, builtin.Pod) {
		return 16
	}
	return 4
}

// fetcher reads a set of objects with few requests, and without reading much of anyone else's.
type fetcher struct {
	client *kube.Client
	owner  release.Release

	mu    sync.Mutex
	found map[kube.Ref]*kube.Object
	// version is a resourceVersion that every read is at least as new as; 0 if unknown.
	version uint64
}

func (r Reader) fetch(ctx context.Context, refs []kube.Ref, owner release.Release) (*fetcher, error) {
	f := &fetcher{client: r.Client, owner: owner, found: make(map[kube.Ref]*kube.Object, len(refs)), version: math.MaxUint64}
	collections := map[kube.Ref][]kube.Ref{}
	for _, ref := range refs {
		collection := ref.Collection()
		collections[collection] = append(collections[collection], ref)
	}
	return f, each(ctx, slices.Collect(maps.Keys(collections)), func(ctx context.Context, collection kube.Ref) error {
		return f.collection(ctx, collection, collections[collection])
	})
}

func (f *fetcher) collection(ctx context.Context, collection kube.Ref, wanted []kube.Ref) error {
	err := f.byList(ctx, collection, wanted)
	if !apierrors.IsForbidden(err) {
		return err
	}
	f.keep(collection, nil, "")
	return each(ctx, wanted, func(ctx context.Context, ref kube.Ref) error {
		object, err := f.client.Get(ctx, ref)
		if object != nil {
			f.keep(collection, []*kube.Object{object}, "")
		}
		return err
	})
}

func (f *fetcher) byList(ctx context.Context, collection kube.Ref, wanted []kube.Ref) error {
	few := fewOf(collection.Resource)
	if len(wanted) > few && f.owner.Named() {
		if err := f.list(ctx, collection, kube.Selector{Labels: f.owner.Labels().String()}); err != nil {
			return err
		}
		wanted = f.missing(wanted)
	}
	if len(wanted) > few {
		// The page is in proportion to the deploy, however crowded the namespace is.
		objects, complete, err := f.client.FirstPage(ctx, collection, 2*len(wanted)+10)
		if err != nil {
			return err
		}
		f.add(collection, objects)
		if complete {
			return nil
		}
		wanted = f.missing(wanted)
	}
	return each(ctx, wanted, func(ctx context.Context, ref kube.Ref) error { return f.list(ctx, collection, kube.Named(ref.Name)) })
}

func (f *fetcher) list(ctx context.Context, collection kube.Ref, selector kube.Selector) error {
	objects, version, err := kube.ListAt(ctx, f.client, kube.JSON, collection, selector)
	f.keep(collection, objects, version)
	return err
}

func (f *fetcher) keep(collection kube.Ref, objects []*kube.Object, version string) {
	f.add(collection, objects)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.version = min(f.version, kube.VersionNumber(version))
}

func (f *fetcher) add(collection kube.Ref, objects []*kube.Object) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, object := range objects {
		f.found[collection.Resource.At(collection.Namespace, object.Name)] = object
	}
}

func (f *fetcher) missing(wanted []kube.Ref) []kube.Ref {
	f.mu.Lock()
	defer f.mu.Unlock()
	var missing []kube.Ref
	for _, ref := range wanted {
		if f.found[ref] == nil {
			missing = append(missing, ref)
		}
	}
	return missing
}

// each works on all values concurrently, and stops at the first error.
func each[T any](ctx context.Context, values []T, work func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(kube.Concurrency)
	for _, value := range values {
		group.Go(func() error { return work(ctx, value) })
	}
	return group.Wait()
}
