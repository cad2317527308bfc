package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
)

var shortNames = map[string]Resource{"deploy": Deployments, "sts": StatefulSets, "ds": DaemonSets, "po": Pods, "svc": Services}

// Lookup finds a kind as people type it: Deployment, deployments, deploy or widgets.example.com.
func (c *Client) Lookup(ctx context.Context, typed string) (Resource, error) {
	name, group, qualified := strings.Cut(strings.ToLower(typed), ".")
	for _, r := range stable {
		if (name == strings.ToLower(r.Kind) || name == r.Plural || shortNames[name] == r) && (!qualified || group == r.Group) {
			return r, nil
		}
	}
	lists, err := c.preferredResources(ctx)
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) { // a group that is down matters only if no other has the kind
		return Resource{}, err
	}
	var found []schema.GroupVersionKind
	for _, list := range lists {
		for _, r := range list.APIResources {
			gvk := schema.FromAPIVersionAndKind(list.GroupVersion, r.Kind)
			named := name == strings.ToLower(r.Kind) || name == r.Name || slices.Contains(r.ShortNames, name)
			if named && (!qualified || group == gvk.Group) {
				found = append(found, gvk)
			}
		}
	}
	switch len(found) {
	case 0:
		if err != nil {
			return Resource{}, fmt.Errorf("no API that answers has this kind: %w", err)
		}
		return Resource{}, ErrUnknownKind
	case 1:
		return c.Resolve(ctx, found[0])
	}
	return Resource{}, fmt.Errorf("several API groups have this kind; write %s.%s or %s.%s", name, found[0].Group, name, found[1].Group)
}

func (c *Client) preferredResources(ctx context.Context) ([]*metav1.APIResourceList, error) {
	client, err := discovery.NewDiscoveryClientForConfigAndClient(c.config, c.http)
	if err != nil {
		return nil, err
	}
	// This request fails quickly for a wrong address, and makes later faults count as outages.
	if err := c.getDiscovery(ctx, "/api", &metav1.APIVersions{}); err != nil {
		return nil, err
	}
	retries := c.retries(request{method: "GET", path: "/apis"})
	for {
		lists, err := client.ServerPreferredResourcesWithContext(ctx)
		if err == nil || discovery.IsGroupDiscoveryFailedError(err) {
			return lists, err
		}
		if err := retries.wait(ctx, err); err != nil {
			return nil, err
		}
	}
}
