package resources

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

func checkDaemonSet(c *check, set *appsv1.DaemonSet) Verdict {
	switch {
	case set.Status.ObservedGeneration < set.Generation:
		return unobserved()
	case !c.Listed:
		return unlisted()
	}
	hash := currentHash(set, c.Revisions)
	if hash == "" {
		return waiting("its new revision does not exist yet")
	}
	// After a rollback only the hash matches, and after a cluster upgrade only the generation may.
	generation := set.Annotations[appsv1.DeprecatedTemplateGeneration]
	isUpdated := func(pod Pod) bool {
		return pod.Labels[appsv1.DefaultDaemonSetUniqueLabelKey] == hash || generation != "" && pod.Labels["pod-template-generation"] == generation
	}
	nodes := c.surveyNodes(set, isUpdated)
	v := c.daemonSetRollout(set, nodes, isUpdated)
	v.Work.Revision = hash
	if v.State == Succeeded && nodes.want == 0 {
		c.warn("no node runs it; check its nodeSelector, affinity and tolerations")
	}
	if excused := nodes.excuses(); excused != "" {
		c.warn("not waiting for %s", excused)
		if v.State == Succeeded && v.Message == "" {
			v.Message = "without " + excused
		}
	}
	return v
}

func (c *check) daemonSetRollout(set *appsv1.DaemonSet, nodes nodeSurvey, isUpdated func(Pod) bool) Verdict {
	updated, outdated := split(nodes.pods, isUpdated)
	w := onDelete{updated: c.staying(updated), outdated: c.staying(outdated), want: nodes.want, minReady: set.Spec.MinReadySeconds}
	existing := len(w.updated) + len(w.outdated)
	w.inTurn = func(Pod) bool { return existing >= w.want }
	manual := set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
	asItIs := manual && c.Manifest.Settings.Rollout.Mode != manifest.RolloutFull
	available := c.countAvailable(w.updated, w.minReady)

	v := newPodsAvailable(available, max(w.want, len(w.updated)))
	if asItIs {
		var passes bool
		if v, passes = c.passesAsItIs(w); passes {
			return v
		}
	} else if nodes.done >= w.want && len(nodes.holding) == 0 &&
		int(set.Status.UpdatedNumberScheduled) >= w.want && int(set.Status.NumberAvailable) >= w.want {
		return succeeded("")
	}
	v.Work.Size, v.Work.Left = w.want, stepsLeft(w.updated, w.want, available)+len(w.outdated)
	if nodes.unread {
		return v // any of these pods may be on a node that does not count
	}
	if len(nodes.unready) > 0 {
		v.Message += "; nodes that are not ready: " + some(nodes.unready)
	}
	if limit := maxUnavailable(set); !manual && limit > 0 && len(nodes.dead) >= limit && len(w.outdated) > 0 {
		v.Message += fmt.Sprintf("; maxUnavailable (%d) is used up by dead nodes: %s", limit, some(nodes.dead))
		v.Hint = "Remove or repair the dead nodes, or raise maxUnavailable."
	}
	surging := !manual && maxUnavailable(set) == 0 && len(w.updated) == 0
	v = c.judge(v, rollout{pods: updated, minReady: w.minReady, creator: set.UID, short: existing < w.want || surging, oldServing: anyReady(w.outdated)})
	switch {
	case asItIs:
		return c.nameUnready(v, w.outdated)
	case manual:
		return c.replacePods(v, w)
	}
	return v
}

func maxUnavailable(set *appsv1.DaemonSet) int {
	limit := valueOr(orZero(set.Spec.UpdateStrategy.RollingUpdate).MaxUnavailable, intstr.FromInt32(1))
	n, _ := intstr.GetScaledValueFromIntOrPercent(&limit, int(set.Status.DesiredNumberScheduled), true) // the server has validated it
	return n
}

// currentHash goes by the template, since the newest revision seen so far may be the previous one.
func currentHash(set *appsv1.DaemonSet, revisions []*appsv1.ControllerRevision) string {
	newestFirst := func(a, b *appsv1.ControllerRevision) int { return cmp.Compare(b.Revision, a.Revision) }
	for _, revision := range slices.SortedFunc(slices.Values(revisions), newestFirst) {
		var recorded appsv1.DaemonSet
		if json.Unmarshal(revision.Data.Raw, &recorded) == nil && sameTemplate(recorded.Spec.Template, set.Spec.Template) {
			return revision.Labels[appsv1.DefaultDaemonSetUniqueLabelKey]
		}
	}
	return ""
}
