package resources

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// nodeSurvey sorts the nodes that hold a DaemonSet's pods.
type nodeSurvey struct {
	want int   // nodes that must have an available, updated pod
	done int   // nodes that have one
	pods []Pod // on the nodes that count
	// holding nodes are waited for even if the controller no longer counts them,
	// as happens when a bad pod takes its node down.
	holding []string
	unready []string
	unread  bool // the nodes are needed, and have not been read yet

	dead, left, late []string // not waited for
}

func (c *check) surveyNodes(set *appsv1.DaemonSet, isUpdated func(Pod) bool) nodeSurvey {
	byNode := map[string][]Pod{}
	for _, pod := range c.Pods {
		byNode[nodeOf(pod.Pod)] = append(byNode[nodeOf(pod.Pod)], pod)
	}
	var s nodeSurvey
	for _, name := range slices.Sorted(maps.Keys(byNode)) {
		pods := byNode[name]
		updated, outdated := split(c.staying(pods), isUpdated)
		if len(outdated) == 0 && c.countAvailable(updated, set.Spec.MinReadySeconds) > 0 {
			s.done++
			s.pods = append(s.pods, pods...)
			continue
		}
		c.needs.Nodes = true
		node, exists := c.Nodes.ByName[name]
		switch {
		case c.Nodes.Unreadable:
		case c.Nodes.ByName == nil:
			s.unread, s.holding = true, append(s.holding, name)
		case !exists && slices.ContainsFunc(pods, func(pod Pod) bool { return pod.Spec.NodeName != "" }):
			s.left = append(s.left, name)
			continue
		case node.Dead && !node.DeadSince.After(c.TrackedAt):
			s.dead = append(s.dead, name)
			continue
		case node.Joined.After(c.TrackedAt):
			s.late = append(s.late, name)
			continue
		case exists && !node.Ready:
			s.unready, s.holding = append(s.unready, name), append(s.holding, name)
		case len(updated) > 0:
			s.holding = append(s.holding, name)
		}
		s.pods = append(s.pods, pods...)
	}
	// A dead node whose taints the pods do not tolerate has already left the
	// desired number, and is counted as misscheduled instead.
	excused := max(len(s.dead)+len(s.late)-int(set.Status.NumberMisscheduled), 0)
	s.want = max(int(set.Status.DesiredNumberScheduled)-excused, 0)
	return s
}

func (s nodeSurvey) excuses() string {
	var parts []string
	add := func(nodes []string, why string) {
		if len(nodes) > 0 {
			parts = append(parts, some(nodes)+" ("+why+")")
		}
	}
	add(s.dead, "dead before this run")
	add(s.left, "left the cluster")
	add(s.late, "joined during this run")
	return strings.Join(parts, " and ")
}

// nodeOf returns the node that a DaemonSet's pod is meant for, even if it is not scheduled.
func nodeOf(pod *corev1.Pod) string {
	if pod.Spec.NodeName != "" {
		return pod.Spec.NodeName
	}
	required := orZero(orZero(orZero(pod.Spec.Affinity).NodeAffinity).RequiredDuringSchedulingIgnoredDuringExecution)
	for _, term := range required.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if field.Key == metav1.ObjectNameField && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}
