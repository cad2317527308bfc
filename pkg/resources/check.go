package resources

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/internal/tree"
)

// Check judges a resource of this kind.
func (k Kind) Check(s *Snapshot) Verdict {
	c := &check{Snapshot: s}
	v, lost := c.lost()
	if !lost {
		v = k.check(c)
	}
	v.CrashedAt = c.crashedAt
	v.Warnings, v.Needs, v.RecheckAt, v.AsOf, v.Since = c.warnings, c.needs, c.recheckAt, c.asOf, c.memory
	return v
}

// Review is Check for a workload that succeeded at some moment. It costs little while nothing is amiss.
func (k Kind) Review(s *Snapshot, succeededAt time.Time) Verdict {
	c := &check{Snapshot: s}
	amiss := func(pod Pod) bool { return !c.leaving(pod) && !isReady(pod.Pod) || c.lastCrash(pod).After(succeededAt) }
	if _, lost := c.lost(); lost || slices.ContainsFunc(s.Pods, amiss) {
		return k.Check(s)
	}
	return succeeded("")
}

// check is one look at a snapshot. It collects what a checker asks for on its way to a verdict.
type check struct {
	*Snapshot
	warnings  []string
	needs     Needs
	recheckAt time.Time
	asOf      time.Time
	crashedAt time.Time
	memory    map[string]time.Time
}

// lost gives the verdict on an object that is no longer the one that this run applied.
func (c *check) lost() (Verdict, bool) {
	gk := c.Resource.GroupKind()
	if c.Fate != Exists || c.Live.DeletionTimestamp != nil {
		switch {
		case RunsOnce(gk, c.Manifest.Object) && endedByItself(gk, c.Live):
			return Verdict{}, false
		case c.Fate == Vanished && gk == builtin.Job && c.declares("spec", "ttlSecondsAfterFinished"):
			return c.vanishedJob(), true
		case c.Applied.DeletionTimestamp != nil:
			return failed("it is being deleted, so what was applied will not last").
				try("Wait until it is gone (its finalizers may hold it), then deploy again."), true
		}
		return failed("superseded: it was deleted during the wait").try(rivalHint), true
	}
	if change := c.supersedingChange(); change != "" {
		return failed("superseded: someone else changed %s", change).try(rivalHint), true
	}
	return Verdict{}, false
}

const (
	rivalHint       = "Find out what else manages it, such as another deploy or a controller."
	needsLongerHint = "If it needs longer, set rollwatch.io/timeout-override on it, and raise any --timeout."
)

func (c *check) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(c.warnings, warning) {
		c.warnings = append(c.warnings, warning)
	}
}

// reached says whether a moment has come, and if not asks for another look then.
func (c *check) reached(moment time.Time) bool {
	if !moment.After(c.Now) {
		return true
	}
	if c.recheckAt.IsZero() || moment.Before(c.recheckAt) {
		c.recheckAt = moment
	}
	return false
}

// quietUntil is reached, for a conclusion drawn from nothing having happened by then.
func (c *check) quietUntil(moment time.Time) bool {
	if !c.reached(moment) {
		return false
	}
	c.asOf = Latest(c.asOf, moment)
	return true
}

// since returns the start of the unbroken series of checks that asked about this key.
func (c *check) since(key string) time.Time {
	start, known := c.Since[key]
	if !known {
		start = c.Now
	}
	if c.memory == nil {
		c.memory = map[string]time.Time{}
	}
	c.memory[key] = start
	return start
}

// lookUp returns an answer no older than notBefore, or asks for one.
func (c *check) lookUp(question Lookup, notBefore time.Time) (Answer, bool) {
	if answer, known := c.Answers[question]; known && !answer.Asked.Before(notBefore) {
		return answer, true
	}
	if c.needs.Lookups == nil {
		c.needs.Lookups = map[Lookup]time.Time{}
	}
	c.needs.Lookups[question] = notBefore
	return Answer{}, false
}

// lastEvent returns an object's most recent warning that passes the test.
func (c *check) lastEvent(about types.UID, test func(Event) bool) (last Event, found bool) {
	for _, event := range c.Events[about] {
		if test(event) && (!found || !event.Seen.Before(last.Seen)) {
			last, found = event, true
		}
	}
	return last, found
}

func because(reasons ...string) func(Event) bool {
	return func(event Event) bool { return slices.Contains(reasons, event.Reason) }
}

// explained adds the resource's own latest warning to what it waits for.
func (c *check) explained(v Verdict) Verdict {
	if event, found := c.lastEvent(c.Live.UID, func(Event) bool { return true }); found {
		v.Message += "; " + event.Reason + ": " + oneLine(event.Message)
	}
	return v
}

// respecified says whether this run changed the spec of an existing object.
func (c *check) respecified() bool {
	return c.Before != nil && c.Before.UID == c.Applied.UID && c.Before.Generation != c.Applied.Generation
}

func (c *check) declares(path ...string) bool { return tree.At(c.Manifest.Object, path...) != nil }

func (c *check) declaresTrue(path ...string) bool { return tree.At(c.Manifest.Object, path...) == true }

func unobserved() Verdict { return waiting("its controller has not seen the change yet") }

func unlisted() Verdict { return waiting("its pods have not been read yet") }

// Latest returns the last of some moments.
func Latest(first time.Time, others ...time.Time) time.Time {
	for _, other := range others {
		if other.After(first) {
			first = other
		}
	}
	return first
}

func valueOr[T any](pointer *T, fallback T) T {
	if pointer == nil {
		return fallback
	}
	return *pointer
}

func orZero[T any](pointer *T) T {
	var zero T
	return valueOr(pointer, zero)
}
