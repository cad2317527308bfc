package plan

import (
	"slices"

	"github.com/rollwatch/rollwatch/internal/parallel"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/report"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

// builder holds a step for every item, not yet placed in a stage.
type builder struct {
	World
	policy   Policy
	ordinary []*Step
	hooks    []*Step
	byID     map[manifest.ID]*Step
	// ran lists the hooks that an earlier event of this plan creates.
	ran map[manifest.ID]bool
}

func newBuilder(world World, policy Policy) *builder {
	b := &builder{World: world, policy: policy, byID: make(map[manifest.ID]*Step, len(world.Items)), ran: map[manifest.ID]bool{}}
	for _, item := range world.Items {
		object := *item.Object // the input stays as it is, in case the plan is made again
		item.Object = &object
		step := &Step{Item: item, absorbHelm: world.Release.Named()}
		b.byID[item.ID()] = step
		if b.createsHome(item) {
			object.Settings.Hook = nil // no hook can run before the record exists
		}
		if item.Settings.Hook != nil {
			b.hooks = append(b.hooks, step)
		} else {
			b.ordinary = append(b.ordinary, step)
		}
	}
	all := slices.Concat(b.ordinary, b.hooks)
	scaled := b.autoscaled()
	for _, step := range all {
		b.markRelease(step)
		b.leaveReplicas(step, scaled[step.ID()])
		b.markConfigDigest(step)
		keepDigestKey(step)
		adjust(step)
	}
	parallel.Compute(all, func(_ int, step *Step) {
		markApplied(step)
		keepAddedTolerations(step)
		decide(step)
		b.markPredecessors(step)
	})
	return b
}

// Deploy plans a deploy. Its error is manifest.Problems.
func Deploy(world World, policy Policy) (*Plan, error) {
	b := newBuilder(world, policy)
	plan := &Plan{Upgrade: b.isUpgrade()}
	pre, post := manifest.PreInstall, manifest.PostInstall
	if plan.Upgrade {
		pre, post = manifest.PreUpgrade, manifest.PostUpgrade
	}
	preHooks := b.hookStages(pre)
	phases, problems := b.assignPhases(b.neededBy(preHooks))
	plan.Stages = slices.Concat(phases.stages(phaseHome, phaseHookBindings), preHooks, phases.stages(phaseConfig, phaseInstances))
	plan.After = b.hookStages(post)
	if policy.RunTests {
		plan.After = append(plan.After, b.hookStages(manifest.Test)...)
	}
	plan.Leaving = leaving(world, plan)
	return plan, append(problems, b.refusals(plan)...).Err()
}

// decide chooses a step's action. The dry run may yet refine an update.
func decide(step *Step) {
	state := resources.RunActive
	if step.Live != nil && step.RunsOnce() {
		state = resources.StateOfRun(step.Resource.GroupKind(), step.Live)
	}
	switch {
	case step.Live == nil:
		step.Action = report.Created
	case step.Live.DeletionTimestamp != nil:
		step.Action, step.Reason = report.Recreated, "the live one is being deleted"
	case state == resources.RunFailed:
		step.Action, step.Reason = report.Recreated, "it failed in an earlier deploy"
	case step.Settings.Method == manifest.MethodReplaceForce:
		step.Action, step.Reason = report.Recreated, "its deploy method is replace-force"
	case unchanged(step):
		step.Action = report.Unchanged
	default:
		step.Action = report.Updated
	}
	if state == resources.RunCompleted && step.Action != report.Recreated {
		step.Reason = "it completed earlier and is not run again"
	}
}

// Reconsider decides again, now that the object may have changed since the plan was made.
func (s *Step) Reconsider(live *kube.Object) {
	switch {
	case live == nil || live.DeletionTimestamp != nil:
		// Live stays as it was, since a rollback must not take the object for a new one.
		s.setBody(s.Whole())
		s.Action, s.Reason, s.Stale, s.holdReplicas = report.Recreated, "it was deleted while the hooks ran", true, false
	case live.UID != s.Live.UID || !s.Writes() && live.ResourceVersion != s.Live.ResourceVersion:
		s.Live, s.Reason = live, ""
		decide(s)
		s.Deferred = s.Writes()
	}
}
