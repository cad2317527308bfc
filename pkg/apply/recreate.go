package apply

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/live"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/report"
	"github.com/rollwatch/rollwatch/pkg/resources"
	"github.com/rollwatch/rollwatch/pkg/status"
)

// checkRecreation makes sure that deleting the live object is allowed, safe, and
// followed by a valid creation. immutable is nil unless a refused update led here.
func (w *Writer) checkRecreation(ctx context.Context, step *plan.Step, immutable []string) error {
	// The server validates a creation fully before it finds the name taken.
	// Quota is the exception: the live object still counts against it.
	_, err := w.Client.Create(ctx, step.Ref(), step.Replacement(), dryRun)
	if err != nil && !apierrors.IsAlreadyExists(err) && !kube.Says(err, "exceeded quota") {
		return err
	}
	var fresh *kube.Object
	if immutable != nil || w.KeepPreviews {
		fresh, _ = w.Client.Create(ctx, step.Ref(), step.UnderAnotherName(), dryRun) // only to describe the change
		step.Preview = fresh
	}
	if immutable != nil {
		change := step.DescribeImmutable(immutable, fresh)
		if ok, advice := step.MayRecreate(); !ok {
			return step.Problem("an immutable field would change: " + change + "; " + advice)
		}
		step.Action, step.Reason = report.Recreated, "an immutable field changes: "+change
		if step.RunsOnce() {
			step.Reason = "it has changed"
		}
	}
	if step.Live == nil || step.Live.DeletionTimestamp != nil {
		return nil
	}
	if err := w.checkSurvivors(ctx, step); err != nil {
		if errors.As(err, &manifest.Problem{}) && step.Event != "" && immutable == nil {
			step.Action = report.Updated // a leftover hook never blocks a rerun
			return w.check(ctx, step)
		}
		return err
	}
	_, err = w.Client.Delete(ctx, step.Ref(), step.Live.UID, metav1.DeletePropagationBackground, dryRun)
	return err
}

// checkSurvivors refuses a recreation that would lose claims or strand pods.
func (w *Writer) checkSurvivors(ctx context.Context, step *plan.Step) error {
	if step.Resource == kube.StatefulSets {
		return w.checkAdoption(ctx, step)
	}
	if !step.Resource.Custom() {
		return nil
	}
	var around plan.Surroundings
	old := plan.Removal{Resource: step.Resource, Live: step.Live}
	old.ID = step.ID()
	if err := (live.Reader{Client: w.Client, Emit: w.Emit}).ClaimOwners(ctx, &around, []plan.Removal{old}); err != nil {
		return err
	}
	if around.MayOwnClaims(step.Resource, step.Live) {
		return step.Problem("recreating it could delete the PersistentVolumeClaims that it owns")
	}
	return nil
}

// checkAdoption makes sure that a new StatefulSet will adopt the old one's pods.
func (w *Writer) checkAdoption(ctx context.Context, step *plan.Step) error {
	var old, replacement appsv1.StatefulSet
	if err := step.Live.Decode(&old); err != nil {
		return err
	}
	if err := kube.Convert(step.Body(), &replacement); err != nil {
		return err
	}
	selector, err := metav1.LabelSelectorAsSelector(replacement.Spec.Selector)
	if err != nil {
		return err
	}
	pods, err := kube.List(ctx, w.Client, kube.PodCodec, kube.Pods.In(old.Namespace), kube.Selector{Labels: metav1.FormatLabelSelector(old.Spec.Selector)})
	for _, pod := range pods {
		if metav1.IsControlledBy(pod, &old) && !selector.Matches(labels.Set(pod.Labels)) {
			return step.Problem(fmt.Sprintf("it cannot be recreated: its new selector %q does not match its pod %s; "+
				"deploy the new pod labels first, and the selector after that", selector, pod.Name))
		}
	}
	return err
}

// clear deletes the live object of a recreation, and waits until its name is free.
func (w *Writer) clear(ctx context.Context, step *plan.Step) error {
	propagation := metav1.DeletePropagationBackground
	switch {
	case step.Resource == kube.StatefulSets:
		propagation = metav1.DeletePropagationOrphan // its pods and claims live on
	case step.Resource == kube.Jobs && resources.StateOfRun(step.Resource.GroupKind(), step.Live) == resources.RunActive:
		propagation = metav1.DeletePropagationForeground // two runs must not overlap
	}
	if step.Live.DeletionTimestamp == nil {
		if gone, err := w.Client.Delete(ctx, step.Ref(), step.Live.UID, propagation, w.real()); gone || err != nil {
			return err
		}
	}
	w.Emit(report.Progress{ID: step.ID(), Waiting: "the old one is being deleted"})
	limited, cancel := context.WithTimeout(ctx, w.Patience)
	defer cancel()
	left, err := status.AwaitGone(limited, w.Client, step.Resource, step.GetNamespace(), map[string]types.UID{step.GetName(): step.Live.UID})
	if len(left) > 0 && limited.Err() != nil {
		return StalledError{step.Problem("the old one is still being deleted" + plan.HeldBy(left[0]))}
	}
	return err
}
