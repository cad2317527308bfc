package apply

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// restartManager owns the restart annotation. If a deploy took that over it
// would remove it, and so restart the pods again.
const restartManager = kube.Manager + "-restart"

// Write carries a step out, and returns the object as the server then had it.
func (w *Writer) Write(ctx context.Context, step *plan.Step) (*kube.Object, error) {
	w.note(step, func(write *plan.Write) { write.EventDone = false })
	w.drop(step.ID(), false)
	working := *step // the plan keeps the state from before the run, for a rollback
	written, err := w.write(ctx, &working)
	if err != nil {
		return nil, refusal(step.Problem(""), step.Resource, err)
	}
	w.note(step, func(write *plan.Write) { write.After = written })
	return written, nil
}

func (w *Writer) write(ctx context.Context, step *plan.Step) (written *kube.Object, err error) {
	if step.Stale {
		if err := w.reread(ctx, step); err != nil {
			return nil, err
		}
	}
	if step.Action == report.Recreated && step.Live != nil {
		if err := w.patiently(ctx, step, func() error { return w.clear(ctx, step) }); err != nil {
			return nil, err
		}
		w.note(step, func(write *plan.Write) { write.After = nil })
	}
	err = w.patiently(ctx, step, func() error {
		if step.Action == report.Created || step.Action == report.Recreated {
			written, err = w.create(ctx, step)
		} else {
			written, err = w.update(ctx, step)
		}
		return err
	})
	return written, err
}

// send makes the request that suits the step's action and method.
func (w *Writer) send(ctx context.Context, step *plan.Step, options kube.WriteOptions) (*kube.Object, error) {
	switch creating := step.Live == nil || step.Action == report.Recreated; {
	case step.Action == report.Restarted:
		options.Manager = restartManager
		fallthrough
	case step.Patch != nil:
		return w.Client.Merge(ctx, step.Ref(), step.Patch, options)
	case creating && step.Verbatim:
		return w.Client.Create(ctx, step.Ref(), step.Whole(), options)
	case creating:
		return w.Client.Apply(ctx, step.Ref(), step.Whole(), options)
	case step.Settings.Method == manifest.MethodReplace:
		return w.Client.Update(ctx, step.Ref(), step.Replacing(), options)
	}
	return w.Client.Apply(ctx, step.Ref(), step.Body(), options)
}

// create makes sure that a lost answer does not run a Job twice: a short one
// can have finished and been cleaned up by the time of the retry.
func (w *Writer) create(ctx context.Context, step *plan.Step) (*kube.Object, error) {
	options := w.real()
	options.Once = true
	return w.send(ctx, step, options)
}

func (w *Writer) update(ctx context.Context, step *plan.Step) (*kube.Object, error) {
	if step.Untracked() {
		tracked, err := w.Client.Apply(ctx, step.Ref(), step.Identity(), w.real())
		if err != nil {
			return nil, w.rereadAfter(ctx, step, err)
		}
		step.Live = tracked
	}
	if takeover := step.Takeover(); takeover != nil {
		taken, err := w.Client.Merge(ctx, step.Ref(), takeover.Patch(), w.real())
		if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
			if err := w.reread(ctx, step); err != nil {
				return nil, err
			}
			return w.update(ctx, step)
		}
		if err != nil {
			return nil, err
		}
		step.Live = taken
	}
	written, err := w.send(ctx, step, w.real())
	if apierrors.IsConflict(err) {
		return nil, w.rereadAfter(ctx, step, err)
	}
	return written, err
}

func (w *Writer) reread(ctx context.Context, step *plan.Step) error {
	current, err := w.Client.Get(ctx, step.Ref())
	if err == nil {
		step.Live = current
	}
	return err
}

// rereadAfter prepares the next attempt after a conflict.
func (w *Writer) rereadAfter(ctx context.Context, step *plan.Step, conflict error) error {
	if err := w.reread(ctx, step); err != nil {
		return err
	}
	return conflict
}
