package plan

import (
	"slices"
	"strings"

	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/kube"
)

// withoutAssigned returns the live object and its dry run without what the
// cluster picks anew for each creation, which would only be noise in a comparison.
func (s *Step) withoutAssigned(live, preview tree.Map, creates bool) (tree.Map, tree.Map) {
	switch {
	case s.Resource == kube.Pods && live == nil:
		return nil, withoutTokenAndNode(preview)
	case s.Resource == kube.Pods:
		return withoutTokenAndNode(live), withoutTokenAndNode(preview)
	case s.Resource == kube.Services && creates && isEmpty(tree.At(s.Body(), "spec", "clusterIP")):
		return live, tree.Without(tree.Without(preview, "spec", "clusterIP"), "spec", "clusterIPs") // a dry run makes one up
	}
	return live, preview
}

func withoutTokenAndNode(pod tree.Map) tree.Map {
	dropToken := func(holder tree.Map, field string) tree.Map {
		items, _ := holder[field].([]any)
		items = slices.DeleteFunc(slices.Clone(items), func(item any) bool {
			named, _ := item.(tree.Map)
			return strings.HasPrefix(tree.TextAt(named, "name"), "kube-api-access-")
		})
		if len(items) == 0 {
			return tree.Without(holder, field)
		}
		return tree.With(holder, items, field)
	}
	spec := dropToken(tree.Without(tree.MapAt(pod, "spec"), "nodeName"), "volumes")
	for _, field := range []string{"containers", "initContainers"} {
		var containers []any
		for _, container := range tree.MapsAt(spec, field) {
			containers = append(containers, dropToken(container, "volumeMounts"))
		}
		if containers != nil {
			spec = tree.With(spec, containers, field)
		}
	}
	return tree.With(pod, spec, "spec")
}
