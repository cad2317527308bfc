package resources

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

func checkReplicaSet(c *check, set *appsv1.ReplicaSet) Verdict {
	switch {
	case set.Status.ObservedGeneration < set.Generation:
		return unobserved()
	case !c.Listed:
		return unlisted()
	}
	want := int(valueOr(set.Spec.Replicas, 1))
	available := c.countAvailable(c.Pods, set.Spec.MinReadySeconds)
	if int(set.Status.Replicas) == want && int(set.Status.AvailableReplicas) == want && available >= want {
		var before appsv1.ReplicaSet
		if c.respecified() && c.Before.Decode(&before) == nil && before.Status.Replicas > 0 && !sameTemplate(before.Spec.Template, set.Spec.Template) {
			c.warn("a ReplicaSet does not replace its pods, so those that it had keep the old template")
		}
		return succeeded("")
	}
	v := waiting("%d of %s available", min(available, want), count(want, "pod")).counting(available, want)
	v.Work.Size, v.Work.Left = want, stepsLeft(c.Pods, want, available)
	r := c.replicaSetRollout(set, c.Pods)
	r.spare = max(len(c.staying(c.Pods))-want, 0)
	return c.judge(v, r)
}

func (c *check) replicaSetRollout(set *appsv1.ReplicaSet, pods []Pod) rollout {
	r := rollout{
		pods: pods, minReady: set.Spec.MinReadySeconds, creator: set.UID,
		short: len(c.staying(pods)) < int(valueOr(set.Spec.Replicas, 1)),
	}
	for _, condition := range set.Status.Conditions {
		if condition.Type == appsv1.ReplicaSetReplicaFailure && condition.Status == corev1.ConditionTrue && condition.Reason == "FailedCreate" {
			r.refusal = &Event{Message: condition.Message, Seen: c.Local(condition.LastTransitionTime.Time)}
		}
	}
	return r
}
