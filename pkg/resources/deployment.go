package resources

import (
	"fmt"
	"maps"
	"math"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/pkg/manifest"
)

const defaultProgressDeadline = 600 // seconds

func checkDeployment(c *check, d *appsv1.Deployment) Verdict {
	switch {
	case d.Spec.Paused && c.declaresTrue("spec", "paused"):
		return succeeded("paused, so nothing is rolled out")
	case d.Status.ObservedGeneration < d.Generation:
		return unobserved()
	case !c.Listed:
		return unlisted()
	}
	v := c.explained(waiting("its new ReplicaSet does not exist yet"))
	if set := newReplicaSet(d, c.ReplicaSets); set != nil {
		v = c.deploymentRollout(d, set)
	}
	if v.State != Waiting {
		return v
	}
	if d.Spec.Paused {
		v.Message += "; someone has paused the rollout"
		v.Hint = "Resume it with kubectl rollout resume."
	}
	deadline := valueOr(d.Spec.ProgressDeadlineSeconds, defaultProgressDeadline)
	if deadline > defaultProgressDeadline && deadline != math.MaxInt32 {
		v.Work.Patience = time.Duration(deadline) * time.Second
	}
	if c.Manifest.Settings.Timeout == 0 && c.freshlyPastDeadline(d) {
		v.State, v.Message = TimedOut, fmt.Sprintf("its progress deadline of %ds passed: %s", deadline, v.Message)
	}
	return v
}

func (c *check) deploymentRollout(d *appsv1.Deployment, set *appsv1.ReplicaSet) Verdict {
	updated, outdated := split(c.Pods, func(pod Pod) bool { return metav1.IsControlledBy(pod, set) })
	outdated = c.staying(outdated)
	want := int(valueOr(d.Spec.Replicas, 1))
	need, partial := requiredPods(c.Manifest.Settings.Rollout, d, want)
	available := c.countAvailable(updated, d.Spec.MinReadySeconds)

	status := d.Status
	complete := int(status.UpdatedReplicas) == want && int(status.Replicas) == want && int(status.AvailableReplicas) == want
	switch {
	case complete && available >= want:
		return succeeded("")
	case partial && available >= need:
		return succeeded(fmt.Sprintf("%d of %s available, which meets required-rollout", available, count(want, "new pod")))
	}

	v := newPodsAvailable(available, need)
	if surplus := int(status.Replicas) - want; available >= need && surplus > 0 {
		v.Message += fmt.Sprintf("; %s still to be stopped", count(surplus, "pod"))
	}
	v.Work = Work{Revision: set.Name, Size: want, Left: stepsLeft(updated, need, available) + len(outdated)}
	r := c.replicaSetRollout(set, updated)
	r.minReady, r.oldServing = d.Spec.MinReadySeconds, anyReady(outdated)
	existing := len(c.staying(updated))
	r.spare = max(want, existing) - need
	if !r.short && available == 0 {
		r.spare = min(r.spare, max(existing-1, 0)) // no more pods are made until one of these is available
	}
	return c.judge(v, r)
}

// requiredPods returns how many new pods must be available, and whether old ones may remain.
func requiredPods(rollout manifest.Rollout, d *appsv1.Deployment, want int) (need int, partial bool) {
	switch rolling := d.Spec.Strategy.RollingUpdate; {
	case rollout.Mode == manifest.RolloutNone:
		return 0, true
	case rollout.Mode == manifest.RolloutPercent:
		need = (want*rollout.Percent + 99) / 100
	case rollout.Mode == manifest.RolloutMaxUnavailable && rolling != nil:
		unavailable, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxUnavailable, want, false) // the server has validated it
		need = want - unavailable
	default:
		return want, false
	}
	return min(max(need, 1), want), true
}

// newReplicaSet goes by the template, since the revision annotations are written later.
func newReplicaSet(d *appsv1.Deployment, sets []*appsv1.ReplicaSet) *appsv1.ReplicaSet {
	revision := func(set *appsv1.ReplicaSet) int {
		n, _ := strconv.Atoi(set.Annotations[builtin.RevisionAnnotation])
		return n
	}
	var newest *appsv1.ReplicaSet
	for _, set := range sets {
		if set.DeletionTimestamp == nil && (newest == nil || revision(set) > revision(newest)) && sameTemplate(set.Spec.Template, d.Spec.Template) {
			newest = set
		}
	}
	return newest
}

func sameTemplate(a, b corev1.PodTemplateSpec) bool {
	a.Labels, b.Labels = maps.Clone(a.Labels), maps.Clone(b.Labels)
	delete(a.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	delete(b.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	return equality.Semantic.DeepEqual(a, b)
}

// freshlyPastDeadline ignores a condition left by an earlier rollout, which can outlast a new generation.
func (c *check) freshlyPastDeadline(d *appsv1.Deployment) bool {
	exceeded := func(d *appsv1.Deployment) *metav1.Time {
		for _, condition := range d.Status.Conditions {
			if condition.Type == appsv1.DeploymentProgressing && condition.Reason == "ProgressDeadlineExceeded" {
				return &condition.LastUpdateTime
			}
		}
		return nil
	}
	var applied appsv1.Deployment
	return exceeded(d) != nil && c.Applied.Decode(&applied) == nil && !exceeded(d).Equal(exceeded(&applied))
}
