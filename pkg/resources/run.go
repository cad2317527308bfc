package resources

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/kube"
)

// RunsOnce says whether an object is a Job, or a Pod that is meant to end.
func RunsOnce(gk schema.GroupKind, fields map[string]any) bool {
	policy := tree.At(fields, "spec", "restartPolicy")
	return gk == builtin.Job || gk == builtin.Pod && (policy == "Never" || policy == "OnFailure")
}

// RunState is how far a Job or run-once Pod has come.
type RunState int

// The states of a run. One that has not started is active.
const (
	RunActive RunState = iota
	RunCompleted
	RunFailed
)

// StateOfRun returns the state of a live Job or run-once Pod.
func StateOfRun(gk schema.GroupKind, live *kube.Object) RunState {
	var run struct {
		Status struct {
			Phase      corev1.PodPhase `json:"phase"`
			Conditions conditions      `json:"conditions"`
		} `json:"status"`
	}
	if live == nil || live.Decode(&run) != nil {
		return RunActive
	}
	holds := func(kind string) bool { return gk == builtin.Job && run.Status.Conditions.get(kind).isTrue() }
	switch {
	case run.Status.Phase == corev1.PodFailed, holds("Failed"), holds("FailureTarget"), gk == builtin.Pod && failedButLingers(live):
		return RunFailed
	case run.Status.Phase == corev1.PodSucceeded, holds("Complete"):
		return RunCompleted
	}
	return RunActive
}

// failedButLingers says whether only a sidecar keeps a Pod from having failed, so that a rerun may replace it.
func failedButLingers(live *kube.Object) bool {
	var pod corev1.Pod
	if live.Decode(&pod) != nil {
		return false
	}
	l, found := lingers(&pod)
	return found && l.failed() && l.ended.Name == mainContainer(&pod)
}

// endedByItself says whether a run that is being deleted had reached its own
// end. A Pod's last state cannot show that: one that is told to stop may exit 0.
func endedByItself(gk schema.GroupKind, live *kube.Object) bool {
	interrupted := gk == builtin.Pod && valueOr(live.DeletionGracePeriodSeconds, 0) > 0
	return !interrupted && StateOfRun(gk, live) != RunActive
}

// CheckIdle succeeds once a Job or run-once Pod can be replaced without cutting work short.
func CheckIdle(s *Snapshot) Verdict {
	switch {
	case s.Fate != Exists, StateOfRun(s.Resource.GroupKind(), s.Live) != RunActive:
		return succeeded("")
	case !s.Listed:
		return unlisted()
	}
	for _, pod := range s.Pods {
		if working(pod.Pod) {
			v := waiting("its earlier run must finish before it is replaced; pod %s is still running", pod.Name)
			v.Culprit = &Culprit{Pod: pod.Pod, Container: mainContainer(pod.Pod)}
			return v.try("Let it finish, or delete it, then deploy again.")
		}
	}
	return succeeded("")
}

func working(pod *corev1.Pod) bool {
	if ended(pod) {
		return false
	}
	all := containers(pod)
	if slices.ContainsFunc(all, func(c container) bool { return !c.sidecar && c.State.Running != nil }) {
		return true
	}
	// It may be between an init container and the next, or about to be marked finished.
	return slices.ContainsFunc(all, container.completed) && !slices.ContainsFunc(all, func(c container) bool {
		return c.State.Waiting != nil && !c.starting()
	})
}
