package live

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/release"
)

// rivals finds the items that another release still owns. Marks outlive a
// release, so each claim is checked; one that cannot be checked stands.
func (r Reader) rivals(ctx context.Context, items []plan.Item, ours release.Release) (map[manifest.ID]string, error) {
	claims, helmClaims := map[release.Release][]manifest.ID{}, map[release.Release][]manifest.ID{}
	for _, item := range items {
		if item.Live == nil || release.Of(item.Live) == ours {
			continue
		}
		if other := release.Of(item.Live); other.Named() {
			claims[other] = append(claims[other], item.ID())
		}
		if other := release.HelmOf(item.Live); other.Named() {
			helmClaims[other] = append(helmClaims[other], item.ID())
		}
	}
	rivals := map[manifest.ID]string{}
	for other, ids := range claims {
		object, err := r.Client.Get(ctx, other.Ref())
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
		stored, unreadable := release.Open(object)
		for _, id := range ids {
			if _, recorded := stored.Entries[id]; recorded || err != nil || unreadable != nil {
				rivals[id] = other.String()
			}
		}
	}
	for other, ids := range helmClaims {
		alive, err := r.helmReleaseAlive(ctx, other)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			if alive {
				rivals[id] = fmt.Sprint("Helm ", other)
			}
		}
	}
	return rivals, nil
}

func (r Reader) helmReleaseAlive(ctx context.Context, helm release.Release) (bool, error) {
	selector := kube.Selector{Labels: labels.Set{"owner": "helm", "name": helm.Name}.String() + ",status notin (uninstalled,superseded)"}
	for _, storage := range []kube.Resource{kube.Secrets, kube.ConfigMaps} {
		revisions, err := kube.List(ctx, r.Client, kube.Metadata, storage.In(helm.Namespace), selector)
		if len(revisions) > 0 || apierrors.IsForbidden(err) {
			return true, nil
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}
