package live

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/release"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// World reads everything that a plan is made from, in one round trip for most deploys.
func (r Reader) World(ctx context.Context, items []plan.Item, owner release.Release, home string) (plan.World, error) {
	world := plan.World{Items: slices.Clone(items), Release: owner}
	var version uint64
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		version, err = r.fill(groupCtx, world.Items, owner)
		return err
	})
	group.Go(func() (err error) {
		world.Stored, err = r.Record(groupCtx, owner)
		return err
	})
	group.Go(func() (err error) {
		world.Autoscalers, err = r.autoscalers(groupCtx, items)
		return err
	})
	group.Go(func() error { return r.checkNamespaces(groupCtx, items, owner, home) })
	err := group.Wait()
	if err == nil && version < kube.VersionNumber(world.Stored.Version()) {
		// Another deploy may have ended between the reads, and the lock vouches only for what followed the record.
		_, err = r.fill(ctx, world.Items, owner)
	}
	if err == nil && owner.Named() {
		world.Rivals, err = r.rivals(ctx, world.Items, owner)
	}
	return world, err
}

// Fill reads the live object of each item.
func (r Reader) Fill(ctx context.Context, items []plan.Item) error {
	_, err := r.fill(ctx, items, release.Release{})
	return err
}

func (r Reader) fill(ctx context.Context, items []plan.Item, owner release.Release) (version uint64, err error) {
	place := func(item plan.Item) kube.Ref {
		if item.NewKind {
			return item.ServedAs.At(item.GetNamespace(), item.GetName())
		}
		return item.Ref()
	}
	var refs []kube.Ref
	for _, item := range items {
		if ref := place(item); ref.Resource.Plural != "" {
			refs = append(refs, ref)
		}
	}
	fetched, err := r.fetch(ctx, refs, owner)
	for i, item := range items {
		items[i].Live = fetched.found[place(item)]
	}
	return fetched.version, err
}

// Record reads a release's record.
func (r Reader) Record(ctx context.Context, owner release.Release) (release.Stored, error) {
	if !owner.Named() {
		return release.Stored{}, nil
	}
	object, err := r.Client.Get(ctx, owner.Ref())
	if err != nil {
		return release.Stored{}, err
	}
	return release.Open(object)
}

// autoscalers lists those that could target an item whose manifest gives a count.
func (r Reader) autoscalers(ctx context.Context, items []plan.Item) ([]*kube.Object, error) {
	namespaces := map[string]bool{}
	for _, item := range items {
		if tree.At(item.Body(), "spec", "replicas") != nil && item.Resource.Namespaced {
			namespaces[item.GetNamespace()] = true
		}
	}
	var all []*kube.Object
	var mu sync.Mutex
	err := each(ctx, slices.Collect(maps.Keys(namespaces)), func(ctx context.Context, namespace string) error {
		found, err := kube.List(ctx, r.Client, kube.JSON, kube.Autoscalers.In(namespace), kube.Selector{})
		if apierrors.IsForbidden(err) {
			r.Emit(report.Notice{Level: report.Info, Message: "This account cannot list horizontalpodautoscalers in " + namespace +
				", so only those of this deploy keep a live replica count."})
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		all = append(all, found...)
		return err
	})
	return all, err
}

// checkNamespaces turns what would be an error for every object into one for each namespace.
func (r Reader) checkNamespaces(ctx context.Context, items []plan.Item, owner release.Release, home string) error {
	firstUse := map[string]manifest.Source{}
	if owner.Named() {
		firstUse[owner.Namespace] = manifest.Source{}
	}
	for _, item := range slices.Backward(items) {
		firstUse[item.GetNamespace()] = item.Source
	}
	delete(firstUse, "")
	for _, item := range items {
		if item.Resource == kube.Namespaces {
			delete(firstUse, item.GetName())
		}
	}
	names := slices.Sorted(maps.Keys(firstUse))
	states := make(map[string]string, len(names))
	var mu sync.Mutex
	err := each(ctx, names, func(ctx context.Context, name string) error {
		namespace, err := r.Client.Get(ctx, kube.Namespaces.At("", name))
		mu.Lock()
		defer mu.Unlock()
		switch {
		case apierrors.IsForbidden(err): // the dry run will tell
		case err != nil:
			return err
		case namespace == nil:
			states[name] = "does not exist; create it, or add it to the manifests"
		case namespace.DeletionTimestamp != nil:
			states[name] = "is being deleted"
		case name == home:
			r.Emit(report.NamespaceRead{Labels: namespace.Labels})
		}
		return nil
	})
	if err != nil {
		return err
	}
	var problems manifest.Problems
	for _, name := range slices.Sorted(maps.Keys(states)) {
		problems = append(problems, manifest.Problem{Source: firstUse[name], Message: fmt.Sprintf("namespace %q %s", name, states[name])})
	}
	return problems.Err()
}
