package status

import (
	"fmt"
	"strings"
	"time"

	"github.com/rollwatch/rollwatch/pkg/resources"
)

// deadlines are the clocks that can end one resource's wait.
type deadlines struct {
	awaitedSince time.Time // zero while no Wait covers it
	progressAt   time.Time
	latest       resources.Work // as of the latest progress
	least        map[int]int    // the least that has been left to do in its revision, at each size
	reopenedAt   time.Time      // when its success was taken back
	expiredAt    time.Time      // when the run's own deadline passed
}

func (d *deadlines) note(work resources.Work, now time.Time) {
	if work.Left == 0 {
		return
	}
	if d.least == nil || work.Revision != d.latest.Revision {
		d.least = map[int]int{}
	}
	// Scaling changes what there is to do, but going to and fro is no progress.
	if least, known := d.least[work.Size]; !known || work.Left < least {
		d.least[work.Size], d.latest, d.progressAt = work.Left, work, now
	}
}

func (t *Tracker) patience(e *entry) time.Duration {
	return max(t.options.Waits.Progress, e.clock.latest.Patience)
}

// deadline returns when the resource's own time is up, or zero if no clock is running.
func (t *Tracker) deadline(e *entry) time.Time {
	switch {
	case e.Settings.Timeout > 0:
		return resources.Latest(e.trackedAt, e.clock.reopenedAt).Add(e.Settings.Timeout)
	case e.clock.awaitedSince.IsZero() || t.options.Waits.Progress <= 0:
		return time.Time{}
	}
	return resources.Latest(e.clock.awaitedSince, e.clock.progressAt).Add(t.patience(e))
}

// overdue says whether time is up, and which. It is not until everything has
// been read again, so a broken watch or an outage is never blamed on the resource.
func (t *Tracker) overdue(e *entry, now time.Time) (bool, string) {
	due := t.deadline(e)
	var why string
	switch {
	case !e.clock.expiredAt.IsZero():
		due, why = e.clock.expiredAt, "time ran out"
	case due.IsZero() || due.After(now):
		return false, ""
	case e.Settings.Timeout > 0:
		why = "its limit of " + brief(e.Settings.Timeout) + " passed"
	default:
		why = "no progress for " + brief(t.patience(e))
	}
	reread := true
	for _, f := range e.sources.all() {
		reread = f.freshSince(due) && reread
	}
	return reread, why
}

func outOfTime(v resources.Verdict, why string) resources.Verdict {
	v.State, v.Message, v.AsOf = resources.TimedOut, fmt.Sprintf("%s: %s", why, v.Message), time.Time{}
	return v
}

// brief writes 10m where Duration writes 10m0s.
func brief(d time.Duration) string {
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}
