package deploy

import (
	"context"
	"errors"

	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// Watch gives the verdict for objects that something else applied: those of the
// input, and those named as KIND/NAME. It writes nothing.
func Watch(ctx context.Context, options Options, names []string) report.Finished {
	return execute(ctx, "watch", options, func(ctx context.Context, r *run) error {
		r.startTracker(false)
		items, err := r.watchedInput(ctx)
		if err != nil {
			return err
		}
		refs, err := r.reader.Refs(ctx, names, r.Namespace)
		if err != nil {
			return err
		}
		named, err := r.reader.Existing(ctx, refs)
		if err != nil {
			return err
		}
		if len(items)+len(named) == 0 {
			return errors.New("there is nothing to watch")
		}
		r.watchAhead(named)
		watched, err := plan.Watch(append(items, named...))
		if err != nil {
			return err
		}
		return r.rollOut(ctx, watched)
	})
}

func (r *run) watchedInput(ctx context.Context) ([]plan.Item, error) {
	if len(r.Input.Paths)+len(r.Input.Kustomize) == 0 {
		return nil, nil
	}
	items, err := r.load(ctx, func(object *manifest.Object) bool {
		if object.GetName() == "" {
			r.reader.Warn(manifest.Problems{object.Problem("it is not watched, as its name is generated")})
		}
		return object.Settings.Hook == nil && object.GetName() != ""
	})
	if err != nil {
		return nil, err
	}
	r.watchAhead(items)
	return items, r.reader.Fill(ctx, items)
}
