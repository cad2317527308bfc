package plan

import (
	"iter"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// Pending knows what a deploy has yet to write, and so which refusals of a dry
// run say nothing about the object itself.
type Pending struct {
	writes map[manifest.ID]report.Action
	// limited lists the namespaces whose quotas or limit ranges change.
	limited map[string]bool
	// webhooks holds words by which an error would name a webhook of this deploy.
	webhooks []string
}

// NewPending looks at the steps of the plan that are still to come.
func NewPending(plan *Plan, upcoming iter.Seq[*Step]) Pending {
	p := Pending{writes: map[manifest.ID]report.Action{}, limited: map[string]bool{}}
	for step := range upcoming {
		if step.Writes() {
			p.writes[step.ID()] = step.Action
			if step.Resource.Is(builtin.Quota, builtin.LimitRange) {
				p.limited[step.GetNamespace()] = true
			}
		}
	}
	for step := range plan.Steps() {
		// An unchanged registration still counts: this deploy may repair its server.
		if step.Resource == kube.Services {
			p.webhooks = append(p.webhooks, "//"+step.GetName()+"."+step.GetNamespace()+".svc")
		} else if interceptsRequests(step.Resource) {
			for _, webhook := range tree.MapsAt(step.Body(), "webhooks") {
				p.webhooks = append(p.webhooks, `webhook "`+tree.TextAt(webhook, "name")+`"`)
			}
		}
	}
	return p
}

func (p Pending) changesCRD(step *Step) bool {
	return p.writes[crdID(step.Resource)] != ""
}

// Blocks says that there is no point in a dry run yet.
func (p Pending) Blocks(step *Step) bool {
	return step.NewKind && p.changesCRD(step) || p.writes[namespaceID(step.GetNamespace())] == report.Created ||
		step.Refusal != nil && p.Explains(step, step.Refusal)
}

// Explains says that a later write of this deploy may lift a refusal.
func (p Pending) Explains(step *Step, err error) bool {
	_, answered := kube.Status(err)
	says := func(words string) bool { return kube.Says(err, words) }
	switch {
	case !answered || says(" cannot ") && says("User ") || kube.Denied(err):
		return false
	case kube.WebhookUnreachable(err):
		return slices.ContainsFunc(p.webhooks, says)
	case p.changesCRD(step):
		return true
	case !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err):
		return false
	case isBinding(step.Resource):
		return p.writes[step.role()] != ""
	case says("PodSecurity"):
		return p.writes[namespaceID(step.GetNamespace())] != ""
	case says("quota") || says("usage per"):
		return p.limited[step.GetNamespace()]
	}
	return slices.ContainsFunc(step.uses(), func(id manifest.ID) bool { return p.writes[id] != "" && says(id.Name) })
}
