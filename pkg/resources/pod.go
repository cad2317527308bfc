package resources

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// TaskContainer is the container that krane's run command starts.
const TaskContainer = "task-runner"

func checkPod(c *check) Verdict {
	if len(c.Pods) == 0 {
		return unlisted()
	}
	pod := c.Pods[0]
	var v Verdict
	switch {
	case ended(pod.Pod):
		return c.podEnding(pod)
	case runsOnce(pod.Pod) && pod.Status.Phase == corev1.PodRunning:
		v = waiting("it is running").try(needsLongerHint)
	case runsOnce(pod.Pod):
		v = waiting("it has not started")
	case c.runsOldImage(pod):
		return waiting("its kubelet has not started the new image yet")
	case c.available(pod, 0):
		return succeeded("")
	default:
		v = waiting("it is not ready")
	}
	v.Work.Left = stepsLeft(c.Pods, 1, 0)
	v = c.judge(v, rollout{pods: c.Pods})
	if v.State == Waiting && pod.Status.Phase == corev1.PodRunning && (v.Culprit == nil || v.Culprit.Container == "") {
		v.Culprit = &Culprit{Pod: pod.Pod, Container: mainContainer(pod.Pod)}
	}
	return c.judgeLingering(v, pod, true)
}

func (c *check) podEnding(pod Pod) Verdict {
	v := succeeded("")
	all := containers(pod.Pod)
	decisive := slices.IndexFunc(all, func(c container) bool { return !c.sidecar && orZero(c.State.Terminated).ExitCode != 0 })
	switch {
	case pod.Status.Phase == corev1.PodSucceeded && runsOnce(pod.Pod):
	case pod.Status.Reason != "" || decisive < 0:
		v = failed("%s", detailed("it was stopped", pod.Status.Reason+" "+pod.Status.Message))
		v.Culprit = &Culprit{Pod: pod.Pod, Container: mainContainer(pod.Pod)}
	default:
		container := all[decisive]
		v = failed("%s", detailed(container.String()+" failed ("+describeExit(*container.State.Terminated)+")", startError(container)))
		v.Hint = c.diagnoseContainer(pod, container).hint
		v.Culprit = &Culprit{Pod: pod.Pod, Container: container.Name}
	}
	task := slices.IndexFunc(all, func(c container) bool { return c.Name == mainContainer(pod.Pod) && c.State.Terminated != nil })
	if task >= 0 && (decisive < 0 || all[task].Name == TaskContainer) {
		decisive = task
	}
	if decisive >= 0 && runsOnce(pod.Pod) {
		v.ExitCode = &all[decisive].State.Terminated.ExitCode
	}
	return v
}

// runsOldImage says whether the status still describes a container whose image this run changed.
func (c *check) runsOldImage(pod Pod) bool {
	var before corev1.Pod
	if c.Before == nil || c.Before.UID != pod.UID || c.Before.Decode(&before) != nil {
		return false
	}
	for _, old := range containers(&before) {
		for _, now := range containers(pod.Pod) {
			if now.Name == old.Name && !now.init && now.spec.Image != old.spec.Image && now.RestartCount == old.RestartCount &&
				(old.State.Running != nil && now.State.Running != nil || old.State.Waiting != nil && *old.State.Waiting == orZero(now.State.Waiting)) {
				return true
			}
		}
	}
	return false
}

// mainContainer returns the container whose log and exit code stand for the pod's.
func mainContainer(pod *corev1.Pod) string {
	for _, name := range []string{TaskContainer, pod.Annotations["kubectl.kubernetes.io/default-container"]} {
		if slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == name }) {
			return name
		}
	}
	if len(pod.Spec.Containers) == 0 {
		return ""
	}
	return pod.Spec.Containers[0].Name
}
