package resources

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/rollwatch/rollwatch/internal/builtin"
)

const lingerHint = "A pod ends only when all of its containers have. Make a sidecar a native one (an init container with restartPolicy: Always), or have it exit."

// lingering is a run-once pod in which one container has ended for good while another keeps it running.
type lingering struct{ ended, running container }

// lingers prefers a container that failed to one that completed.
func lingers(pod *corev1.Pod) (l lingering, found bool) {
	for _, c := range containers(pod) {
		switch {
		case c.init || !c.meantToEnd:
		case c.State.Running != nil:
			l.running = c
		case c.failedForGood(pod) && (l.ended.spec == nil || c.Name == mainContainer(pod) || !l.failed()), c.completed() && l.ended.spec == nil:
			l.ended = c
		}
	}
	return l, l.ended.spec != nil && l.running.spec != nil && pod.DeletionTimestamp == nil
}

func (c container) failedForGood(pod *corev1.Pod) bool {
	return pod.Spec.RestartPolicy == corev1.RestartPolicyNever && c.spec.RestartPolicy == nil && orZero(c.State.Terminated).ExitCode != 0
}

func (l lingering) failed() bool { return !l.ended.completed() }

func (l lingering) String() string {
	how := "has finished"
	if l.failed() {
		how = "failed (" + describeExit(*l.ended.State.Terminated) + ")"
	}
	return fmt.Sprintf("%s %s, but %s is still running", l.ended, how, l.running)
}

// judgeLingering fails a pod that can only end in failure, if that is final.
// The work itself is not cut short because something beside it has failed.
func (c *check) judgeLingering(v Verdict, pod Pod, final bool) Verdict {
	l, found := lingers(pod.Pod)
	if !found || v.State != Waiting {
		return v
	}
	v.Message, v.Hint = l.String(), lingerHint+" "+needsLongerHint
	if !l.failed() {
		return v
	}
	v.Failing, v.Hint, v.Culprit = v.Message, lingerHint, &Culprit{Pod: pod.Pod, Container: l.ended.Name}
	spec, _ := PodSpec(c.Resource.GroupKind(), c.Manifest.Object)
	ours := spec != nil && slices.ContainsFunc(spec.Containers, func(declared corev1.Container) bool { return declared.Name == l.ended.Name })
	if final && ours && l.running.Name != TaskContainer {
		v.State, v.Hint = Failed, c.diagnoseContainer(pod, l.ended).hint
		if c.Resource.GroupKind() == builtin.Pod {
			v.ExitCode = &l.ended.State.Terminated.ExitCode
		}
	}
	return v
}
