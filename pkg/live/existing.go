package live

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/release"
)

// Refs finds the objects that KIND/NAME arguments point to.
func (r Reader) Refs(ctx context.Context, names []string, namespace string) ([]kube.Ref, error) {
	kinds := map[string]kube.Resource{}
	var refs []kube.Ref
	for _, typed := range names {
		kind, name, _ := strings.Cut(typed, "/")
		if kind == "" || name == "" {
			return nil, fmt.Errorf("%q is not of the form KIND/NAME", typed)
		}
		if _, known := kinds[kind]; !known {
			resource, err := r.Client.Lookup(ctx, kind)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", typed, err)
			}
			kinds[kind] = resource
		}
		refs = append(refs, kinds[kind].At(namespace, name))
	}
	return refs, nil
}

// Existing returns an item for each live object, once. A missing one is an error.
func (r Reader) Existing(ctx context.Context, refs []kube.Ref) ([]plan.Item, error) {
	fetched, err := r.fetch(ctx, refs, release.Release{})
	if err != nil {
		return nil, err
	}
	var items []plan.Item
	var problems manifest.Problems
	kinds, seen := map[kube.Resource]kind{}, map[kube.Ref]bool{}
	for _, ref := range refs {
		if seen[ref] {
			continue
		}
		seen[ref] = true
		if fetched.found[ref] == nil {
			id := ref.ID()
			problems = append(problems, manifest.Problem{ID: id, Message: "it does not exist" + inNamespace(ref.Namespace)})
			continue
		}
		k, known := kinds[ref.Resource]
		if !known {
			if k, err = r.servedKind(ctx, ref.Resource); err != nil {
				return nil, err
			}
			kinds[ref.Resource] = k
		}
		item, mistakes := plan.Existing(ref.Resource, fetched.found[ref])
		for _, mistake := range slices.DeleteFunc(append(mistakes, k.problem), func(m string) bool { return m == "" }) {
			problems = append(problems, item.Problem(mistake))
		}
		items = append(items, k.describe(item))
	}
	return items, problems.Err()
}

func inNamespace(namespace string) string {
	if namespace == "" {
		return ""
	}
	return fmt.Sprintf(" in namespace %q", namespace)
}

// Annotated finds the workloads that carry an annotation, whatever its value.
func (r Reader) Annotated(ctx context.Context, namespace, annotation string, selector kube.Selector) ([]kube.Ref, error) {
	kinds := []kube.Resource{kube.Deployments, kube.StatefulSets, kube.DaemonSets}
	found := make([][]kube.Ref, len(kinds))
	err := each(ctx, kinds, func(ctx context.Context, resource kube.Resource) error {
		i := slices.Index(kinds, resource)
		return kube.Each(ctx, r.Client, kube.Metadata, resource.In(namespace), selector, func(object *kube.Object) {
			if _, marked := object.Annotations[annotation]; marked {
				found[i] = append(found[i], resource.At(namespace, object.Name))
			}
		})
	})
	return slices.Concat(found...), err
}
