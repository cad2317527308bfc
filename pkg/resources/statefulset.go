package resources

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

func checkStatefulSet(c *check, set *appsv1.StatefulSet) Verdict {
	switch {
	case set.Status.ObservedGeneration < set.Generation || set.Status.UpdateRevision == "":
		return unobserved()
	case !c.Listed:
		return unlisted()
	}
	want, first := int(valueOr(set.Spec.Replicas, 1)), int(orZero(set.Spec.Ordinals).Start)
	members, surplus := split(c.Pods, func(pod Pod) bool { return ordinal(pod) >= first && ordinal(pod) < first+want })
	slices.SortFunc(members, func(a, b Pod) int { return cmp.Compare(ordinal(a), ordinal(b)) })
	updated, outdated := split(members, func(pod Pod) bool {
		return pod.Labels[appsv1.StatefulSetRevisionLabel] == set.Status.UpdateRevision
	})
	staying := c.staying(members)
	w := onDelete{updated: c.staying(updated), outdated: c.staying(outdated), want: want, minReady: set.Spec.MinReadySeconds}
	w.inTurn = func(pod Pod) bool {
		return slices.IndexFunc(staying, func(other Pod) bool { return other.UID == pod.UID }) == ordinal(pod)-first
	}
	r := rollout{pods: updated, minReady: w.minReady, creator: set.UID, short: len(staying) < want, oldServing: anyReady(w.outdated)}
	manual := set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType

	partition := int(orZero(orZero(set.Spec.UpdateStrategy.RollingUpdate).Partition))
	held, due := split(w.outdated, func(pod Pod) bool { return ordinal(pod) < first+partition })
	available := c.countAvailable(w.updated, w.minReady)
	work := Work{Revision: set.Status.UpdateRevision, Size: want, Left: stepsLeft(w.updated, want, available) + len(due) + len(surplus)}

	if manual && c.Manifest.Settings.Rollout.Mode != manifest.RolloutFull {
		v, passes := c.passesAsItIs(w)
		if passes {
			return v
		}
		v.Work = work
		return c.nameUnready(c.judge(v, r), w.outdated)
	}
	if available+c.countAvailable(held, w.minReady) == want && int(set.Status.Replicas) == want && int(set.Status.AvailableReplicas) == want {
		if len(held) > 0 {
			return succeeded(fmt.Sprintf("%s held back by partition %d", count(len(held), "pod"), partition))
		}
		return succeeded("")
	}

	v := newPodsAvailable(available, want-len(held))
	if len(surplus) > 0 {
		v.Message += fmt.Sprintf("; %s still to be stopped", count(len(surplus), "pod"))
	}
	v.Work = work
	v = c.nameUnready(c.judge(v, r), w.outdated)
	if manual {
		return c.replacePods(v, w)
	}
	return c.unstick(v, due, available == len(w.updated))
}

// unstick deletes an outdated pod that will never be ready, since the
// controller waits for exactly that before it replaces any pod.
func (c *check) unstick(v Verdict, outdated []Pod, newPodsAreWell bool) Verdict {
	if v.State != Waiting || !newPodsAreWell {
		return v
	}
	for _, pod := range outdated {
		// One made during this run at an old revision would only come back the same.
		if isReady(pod.Pod) || pod.Seen.After(c.TrackedAt) {
			continue
		}
		found := c.diagnose(pod)
		if found.severity == hopeless || found.severity == mayHeal || found.severity == crashing && found.culprit.Crashes >= crashLimit {
			v.Delete = append(v.Delete, Deletion{pod.Pod, "it runs an old revision and blocks the rollout: " + found.String()})
		}
	}
	return v
}

func ordinal(pod Pod) int {
	n, err := strconv.Atoi(pod.Name[strings.LastIndexByte(pod.Name, '-')+1:])
	if err != nil {
		return -1
	}
	return n
}
