package plan

import (
	"slices"
	"strings"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/kube"
)

// templateField returns the path of a field in the spec of a workload's pod template, or nil if it has none.
func (i Item) templateField(name string) []string {
	template, _ := builtin.PodTemplatePath(i.Resource.GroupKind())
	if len(template) == 0 {
		return nil
	}
	return append(template, "spec", name)
}

// adjust edits a body where applying it as written would not do what it says.
func adjust(step *Step) {
	pinServiceAccount(step)
	// Charts write "rollingUpdate: null" to remove the block, but in an apply that claims it.
	if block := step.unusedRollingUpdate(); block != nil {
		step.setBody(tree.Without(step.Body(), block...))
	}
	// The customary "rules: []" would revoke the aggregated rights until the controller restores them.
	if step.Resource.Is(builtin.ClusterRole) && tree.At(step.Body(), "aggregationRule") != nil {
		step.setBody(tree.Without(step.Body(), "rules"))
	}
}

// pinServiceAccount also sends serviceAccountName's deprecated twin. Left to the
// server, the twin would bring the account back after a manifest has dropped it.
func pinServiceAccount(step *Step) {
	if account := tree.TextAt(step.Body(), step.templateField("serviceAccountName")...); account != "" {
		step.setBody(tree.With(step.Body(), account, step.templateField("serviceAccount")...))
	}
}

// keepAddedTolerations repeats the tolerations that admission gave a Pod. The
// list is applied whole, and the server lets none be taken away.
func keepAddedTolerations(step *Step) {
	ours, listed := tree.At(step.Body(), "spec", "tolerations").([]any)
	if step.Resource != kube.Pods || step.Live == nil || !listed {
		return
	}
	all := slices.Clone(ours)
	for _, added := range tree.MapsAt(step.Live.Fields(), "spec", "tolerations") {
		key := tree.TextAt(added, "key")
		sameKey := func(own tree.Map) bool { return tree.TextAt(own, "key") == key }
		if strings.HasPrefix(key, "node.kubernetes.io/") && !slices.ContainsFunc(tree.MapsAt(step.Body(), "spec", "tolerations"), sameKey) {
			all = append(all, added)
		}
	}
	step.setBody(tree.With(step.Body(), all, "spec", "tolerations"))
}
