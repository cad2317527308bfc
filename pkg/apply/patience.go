package apply

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// controllerLag is how long a controller may take to furnish a new namespace, quota or CRD.
const controllerLag = 30 * time.Second

// patiently repeats a request while its refusal is one that passes by itself.
func (w *Writer) patiently(ctx context.Context, step *plan.Step, send func() error) error {
	began := time.Now()
	for attempt := 1; ; attempt++ {
		err := send()
		if err == nil {
			return nil
		}
		webhook := kube.WebhookUnreachable(err)
		stalled := StalledError{step.Problem("a webhook never answered: " + explain(step.Resource, err))}
		if time.Since(began) >= w.patienceWith(step, err) {
			if webhook {
				return stalled
			}
			return err
		}
		if _, shown := w.noticed.LoadOrStore([2]any{step.Resource, webhook}, true); webhook && !shown {
			w.Emit(report.Notice{Level: report.Info, ID: step.ID(), Message: "Waiting for a webhook: " + explain(step.Resource, err)})
		}
		select {
		case <-time.After(kube.Backoff(attempt)):
		case <-w.GiveUp:
			return err
		case <-ctx.Done():
			if webhook {
				return stalled
			}
			return context.Cause(ctx)
		}
	}
}

func (w *Writer) patienceWith(step *plan.Step, err error) time.Duration {
	switch {
	case kube.WebhookUnreachable(err):
		return w.Patience
	case kube.Denied(err):
		return 0
	case kube.Says(err, `serviceaccount "default" not found`, "status unknown for quota"), step.NewKind && apierrors.IsNotFound(err):
		return controllerLag
	case apierrors.IsConflict(err): // a quota's counter, or the object under a takeover, moved
		return controllerLag
	case step.Refusal != nil && !kube.Says(err, " cannot "), kube.Says(err, "error looking up service account"):
		return kube.CacheLag
	}
	return 0
}
