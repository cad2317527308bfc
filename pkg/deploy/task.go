package deploy

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// Run starts a pod from a PodTemplate in the cluster, streams its log, and waits for it to end.
func Run(ctx context.Context, options Options, task plan.Task) report.Finished {
	return execute(ctx, "run", options, func(ctx context.Context, r *run) error {
		stored, err := r.client.Get(ctx, kube.PodTemplates.At(r.Namespace, task.Template))
		if err != nil {
			return err
		}
		if stored == nil {
			return fmt.Errorf("namespace %q has no PodTemplate %q", r.Namespace, task.Template)
		}
		var template corev1.PodTemplate
		if err := stored.Decode(&template); err != nil {
			return err
		}
		started, err := task.Plan(&template, !r.NoVerify)
		if err != nil {
			return err
		}
		return r.checkAndRollOut(ctx, started)
	})
}
