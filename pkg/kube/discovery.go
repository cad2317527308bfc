package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rollwatch/rollwatch/internal/builtin"
)

// ErrUnknownKind says that the server does not serve a kind.
var ErrUnknownKind = errors.New("the cluster does not know this kind")

// CacheLag is how long the server's own caches, discovery among them, may trail a write.
const CacheLag = 2 * time.Second

// Resolve finds where a kind is served. It asks only about that kind's group,
// so an unrelated API that is down costs nothing.
func (c *Client) Resolve(ctx context.Context, gvk schema.GroupVersionKind) (Resource, error) {
	matches := func(r Resource) bool { return r.GroupKind() == gvk.GroupKind() && r.Version == gvk.Version }
	if i := slices.IndexFunc(stable, matches); i >= 0 {
		return stable[i], nil
	}
	fetch, _ := c.groups.LoadOrStore(gvk.GroupVersion(), sync.OnceValues(func() ([]Resource, error) {
		return c.discover(ctx, gvk.GroupVersion())
	}))
	served, err := fetch.(func() ([]Resource, error))()
	if i := slices.IndexFunc(served, matches); i >= 0 {
		return served[i], nil
	}
	// The answer may change during the run: a CRD can arrive.
	c.groups.Delete(gvk.GroupVersion())
	if err != nil {
		return Resource{}, fmt.Errorf("discover %s: %w", gvk.GroupVersion(), err)
	}
	return Resource{}, ErrUnknownKind
}

// ResolveAnyVersion is Resolve, but falls back to the group's other versions.
func (c *Client) ResolveAnyVersion(ctx context.Context, gvk schema.GroupVersionKind) (Resource, error) {
	resource, err := c.Resolve(ctx, gvk)
	if !errors.Is(err, ErrUnknownKind) || gvk.Group == "" {
		return resource, err
	}
	var group metav1.APIGroup
	if err := c.getDiscovery(ctx, groupPath(gvk.Group, ""), &group); err != nil {
		return Resource{}, err
	}
	for _, served := range group.Versions {
		resource, err = c.Resolve(ctx, gvk.GroupKind().WithVersion(served.Version))
		if !errors.Is(err, ErrUnknownKind) {
			break
		}
	}
	return resource, err
}

// ResolveExpected is ResolveAnyVersion for a kind that ought to be served. Its CRD
// may be moments old, so a miss is believed only once discovery has had time to catch up.
func (c *Client) ResolveExpected(ctx context.Context, gvk schema.GroupVersionKind) (Resource, error) {
	for attempt := 1; ; attempt++ {
		resource, err := c.ResolveAnyVersion(ctx, gvk)
		missed := errors.Is(err, ErrUnknownKind) || err == nil && resource.Version != gvk.Version
		if !missed || builtin.HasGroup(gvk.Group) || time.Since(c.firstMiss()) >= CacheLag {
			return resource, err
		}
		if err := Pause(ctx, Backoff(attempt)); err != nil {
			return Resource{}, err
		}
	}
}

func (c *Client) discover(ctx context.Context, gv schema.GroupVersion) ([]Resource, error) {
	var list metav1.APIResourceList
	if err := c.getDiscovery(ctx, groupPath(gv.Group, gv.Version), &list); err != nil {
		if outage := (OutageError{}); errors.As(err, &outage) && !builtin.HasGroup(gv.Group) {
			outage.Fault += fmt.Sprintf("; if only this API is down, `kubectl get apiservice %s.%s` says why", gv.Version, gv.Group)
			return nil, outage
		}
		return nil, err
	}
	var served []Resource
	for _, r := range list.APIResources {
		if strings.Contains(r.Name, "/") {
			continue
		}
		served = append(served, Resource{
			Group: gv.Group, Version: gv.Version, Kind: r.Kind, Plural: r.Name, Namespaced: r.Namespaced,
			HasStatus: !builtin.HasGroup(gv.Group) && slices.ContainsFunc(list.APIResources, func(sub metav1.APIResource) bool {
				return sub.Name == r.Name+"/status"
			}),
		})
	}
	return served, nil
}

// getDiscovery leaves into empty if the server has no such document.
func (c *Client) getDiscovery(ctx context.Context, path string, into any) error {
	data, err := c.do(ctx, request{method: http.MethodGet, path: path})
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
