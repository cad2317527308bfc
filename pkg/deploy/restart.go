package deploy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/report"
)

const restartAnnotation = "shipit.shopify.io/restart"

// Restart replaces the pods of workloads named as KIND/NAME. Without names it
// takes those annotated shipit.shopify.io/restart that match the selector.
func Restart(ctx context.Context, options Options, names []string) report.Finished {
	return execute(ctx, "restart", options, func(ctx context.Context, r *run) error {
		refs, err := r.restartTargets(ctx, names)
		if err != nil {
			return err
		}
		items, err := r.reader.Existing(ctx, refs)
		if err != nil {
			return err
		}
		r.watchAhead(items)
		restart, err := plan.Restart(items, time.Now())
		if err != nil {
			return err
		}
		return r.checkAndRollOut(ctx, restart)
	})
}

func (r *run) restartTargets(ctx context.Context, names []string) ([]kube.Ref, error) {
	if len(names) > 0 && len(r.Selector) > 0 {
		return nil, errors.New("give either names or a selector, not both")
	}
	if len(names) > 0 {
		return r.reader.Refs(ctx, names, r.Namespace)
	}
	refs, err := r.reader.Annotated(ctx, r.Namespace, restartAnnotation, kube.Selector{Labels: labels.Set(r.Selector).String()})
	if err == nil && len(refs) == 0 {
		err = fmt.Errorf("no Deployment, StatefulSet or DaemonSet in namespace %q is annotated %s and matches any selector; "+
			"name them with --deployments, --statefulsets or --daemonsets", r.Namespace, restartAnnotation)
	}
	return refs, err
}

// checkAndRollOut runs a plan that belongs to no release.
func (r *run) checkAndRollOut(ctx context.Context, p *plan.Plan) error {
	if err := r.writer.Check(ctx, p.Steps(), plan.NewPending(p, p.Steps())); err != nil {
		return err
	}
	if err := r.mayFollow(ctx, p); err != nil {
		return err
	}
	return r.rollOut(ctx, p)
}
