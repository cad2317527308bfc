package deploy

import (
	"context"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/plan"
)

// mayFollow refuses to start a rollout that this account could not watch.
func (r *run) mayFollow(ctx context.Context, p *plan.Plan) error {
	for step := range p.Steps() {
		if step.Writes() && (step.Resource.Group == builtin.RBACGroup || step.Resource == kube.Namespaces) {
			return nil // the rollout itself may grant the right
		}
	}
	return r.tracker.Permitted(ctx)
}
