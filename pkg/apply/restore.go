package apply

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/plan"
)

// OneWay finds the restorations that the server can never accept, such as
// shrinking a claim. Any other refusal may pass once earlier objects are restored.
func (w *Writer) OneWay(ctx context.Context, rollback *plan.Rollback) manifest.Problems {
	var problems manifest.Problems
	errors.As(All(slices.Collect(rollback.Steps()), func(step *plan.Step) error {
		if step.Patch == nil {
			return nil
		}
		if _, err := w.Client.Merge(ctx, step.Ref(), step.Patch, dryRun); apierrors.IsInvalid(err) {
			return step.Problem("it is not rolled back: " + explain(step.Resource, err))
		}
		return nil
	}), &problems)
	return problems
}
