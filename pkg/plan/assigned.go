package plan

import (
	"slices"
	"strings"

	"github.com/rollwatch/rollwatch/pkg/kube"
)

// withoutAssigned returns the live object and its dry run without what the
// cluster picks anew for each creation, which would only be noise in a comparison.
func (s *Step) withoutAssigned(live, preview tree, creates bool) (tree, tree) {
	switch {
	case s.Resource == kube.Pods && live == nil:
		return nil, withoutTokenAndNode(preview)
	case s.Resource == kube.Pods:
		return withoutTokenAndNode(live), withoutTokenAndNode(preview)
	case s.Resource == kube.Services && creates && isEmpty(at(s.Body(), "spec", "clusterIP")):
		return live, without(without(preview, "spec", "clusterIP"), "spec", "clusterIPs") // a dry run makes one up
	}
	return live, preview
}

func withoutTokenAndNode(pod tree) tree {
	dropToken := func(holder tree, field string) tree {
		items, _ := holder[field].([]any)
		items = slices.DeleteFunc(slices.Clone(items), func(item any) bool {
			named, _ := item.(tree)
			return strings.HasPrefix(textAt(named, "name"), "kube-api-access-")
		})
		if len(items) == 0 {
			return without(holder, field)
		}
		return with(holder, items, field)
	}
	spec := dropToken(without(treeAt(pod, "spec"), "nodeName"), "volumes")
	for _, field := range []string{"containers", "initContainers"} {
		var containers []any
		for _, container := range treesAt(spec, field) {
			containers = append(containers, dropToken(container, "volumeMounts"))
		}
		if containers != nil {
			spec = with(spec, containers, field)
		}
	}
	return with(pod, spec, "spec")
}
