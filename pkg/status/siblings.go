package status

import (
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/report"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

// siblings sums up the deploy for rules that look beyond their own resource,
// in a form that costs the same to consult however large the deploy is.
type siblings struct {
	templates map[manifest.ID]labels.Set
	labelled  map[label]set[manifest.ID]
	mounted   set[manifest.ID] // claims

	rolling, comingUp, supplying    set[*entry]
	readyAt, operatedAt, suppliedAt time.Time
	interested                      set[*entry]
}

type label struct{ namespace, key, value string }

func newSiblings() siblings {
	return siblings{templates: map[manifest.ID]labels.Set{}, labelled: map[label]set[manifest.ID]{}}
}

func (s *siblings) add(object *manifest.Object) {
	id := object.ID()
	podLabels := resources.PodLabels(id.GroupKind(), object.Object)
	if podLabels != nil {
		s.templates[id] = podLabels
	}
	for key, value := range podLabels {
		having := s.labelled[label{id.Namespace, key, value}]
		having.add(id)
		s.labelled[label{id.Namespace, key, value}] = having
	}
	for _, claim := range resources.MountedClaims(object) {
		s.mounted.add(claim)
	}
}

// selected says whether an object is a Service that selects one of the deploy's pod templates.
func (s *siblings) selected(object *manifest.Object) bool {
	selector := resources.ServiceSelector(object)
	var candidates set[manifest.ID]
	for key, value := range selector {
		having := s.labelled[label{object.GetNamespace(), key, value}]
		if having == nil {
			return false
		}
		if candidates == nil || len(having) < len(candidates) {
			candidates = having
		}
	}
	for id := range candidates {
		if labels.ValidatedSetSelector(selector).Matches(s.templates[id]) {
			return true
		}
	}
	return false
}

func (s *siblings) of(e *entry) resources.Siblings {
	others := func(group set[*entry]) bool { return len(group) > 1 || len(group) == 1 && !group.has(e) }
	return resources.Siblings{
		Rolling: others(s.rolling), ComingUp: others(s.comingUp), ReadyAt: s.readyAt, OperatedAt: s.operatedAt,
		Supplying: others(s.supplying), SuppliedAt: s.suppliedAt,
		Selected: s.selected(e.Object), Mounted: s.mounted.has(e.id),
	}
}

// updateSiblings records what an entry can do for the others, and marks those to whom that matters.
func (t *Tracker) updateSiblings(e *entry) {
	s, open := &t.siblings, e.phase == watching
	workload, able := e.kind.Role == resources.Workload, open && !e.waiting.Stuck
	s.interested.put(e, open && e.waiting.Needs.Siblings)
	if workload && e.waited && e.result.Verdict == report.Succeeded {
		s.readyAt = time.Now()
	}
	if e.kind.Role == resources.Operated && s.comingUp.has(e) && e.result.Verdict == report.Succeeded {
		s.operatedAt = time.Now()
	}
	update := func(group *set[*entry], member bool) (left bool) {
		left = group.put(e, member) && !member
		if left && len(*group) <= 1 { // with more, everyone still has another to wait for
			t.markAll(s.interested)
		}
		return left
	}
	update(&s.rolling, workload && open)
	update(&s.comingUp, e.kind.Role != resources.Passive && able)
	if update(&s.supplying, e.kind.Role != resources.Passive && able) {
		s.suppliedAt = time.Now()
	}
}
