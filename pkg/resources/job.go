package resources

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
)

func checkJob(c *check, job *batchv1.Job) Verdict {
	if condition, holds := jobCondition(job, batchv1.JobFailed, batchv1.JobFailureTarget); holds {
		return c.jobFailure(job, condition)
	}
	if _, holds := jobCondition(job, batchv1.JobComplete); holds {
		return succeeded("")
	}
	suspended := valueOr(job.Spec.Suspend, false)
	switch {
	case suspended && c.declaresTrue("spec", "suspend"):
		return succeeded("suspended, so it has not run")
	case suspended:
		return waiting("something has suspended it").try("Find out what manages the Job, such as a queue, and why it holds it.")
	case !c.Listed:
		return unlisted()
	}
	active := c.staying(c.Pods)
	running := slices.IndexFunc(active, func(pod Pod) bool { return pod.Status.Phase == corev1.PodRunning && working(pod.Pod) })
	if c.Manifest.Settings.Rollout.Mode == manifest.RolloutStarted && (running >= 0 || job.Status.Succeeded > 0) {
		return succeeded("started; required-rollout does not wait for its end")
	}

	completions, completed := int(valueOr(job.Spec.Completions, 1)), int(job.Status.Succeeded)
	crashes := jobCrashes(job, active)
	v := waiting("no pod is running yet")
	if running >= 0 {
		v = waiting("it is running").try(needsLongerHint)
	} else if completed > 0 || crashes > 0 || len(active) < len(c.Pods) {
		v = waiting("it has not finished")
	}
	if completions > 1 {
		v = waiting("%d of %d pods completed", completed, completions).counting(completed, completions).try(v.Hint)
	}
	retries := int(valueOr(job.Spec.BackoffLimit, 6))
	if job.Status.Failed > 0 {
		v.Message += fmt.Sprintf("; %s failed, and backoffLimit is %d", count(int(job.Status.Failed), "pod"), retries)
	}
	v.Work.Left = stepsLeft(c.Pods, completions, completed) + max(retries-int(job.Status.Failed), 0)
	v.Work.Revision = fmt.Sprint(job.Status.Failed) // each attempt starts the work again
	v.Stuck = crashes >= crashLimit && running < 0
	v = c.judge(v, rollout{pods: c.Pods, creator: job.UID, short: len(active) == 0, retried: true})
	if running >= 0 && (v.Culprit == nil || v.Culprit.Container == "") && v.State == Waiting {
		v.Culprit = &Culprit{Pod: active[running].Pod, Container: mainContainer(active[running].Pod)}
	}
	lastAttempt := int(job.Status.Failed) >= retries && job.Spec.PodFailurePolicy == nil && job.Spec.SuccessPolicy == nil
	for _, pod := range active {
		v = c.judgeLingering(v, pod, lastAttempt)
	}
	return v
}

// jobCrashes counts failed attempts, whether they got a new pod or a restart.
func jobCrashes(job *batchv1.Job, active []Pod) int {
	crashes := int(job.Status.Failed)
	for _, pod := range active {
		for _, container := range containers(pod.Pod) {
			crashes += container.crashes()
		}
	}
	return crashes
}

// vanishedJob judges a Job that its TTL removed while no watch was looking. Only events are left of it.
func (c *check) vanishedJob() Verdict {
	for _, reason := range []string{
		"Completed", batchv1.JobReasonBackoffLimitExceeded, batchv1.JobReasonDeadlineExceeded, batchv1.JobReasonPodFailurePolicy,
		batchv1.JobReasonFailedIndexes, batchv1.JobReasonMaxFailedIndexesExceeded,
	} {
		about := kube.Selector{Fields: fmt.Sprintf("involvedObject.uid=%s,reason=%s", c.Live.UID, reason)}
		switch answer, answered := c.lookUp(Lookup{Ref: kube.Events.In(c.Live.Namespace), Selector: about}, c.since("vanished")); {
		case !answered:
			return waiting("it is gone, and its events have not been read yet")
		case answer.Object != nil && reason == "Completed":
			return succeeded("")
		case answer.Object != nil:
			return failed("it failed (%s), and its TTL has removed it", reason)
		}
	}
	return Verdict{
		State:   TimedOut,
		Unknown: true,
		Message: "its outcome is unknown: it was removed while the cluster was out of sight",
		Hint:    "Raise ttlSecondsAfterFinished, so that the result outlasts a lost connection.",
	}
}

func jobCondition(job *batchv1.Job, kinds ...batchv1.JobConditionType) (batchv1.JobCondition, bool) {
	for _, condition := range job.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && slices.Contains(kinds, condition.Type) {
			return condition, true
		}
	}
	return batchv1.JobCondition{}, false
}

func (c *check) jobFailure(job *batchv1.Job, condition batchv1.JobCondition) Verdict {
	v := failed("%s", detailed("it failed ("+condition.Reason+")", condition.Message))
	var last cause
	var lastPod Pod
	for _, pod := range c.Pods {
		found := c.diagnose(pod)
		if lastPod.Pod == nil || found.severity > last.severity ||
			found.severity == last.severity && !pod.CreationTimestamp.Before(&lastPod.CreationTimestamp) {
			last, lastPod = found, pod
		}
	}
	// The Job's watch may be ahead of that of its pods, which hold the reason.
	if last.severity < delayed || len(c.Pods) < int(job.Status.Failed) || lastPod.Status.Phase != corev1.PodFailed {
		c.quietUntil(c.since("failed"))
	}
	if lastPod.Pod == nil {
		return v
	}
	v.Culprit, v.Hint = last.culprit, last.hint
	switch {
	case last.severity == harmless:
		v.Culprit = &Culprit{Pod: lastPod.Pod, Container: mainContainer(lastPod.Pod)}
	case condition.Reason == batchv1.JobReasonBackoffLimitExceeded:
		v.Message = fmt.Sprintf("%s, and backoffLimit (%d) allows no more attempts", last, valueOr(job.Spec.BackoffLimit, 6))
	default:
		v.Message += "; " + last.String()
	}
	return v
}
