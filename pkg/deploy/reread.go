package deploy

import (
	"context"
	"slices"

	"github.com/rollwatch/rollwatch/pkg/plan"
)

// rereadAfterHooks looks again at the objects still to come once a hook has run.
// Charts delete or edit an object in a hook, and count on the deploy to put it back.
func (e *engine) rereadAfterHooks(ctx context.Context, hooks []*plan.Step, upcoming []plan.Stage) error {
	if e.rollingBack || !slices.ContainsFunc(hooks, (*plan.Step).RunsOnce) {
		return nil
	}
	var steps []*plan.Step
	var items []plan.Item
	for step := range plan.StepsOf(upcoming) {
		if step.Event == "" && step.Live != nil {
			steps, items = append(steps, step), append(items, step.Item)
		}
	}
	if err := e.reader.Fill(ctx, items); err != nil {
		return err
	}
	for i, step := range steps {
		step.Reconsider(items[i].Live)
	}
	return nil
}
