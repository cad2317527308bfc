package resources

import (
	"fmt"
	"reflect"
	"strconv"

	"github.com/rollwatch/rollwatch/internal/tree"
)

// customStatus is what a custom resource's status says in the usual terms.
// Its schema is anyone's, so a field of another type is taken as absent.
type customStatus struct {
	conditions conditions
	dated      bool // it says which generation it describes
	behind     bool // and that is not this one
}

func checkCustom(c *check) Verdict {
	fields := c.Live.Fields()
	status := c.readCustomStatus(fields)
	untouched := c.Live == c.Applied || reflect.DeepEqual(fields["status"], c.Applied.Fields()["status"])
	if status.behind {
		return c.explained(unobserved())
	}
	rules := c.Manifest.Settings.Rules
	// Without a generation, only a change shows that a status is about the new spec.
	doubtful := !status.dated && untouched && c.respecified() && fields["status"] != nil && (rules != nil || status.speaks())
	if doubtful && !c.quietUntil(c.TrackedAt.Add(c.Waits.StatusWait)) {
		return waiting("its status has not changed since the update")
	}

	v, decided := c.byRules(fields)
	if !decided {
		v = c.byConditions(status, untouched)
	}
	if v.State == Succeeded && doubtful {
		v.Message = "unverified: its status has not changed since the update"
	}
	v.Work.Left = 1 << 10
	for _, condition := range status.conditions {
		if condition.isTrue() {
			v.Work.Left--
		}
	}
	if v.State == Waiting && fields["status"] == nil {
		v.Stuck = true
	}
	return v
}

func (c *check) byRules(fields map[string]any) (v Verdict, decided bool) {
	rules := c.Manifest.Settings.Rules
	if rules == nil {
		return Verdict{}, false
	}
	switch result := rules.Evaluate(fields); {
	case result.Failed:
		return failed("%s", oneLine(result.Message)), true
	case result.Ready:
		return succeeded(""), true
	default:
		return waiting("%s", oneLine(result.Message)), rules.HasSuccessRule()
	}
}

// withRules makes an object's own rules a further condition on its kind's checker.
func withRules(checker func(*check) Verdict) func(*check) Verdict {
	return func(c *check) Verdict {
		v := checker(c)
		if v.State != Succeeded {
			return v
		}
		if ruled, decided := c.byRules(c.Live.Fields()); decided && ruled.State != Succeeded {
			return ruled
		}
		return v
	}
}

func (c *check) byConditions(status customStatus, untouched bool) Verdict {
	isNew := c.Before == nil || c.Before.UID != c.Applied.UID
	ready, stalled, reconciling := status.readiness(), status.conditions.get("Stalled"), status.conditions.get("Reconciling")
	switch {
	case stalled.isTrue():
		return failed("%s", stalled)
	case ready.Type != "" && !ready.isTrue():
		return waiting("%s", ready)
	case reconciling.isTrue():
		return waiting("%s", reconciling)
	case status.speaks():
		return succeeded("")
	case isNew && !untouched && !c.quietUntil(c.since("status").Add(c.Waits.StatusWait)):
		return waiting("its status does not say yet whether it is ready") // a controller's first write is often not its last
	case !isNew || !untouched || !c.Resource.HasStatus:
		return succeeded("unverified: it reports no readiness")
	}
	// Its controller may be one of this deploy's workloads, applied or not.
	c.needs.Siblings = true
	start := Latest(c.AwaitedSince, c.Siblings.ReadyAt)
	if c.AwaitedSince.IsZero() || c.Siblings.Rolling || !c.quietUntil(start.Add(c.Waits.StatusWait)) {
		v := waiting("no controller has given it a status yet")
		v.Stuck = true
		return v
	}
	return succeeded("unverified: no controller gave it a status")
}

// readiness returns the condition that says whether the object is ready, or the zero one.
func (s customStatus) readiness() condition {
	if ready := s.conditions.get("Ready"); ready.Type != "" {
		return ready
	}
	available, accepted, programmed := s.conditions.get("Available"), s.conditions.get("Accepted"), s.conditions.get("Programmed")
	switch {
	case accepted.isFalse():
		return accepted
	case programmed.isFalse():
		return programmed
	case available.Type != "":
		return available
	case programmed.isTrue(), programmed.Type != "" && accepted.isTrue():
		return programmed
	case accepted.isTrue():
		return accepted
	}
	return condition{} // the Gateway API's schemas default both to Unknown, controller or not
}

func (s customStatus) speaks() bool {
	return s.readiness().Type != "" || s.conditions.get("Stalled").Type != "" || s.conditions.get("Reconciling").Type != ""
}

func (c *check) readCustomStatus(fields map[string]any) customStatus {
	want := c.Live.Generation
	if !c.Resource.HasStatus { // each write of its status then starts a generation too
		want = 0
		if c.respecified() {
			want = c.Applied.Generation
		}
	}
	var status customStatus
	date := func(holder any) {
		if observed, err := strconv.ParseInt(text(tree.At(holder, "observedGeneration")), 10, 64); err == nil {
			// Some controllers put a hash there, which may happen to be all digits.
			status.dated, status.behind = status.dated || observed <= c.Live.Generation, status.behind || observed < want
		}
	}
	date(fields["status"])
	items := tree.ListAt(fields, "status", "conditions")
	for _, item := range items {
		found := condition{Type: text(tree.At(item, "type")), Status: text(tree.At(item, "status")), Reason: text(tree.At(item, "reason")), Message: text(tree.At(item, "message"))}
		status.conditions = append(status.conditions, found)
	}
	for i, found := range status.conditions {
		if found.Type != "" && found == status.readiness() || found.Type == "Stalled" && found.isTrue() {
			date(items[i])
		}
	}
	return status
}

func text(value any) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}
