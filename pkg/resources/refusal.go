package resources

import (
	"slices"
	"strings"
)

// overcome says whether a refusal was of another spec, or its creator has made a pod since.
func (c *check) overcome(refusal Event, r rollout) bool {
	made := r.pods
	if r.creator == c.Live.UID {
		made = c.Pods // of any revision
	}
	earliest := refusal.Seen
	if refusal.Listed { // its stamp and the server's clock are both rounded; a refusal that holds soon comes again
		earliest = earliest.Add(-2 * stampResolution)
	}
	return c.respecified() && earliest.Before(c.TrackedAt) || slices.ContainsFunc(made, func(pod Pod) bool {
		if pod.Seen.IsZero() && !pod.CreationTimestamp.IsZero() {
			return c.Local(pod.CreationTimestamp.Time).Add(-stampResolution).After(refusal.Seen)
		}
		return pod.Seen.After(refusal.Seen)
	})
}

// refusal returns why the controller cannot create the pods that are missing.
func (c *check) refusal(r rollout) (cause, bool) {
	if !r.short {
		return cause{}, false
	}
	event, found := c.lastEvent(r.creator, because("FailedCreate"))
	found = found && !c.overcome(event, r)
	if !found && r.refusal == nil {
		return cause{}, false
	}
	if !found {
		event = *r.refusal
	}
	detail := event.Message
	if _, reason, cut := strings.Cut(detail, " is forbidden: "); cut {
		detail = reason // what comes before names a different pod each time
	}
	refused := cause{severity: mayHeal, what: "the server refuses to create its pods", detail: detail, reported: event.Seen, repeated: true}
	if absent := missingIn(detail, c.Live.Namespace); absent != nil {
		refused = absent.cause("its pods need")
		refused.reported = event.Seen
	} else if containsAny(detail, "exceeded quota", "status unknown for quota") {
		refused.severity, refused.hint = delayed, "Free some of the namespace's quota, or raise it."
	} else if containsAny(detail, "already exists", "Timeout", "etcdserver", "connection refused") && !strings.Contains(detail, "webhook") {
		refused.severity = delayed
	}
	return refused, true
}
