package resources

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// shortRun is the longest run whose end suggests that the next will end the same way.
const shortRun = time.Minute

// leaving says whether a pod has ended or is on its way out.
func (c *check) leaving(pod Pod) bool {
	return pod.DeletionTimestamp != nil || c.Deleting[pod.UID] || ended(pod.Pod)
}

func (c *check) staying(pods []Pod) []Pod {
	return slices.DeleteFunc(slices.Clone(pods), c.leaving)
}

// lastCrash returns when a pod was last seen to crash. Containers that are told to stop do not count.
func (c *check) lastCrash(pod Pod) (last time.Time) {
	if c.leaving(pod) || podCondition(pod.Pod, corev1.DisruptionTarget).Status == corev1.ConditionTrue {
		return last
	}
	for _, history := range pod.pasts {
		last = Latest(last, history.crashedAt)
	}
	return last
}

// available says whether a pod is Ready, and has been up long enough for that to mean something.
func (c *check) available(pod Pod, minReadySeconds int32) bool {
	if c.leaving(pod) || !isReady(pod.Pod) {
		return false
	}
	var proven time.Time
	for _, container := range containers(pod.Pod) {
		if container.init {
			continue
		}
		if container.State.Running == nil {
			return false
		}
		if trial := c.trial(container); trial > 0 {
			proven = Latest(proven, pod.pasts[container.Name].started.Add(trial))
		}
	}
	if minReadySeconds > 0 && !c.reached(pod.readySince.Add(time.Duration(minReadySeconds)*time.Second)) {
		return false
	}
	return c.quietUntil(proven)
}

// trial returns how long a container must stay up.
func (c *check) trial(container container) time.Duration {
	if c.Waits.Settle == 0 || container.RestartCount == 0 && container.spec.ReadinessProbe != nil {
		return 0
	}
	// A crash loop is Ready for most of each run, so this run has to outlive the last.
	if last := container.LastTerminationState.Terminated; last != nil {
		if life := last.FinishedAt.Sub(last.StartedAt.Time); life > 0 && life <= shortRun {
			return life + c.Waits.Settle
		}
	}
	return c.Waits.Settle
}

func (c *check) countAvailable(pods []Pod, minReadySeconds int32) int {
	n := 0
	for _, pod := range pods {
		if c.available(pod, minReadySeconds) {
			n++
		}
	}
	return n
}

// stepsLeft counts what stands between some pods and a number of available
// ones, so that a pod that is scheduled or gets through an init container is progress.
func stepsLeft(pods []Pod, want, available int) int {
	const perPod = 64 // more than a pod has steps
	left := 1 + max(want-available, 0)*perPod + max(want, len(pods))*perPod
	for _, pod := range pods {
		left--
		if pod.Spec.NodeName != "" {
			left--
		}
		for _, container := range containers(pod.Pod) {
			if container.runs() > 0 {
				left--
			}
		}
	}
	return max(left, 1)
}
