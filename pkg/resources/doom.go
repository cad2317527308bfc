package resources

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/internal/builtin"
)

const (
	crashLimit = 3
	// reportLag is how long a kubelet may take to report a start, and a Service
	// to take in a ready pod. A run seen sooner after that may not have found it.
	reportLag = 2 * time.Second
)

// rollout is a workload's new pods, as the rules for doomed pods need them.
type rollout struct {
	pods     []Pod
	minReady int32
	spare    int  // how many of them may be doomed without harm
	short    bool // more pods should exist
	creator  types.UID
	refusal  *Event // from the creator's status, for when there are no events
	// retried says that crashes are for the owner's backoffLimit to judge.
	retried    bool
	oldServing bool
}

// outlook is what a cause means for its pod now.
type outlook int

const (
	hopeful  outlook = iota
	hindered         // it needs help, and may get it
	failing          // it has one more chance
	doomed
)

// judge takes a workload's verdict from "waiting" to what its pods say: the
// reason for the wait, or a failure.
func (c *check) judge(v Verdict, r rollout) Verdict {
	worst, worstOutlook, doomedPods := cause{}, hopeful, 0
	alike := map[string]int{}
	consider := func(found cause, pods int) {
		outlook := c.outlook(found, r.retried)
		if outlook == doomed {
			doomedPods += pods
		}
		v.Stuck = v.Stuck || outlook != hopeful && !c.dueAnotherStart(found)
		alike[found.kind()]++
		if outlook > worstOutlook || outlook == worstOutlook && found.graverThan(worst) {
			worst, worstOutlook = found, outlook
		}
	}
	total := 0
	for _, pod := range r.pods {
		if !c.leaving(pod) {
			total++
		}
		c.crashedAt = Latest(c.crashedAt, c.lastCrash(pod))
		if found, counts := c.causeAgainst(pod, r); counts {
			consider(found, 1)
		}
	}
	if found, refused := c.refusal(r); refused {
		consider(found, r.spare+1)
	}

	v.Related = append(v.Related, r.creator)
	v.Culprit = worst.culprit
	if worst.severity == harmless {
		if v.Total > 0 && v.Ready == v.Total && !strings.Contains(v.Message, ";") {
			v.Message += "; its controller has yet to confirm that"
		}
		return v
	}
	if worst.hint != "" {
		v.Hint = worst.hint
	}
	if worstOutlook >= failing || worst.severity == crashing && !r.retried && (worst.down || worst.culprit.Crashes > 1) {
		v.Failing = c.failure(worst, alike[worst.kind()], total, r)
	}
	if worstOutlook == doomed && doomedPods > r.spare {
		v.State, v.Message = Failed, v.Failing
		return v
	}
	v.Message += "; " + worst.String()
	return v
}

// causeAgainst diagnoses a pod, if it is one that can hold a rollout back.
func (c *check) causeAgainst(pod Pod, r rollout) (cause, bool) {
	if pod.DeletionTimestamp != nil || c.Deleting[pod.UID] || c.available(pod, r.minReady) {
		return cause{}, false
	}
	if !ended(pod.Pod) || r.retried {
		return c.diagnose(pod), true
	}
	// An evicted pod is replaced, so it only explains why pods are missing.
	return c.diagnosePod(pod), r.short && pod.Seen.After(c.TrackedAt)
}

// kind is the same for causes that differ only in their count of crashes.
func (c cause) kind() string {
	kind, _, _ := strings.Cut(c.what, " crashed")
	return fmt.Sprint(c.severity, kind)
}

func (c cause) graverThan(other cause) bool {
	if c.severity == crashing && other.severity == crashing {
		return c.culprit.Crashes > other.culprit.Crashes
	}
	return c.severity > other.severity || other.culprit == nil && other.severity == harmless
}

func (c *check) failure(worst cause, affected, total int, r rollout) string {
	message := worst.what
	if worst.culprit != nil && !r.retried && c.Resource.GroupKind() != builtin.Pod {
		if worst.missing != nil {
			message += ","
		}
		message += fmt.Sprintf(" in %d of %s", affected, count(total, "new pod"))
	}
	message = detailed(message, worst.detail)
	if r.oldServing {
		message += ". The old pods are still serving"
	}
	return message
}

func (c *check) outlook(found cause, retried bool) outlook {
	switch found.severity {
	case hopeless:
		// What failed before this run gets one more try: the image or a script may have been fixed since.
		if found.onNewPod || !found.reported.Before(c.TrackedAt) {
			return doomed
		}
		return failing
	case crashing:
		if retried {
			return hopeful
		}
		return c.crashOutlook(found)
	case mayHeal:
		return c.healingOutlook(found)
	default:
		return hopeful
	}
}

// isNew says whether a pod came with this run, though perhaps just before it was tracked.
func (c *check) isNew(pod Pod) bool {
	return c.Before == nil || pod.Seen.After(c.TrackedAt) || c.respecified() && !pod.Seen.IsZero()
}

func (c *check) crashOutlook(found cause) outlook {
	if found.culprit.Crashes < crashLimit {
		if found.down {
			return hindered
		}
		return hopeful
	}
	c.needs.Siblings = true
	if c.Siblings.ComingUp && !c.reached(c.endOfCrashWait(found)) {
		return failing
	}
	if !found.past.crashedStart.After(c.TrackedAt) || c.dueAnotherStart(found) {
		return failing
	}
	return doomed
}

func (c *check) endOfCrashWait(found cause) time.Time {
	return Latest(found.past.limitReached, c.TrackedAt).Add(c.Waits.CrashWait)
}

// dueAnotherStart says whether a container has not crashed since a sibling,
// which it may have been missing, became ready.
func (c *check) dueAnotherStart(found cause) bool {
	ready := Latest(c.Siblings.ReadyAt, c.Siblings.OperatedAt)
	if found.severity != crashing || ready.IsZero() {
		return false
	}
	if end := c.endOfCrashWait(found); ready.After(end) {
		ready = end
	}
	return found.past.crashedStart.Before(ready.Add(reportLag))
}

func (c *check) healingOutlook(found cause) outlook {
	c.warn("%s", found)
	c.needs.Siblings = true
	start := Latest(c.since(found.what), c.Siblings.SuppliedAt)
	due := start.Add(c.Waits.Grace)
	if c.Siblings.Supplying || !c.quietUntil(due) {
		return hindered
	}
	// The cluster is slow to try again, so its complaint may be out of date.
	if found.missing == nil {
		if found.repeated && found.reported.After(Latest(c.TrackedAt, c.Siblings.SuppliedAt).Add(-reportLag)) {
			return doomed
		}
		return hindered
	}
	stale := max(c.Waits.Grace, reportLag)
	answer, answered := c.lookUp(Lookup{Ref: found.missing.ref}, Latest(due, c.Now.Add(-stale)))
	switch {
	case !answered:
		return hindered
	case answer.Unreadable && found.reported.After(due), !answer.Unreadable && !found.missing.suppliedBy(answer.Object):
		return doomed
	}
	return hindered
}
