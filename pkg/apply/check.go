package apply

import (
	"context"
	"iter"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/rollwatch/rollwatch/pkg/kube"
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
