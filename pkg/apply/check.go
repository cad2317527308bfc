package apply

import (
	"context"
	"errors"
	"fmt"
	"iter"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/live"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// Check puts steps through a server dry run and reports every refusal at once.
// It settles which updates are no-ops and which need a recreation, and marks as
// deferred the steps that cannot be judged until more of the deploy is written.
func (w *Writer) Check(ctx context.Context, steps iter.Seq[*plan.Step], pending plan.Pending) error {
	var due []*plan.Step
	for step := range steps {
		if step.Deferred = step.Writes() && pending.Blocks(step); step.Writes() && !step.Deferred {
			due = append(due, step)
		}
	}
	return All(due, func(step *plan.Step) error {
		err := w.patiently(ctx, step, func() error {
			err := w.check(ctx, step)
			switch {
			case kube.Says(err, "does not support dry run"):
				step.Unchecked()
				w.Emit(report.Notice{Level: report.Info, ID: step.ID(), Message: "Not checked beforehand: " + explain(step.Resource, err)})
			case err != nil && pending.Explains(step, err):
				step.Deferred, step.Refusal = true, err
			default:
				return err
			}
			return nil
		})
		return refusal(step.Problem(""), step.Resource, err)
	})
}

func (w *Writer) check(ctx context.Context, step *plan.Step) error {
	if step.Action == report.Recreated {
		if err := w.checkSchema(ctx, step); err != nil {
			return err
		}
		return w.checkRecreation(ctx, step, nil)
	}
	if step.NewKind && step.Live != nil { // it was read at another version
		if err := w.reread(ctx, step); err != nil {
			return err
		}
	}
	preview, takeover, err := w.preview(ctx, step)
	// Whatever else makes a changed Job invalid may also come from merging it with the old one.
	rerun := step.RunsOnce() && apierrors.IsInvalid(err) && !kube.Denied(err)
	switch immutable := append(plan.ImmutableFields(err), step.IgnoredFields(preview)...); {
	case step.Live != nil && (len(immutable) > 0 || rerun):
		return w.checkRecreation(ctx, step, append([]string{}, immutable...))
	case apierrors.IsConflict(err):
		return w.rereadAfter(ctx, step, err)
	case err != nil:
		return err
	}
	if w.KeepPreviews {
		step.Preview = preview
	}
	if step.Live != nil {
		step.Refine(preview, takeover)
	}
	if step.Action == report.Recreated {
		return w.checkRecreation(ctx, step, nil)
	}
	return nil
}

// preview dry-runs the step's write. A takeover is two writes, and a dry run of
// the second would not see the first, so their result is tried as an update.
func (w *Writer) preview(ctx context.Context, step *plan.Step) (preview *kube.Object, takesOver bool, err error) {
	tracked := *step
	if step.Untracked() {
		if tracked.Live, err = w.Client.Apply(ctx, step.Ref(), step.Identity(), dryRun); err != nil {
			return nil, false, err
		}
	}
	takeover := tracked.Takeover()
	if takeover == nil {
		preview, err = w.send(ctx, step, dryRun)
		return preview, false, err
	}
	if err := w.checkSchema(ctx, step); err != nil {
		return nil, true, err
	}
	preview, err = w.Client.Update(ctx, step.Ref(), takeover.Final(), dryRun)
	return preview, true, err
}

// checkSchema finds what an apply refuses although a create or an update
// accepts it, such as a variable that is set twice.
func (w *Writer) checkSchema(ctx context.Context, step *plan.Step) error {
	if step.Verbatim || step.AppliedBefore() {
		return nil
	}
	if _, err := w.Client.Apply(ctx, step.Ref(), step.Body(), dryRun); kube.Says(err, "failed to create typed patch object") {
		return err
	}
	return nil // any other refusal may be about the merge with the live object
}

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

// CheckRemovals reports the deletions that the server would refuse.
func (w *Writer) CheckRemovals(ctx context.Context, removals []plan.Removal) error {
	return All(removals, func(removal plan.Removal) error {
		if removal.Fate != plan.Remove {
			return nil
		}
		_, err := w.Client.Delete(ctx, removal.Ref(), removal.Live.UID, metav1.DeletePropagationBackground, dryRun)
		if kube.WebhookUnreachable(err) || kube.Says(err, "does not support dry run") {
			return nil
		}
		return refusal(manifest.Problem{ID: removal.ID, Message: "it cannot be deleted: "}, removal.Resource, err)
	})
}
