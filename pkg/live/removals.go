package live

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/release"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

// An API that serves only leftovers is not worth holding a deploy up for.
const leftoverAPILimit = 5 * time.Second

// Removals reads the live objects of some record entries.
func (r Reader) Removals(ctx context.Context, entries []release.Entry, owner release.Release) ([]plan.Removal, error) {
	type answer struct {
		resource kube.Resource
		err      error
	}
	kinds := map[schema.GroupVersionKind]*answer{}
	for _, entry := range entries {
		kinds[entry.GroupKind().WithVersion(entry.Version)] = &answer{}
	}
	err := each(ctx, slices.Collect(maps.Keys(kinds)), func(ctx context.Context, gvk schema.GroupVersionKind) error {
		limited, cancel := context.WithTimeout(ctx, leftoverAPILimit)
		defer cancel()
		kinds[gvk].resource, kinds[gvk].err = r.Client.ResolveExpected(limited, gvk)
		return context.Cause(ctx)
	})
	if err != nil {
		return nil, err
	}
	removals := make([]plan.Removal, len(entries))
	collections := map[kube.Ref][]*plan.Removal{}
	for i, entry := range entries {
		kind := kinds[entry.GroupKind().WithVersion(entry.Version)]
		removals[i] = plan.Removal{Entry: entry, Resource: kind.resource}
		switch {
		case errors.Is(kind.err, kube.ErrUnknownKind): // its objects went with it
			removals[i].Fate = plan.Forget
		case kind.err != nil:
			removals[i].Fate, removals[i].Reason, removals[i].Unreachable = plan.Hold, "its API does not answer", true
		default:
			collection := kind.resource.In(entry.Namespace)
			collections[collection] = append(collections[collection], &removals[i])
		}
	}
	err = each(ctx, slices.Collect(maps.Values(collections)), func(ctx context.Context, members []*plan.Removal) error {
		return r.fillRemovals(ctx, members, owner)
	})
	if err != nil {
		return nil, err
	}
	stranded, err := r.strandedPods(ctx, removals)
	return append(removals, stranded...), err
}

// fillRemovals reads the removals of one collection. What cannot be read stays recorded.
func (r Reader) fillRemovals(ctx context.Context, removals []*plan.Removal, owner release.Release) error {
	refs := make([]kube.Ref, len(removals))
	for i, removal := range removals {
		refs[i] = removal.Ref()
	}
	fetched, err := r.fetch(ctx, refs, owner)
	for _, removal := range removals {
		switch {
		case apierrors.IsForbidden(err):
			removal.Fate, removal.Reason, removal.Denied = plan.Hold, "this account cannot read it", err
		case kube.WebhookUnreachable(err):
			removal.Fate, removal.Reason, removal.Unreachable = plan.Hold, "its conversion webhook does not answer", true
		case err != nil:
			return err
		default:
			removal.Live = fetched.found[removal.Ref()]
		}
	}
	return nil
}

// strandedPods finds the pods that an interrupted recreation of a StatefulSet left without an owner.
func (r Reader) strandedPods(ctx context.Context, removals []plan.Removal) ([]plan.Removal, error) {
	var stranded []plan.Removal
	for _, set := range removals {
		if set.Pods == "" || set.Fate != plan.Remove || set.Live != nil && !set.UnderWay() {
			continue
		}
		pods, err := kube.List(ctx, r.Client, kube.JSON, kube.Pods.In(set.Namespace), kube.Selector{Labels: set.Pods})
		if err != nil {
			return nil, err
		}
		for _, pod := range pods {
			unowned := len(pod.OwnerReferences) == 0 || set.Live != nil && metav1.IsControlledBy(pod, set.Live)
			if unowned && pod.GenerateName == set.Name+"-" && pod.Labels[appsv1.StatefulSetPodNameLabel] == pod.Name {
				id := manifest.IDOf(builtin.Pod, pod.Namespace, pod.Name)
				stranded = append(stranded, plan.Removal{
					Entry: release.Entry{ID: id, UID: pod.UID, Depth: set.Depth}, Resource: kube.Pods, Live: pod,
					Stranded: true, Reason: "an interrupted recreation of " + set.String() + " left it behind",
				})
			}
		}
	}
	return stranded, nil
}

// ClaimOwners adds to the surroundings whatever owns a claim that a removal could take along.
func (r Reader) ClaimOwners(ctx context.Context, around *plan.Surroundings, removals []plan.Removal) error {
	namespaces := map[string]bool{}
	for _, removal := range removals {
		if removal.Live != nil {
			namespaces[removal.Namespace] = true // a cluster-scoped object can own claims anywhere
		}
	}
	around.ClaimOwners = map[types.UID]bool{}
	for namespace := range namespaces {
		claims, err := kube.List(ctx, r.Client, kube.Metadata, kube.Claims.In(namespace), kube.Selector{})
		if apierrors.IsForbidden(err) {
			around.ClaimsHidden = true
		} else if err != nil {
			return err
		}
		owned := make([]metav1.ObjectMeta, len(claims))
		for i, claim := range claims {
			owned[i] = claim.ObjectMeta
		}
		// A pod's own claim is scratch space, which says nothing about the pod's controller.
		family, err := r.ancestry(ctx, owned, func(owner metav1.OwnerReference) bool { return owner.Kind == kube.Pods.Kind })
		if err != nil {
			return err
		}
		for uid := range family {
			around.ClaimOwners[uid] = true
		}
	}
	return nil
}

// Users adds to the surroundings the pods, anyone's, that refer to a removal.
func (r Reader) Users(ctx context.Context, around *plan.Surroundings, removals []plan.Removal) error {
	usable, namespaces := map[manifest.ID]bool{}, map[string]bool{}
	for _, removal := range removals {
		if removal.Fate == plan.Remove && plan.UsedByPods(removal.Resource) {
			usable[removal.ID], namespaces[removal.Namespace] = true, true
		}
	}
	unfinished := kube.Selector{Fields: "status.phase!=Succeeded,status.phase!=Failed"}
	var pods []metav1.ObjectMeta
	uses := map[types.UID][]manifest.ID{}
	for namespace := range namespaces {
		err := kube.Each(ctx, r.Client, kube.PodCodec, kube.Pods.In(namespace), unfinished, func(pod *corev1.Pod) {
			used := slices.DeleteFunc(resources.Uses(pod.Namespace, &pod.Spec), func(id manifest.ID) bool { return !usable[id] })
			if len(used) > 0 && pod.DeletionTimestamp == nil {
				pods, uses[pod.UID] = append(pods, pod.ObjectMeta), used
			}
		})
		if apierrors.IsForbidden(err) {
			around.PodsHidden = true
		} else if err != nil {
			return err
		}
	}
	going := around.Going(removals)
	family, err := r.ancestry(ctx, pods, func(owner metav1.OwnerReference) bool { return going[owner.UID] })
	for _, pod := range pods {
		if lineage, collected := family.lineage(pod); !collected {
			around.Users = append(around.Users, plan.PodUse{Pod: pod.Name, Lineage: lineage, Uses: uses[pod.UID]})
		}
	}
	return err
}
