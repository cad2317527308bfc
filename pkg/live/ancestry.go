package live

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/pkg/kube"
)

// ancestor is an owner of some object, directly or through others.
type ancestor struct {
	ref  metav1.OwnerReference
	meta metav1.ObjectMeta // only the namespace, until it is read
	gone bool
}

type family map[types.UID]*ancestor

// ancestry follows owner references upwards, but not past those for which stop is true.
func (r Reader) ancestry(ctx context.Context, owned []metav1.ObjectMeta, stop func(metav1.OwnerReference) bool) (family, error) {
	found := family{}
	for len(owned) > 0 {
		var unread []*ancestor
		for _, object := range owned {
			for _, ref := range object.OwnerReferences {
				if found[ref.UID] != nil {
					continue
				}
				found[ref.UID] = &ancestor{ref: ref, meta: metav1.ObjectMeta{Namespace: object.Namespace}}
				if !stop(ref) {
					unread = append(unread, found[ref.UID])
				}
			}
		}
		if err := each(ctx, unread, r.readAncestor); err != nil {
			return found, err
		}
		owned = nil
		for _, a := range unread {
			owned = append(owned, a.meta)
		}
	}
	return found, nil
}

func (r Reader) readAncestor(ctx context.Context, a *ancestor) error {
	resource, err := r.Client.ResolveExpected(ctx, schema.FromAPIVersionAndKind(a.ref.APIVersion, a.ref.Kind))
	var object *kube.Object
	if err == nil {
		object, err = r.Client.GetMetadata(ctx, resource.At(a.meta.Namespace, a.ref.Name))
	}
	switch {
	case errors.Is(err, kube.ErrUnknownKind) || apierrors.IsForbidden(err): // the line ends here
	case err != nil:
		return err
	case object == nil || object.UID != a.ref.UID:
		a.gone = true
	default:
		a.meta = object.ObjectMeta
	}
	return nil
}

// lineage returns an object and its ancestors, and whether the garbage collector is about to delete it.
func (f family) lineage(object metav1.ObjectMeta) (uids []types.UID, collected bool) {
	uids = []types.UID{object.UID}
	for next := slices.Clone(object.OwnerReferences); len(next) > 0; next = next[1:] {
		if owner := f[next[0].UID]; owner != nil && !slices.Contains(uids, next[0].UID) {
			// With a second owner, an object outlives the first.
			collected = collected || owner.gone && len(next) == 1
			uids, next = append(uids, next[0].UID), append(next, owner.meta.OwnerReferences...)
		}
	}
	return uids, collected
}
