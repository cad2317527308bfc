package plan

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
)

// phase is the place of an ordinary object in a deploy. Pre-hooks run after phaseHookBindings.
type phase int

const (
	phaseHome phase = iota
	phaseDefinitions
	phaseHookNeeds
	phaseHookBindings
	phaseConfig
	phaseBindings
	phaseRunOnce
	phaseWorkloads
	phaseInterceptors
	phaseInstances
	phaseCount
)

var phaseNames = [phaseCount]string{
	phaseHome:         "the release's namespace",
	phaseDefinitions:  "namespaces and CRDs",
	phaseHookNeeds:    "what the hooks use",
	phaseHookBindings: "bindings that the hooks use",
	phaseConfig:       "configuration",
	phaseBindings:     "bindings and tokens",
	phaseRunOnce:      "run-once pods",
	phaseWorkloads:    "workloads",
	phaseInterceptors: "webhooks and API services",
	phaseInstances:    "resources that need this deploy's CRDs or webhooks",
}

func (b *builder) phaseOf(step *Step) phase {
	switch r := step.Resource; {
	case b.createsHome(step.Item):
		return phaseHome
	case r == kube.Namespaces || r == kube.CRDs:
		return phaseDefinitions
	case step.NewKind:
		return phaseInstances
	case interceptsRequests(r):
		return phaseInterceptors
	case r == kube.Pods && step.RunsOnce():
		return phaseRunOnce
	case runsPods(r) || r.Is(builtin.Autoscaler) || r.Custom() && step.Settings.Instances.MainPhase:
		return phaseWorkloads
	case followsItsSubject(step):
		return phaseBindings
	}
	return phaseConfig
}

// createsHome says that an item is the absent namespace in which the record is to live.
func (b *builder) createsHome(item Item) bool {
	return item.Resource == kube.Namespaces && item.Live == nil && b.Release.Named() && item.GetName() == b.Release.Namespace
}

// followsItsSubject says that the cluster refuses or deletes the object if its role or account is absent.
func followsItsSubject(step *Step) bool {
	return isBinding(step.Resource) ||
		step.Resource == kube.Secrets && tree.TextAt(step.Body(), "type") == string(corev1.SecretTypeServiceAccountToken)
}

type phases [phaseCount][]*Step

// assignPhases places each ordinary object, given those that pre-hooks need.
func (b *builder) assignPhases(hookNeeds map[manifest.ID]bool) (*phases, manifest.Problems) {
	placed := make(map[*Step]phase, len(b.ordinary))
	for _, step := range b.ordinary {
		place := b.phaseOf(step)
		if hookNeeds[step.ID()] {
			place = hookNeedPhase(step)
		}
		placed[step] = place
		step.Await = place == phaseRunOnce || step.Resource == kube.CRDs || step.Predeployed && place == phaseConfig
	}
	problems := b.orderDependencies(placed)
	var all phases
	for _, step := range b.ordinary {
		all[placed[step]] = append(all[placed[step]], step)
	}
	return &all, problems
}

func hookNeedPhase(step *Step) phase {
	if followsItsSubject(step) {
		return phaseHookBindings
	}
	return phaseHookNeeds
}

// stages returns the phases from first to last that have any steps.
func (p *phases) stages(first, last phase) []Stage {
	var stages []Stage
	for place := first; place <= last; place++ {
		if len(p[place]) > 0 {
			stages = append(stages, Stage{
				Name: phaseNames[place], Steps: p[place], Priority: place < phaseWorkloads, BeforeRecord: place == phaseHome,
			})
		}
	}
	return stages
}

// Postpone moves objects that an unreachable webhook holds up to a last stage
// before the wait, since the stages between may be what repairs the webhook.
func (p *Plan) Postpone() {
	ordered := map[manifest.ID]bool{}
	for step := range p.Steps() {
		for _, id := range step.DependsOn {
			ordered[id] = true
		}
	}
	last := Stage{Name: phaseNames[phaseInstances]}
	for i, stage := range p.Stages {
		p.Stages[i].Steps = nil
		for _, step := range stage.Steps {
			if step.mayComeLate() && !ordered[step.ID()] {
				last.Steps = append(last.Steps, step)
			} else {
				p.Stages[i].Steps = append(p.Stages[i].Steps, step)
			}
		}
	}
	p.Stages = append(p.Stages, last)
}

func (s *Step) mayComeLate() bool {
	return s.Deferred && kube.WebhookUnreachable(s.Refusal) && s.Event == "" && (s.Resource.Custom() || s.Resource.Group == builtin.NetworkingGroup)
}
