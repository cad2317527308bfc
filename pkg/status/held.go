package status

import (
	"time"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/pkg/report"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

// A long-running workload that has succeeded is held: it has settled, but its
// watches go on marking it, and its success can be taken back until WaitAll ends.

// mayHold leaves out hooks and whatever runs once, which this run or a TTL may delete.
func (t *Tracker) mayHold(e *entry) bool {
	return !t.final && e.kind.Role == resources.Workload && e.Settings.Hook == nil && !resources.RunsOnce(e.id.GroupKind(), e.Object.Object)
}

func (t *Tracker) hold(e *entry) {
	t.held.add(e)
	e.succeededAt = time.Now()
	if e.live.Generation == e.applied.Generation && !e.Resource.Is(builtin.Pod) {
		e.applied = e.live // the same spec, in the copy that the watch keeps anyway
	}
}

// followed says whether changes to an entry's object and pods still matter.
func (t *Tracker) followed(e *entry) bool { return e.phase == watching || t.held.has(e) }

// review reopens a held entry if its success no longer stands.
func (t *Tracker) review(e *entry) {
	s := t.snapshot(e)
	v := e.kind.Review(s, e.succeededAt)
	e.since = v.Since
	switch {
	case v.State == resources.Succeeded:
		e.succeededAt = s.Now
	case v.State == resources.Failed, v.CrashedAt.After(e.succeededAt):
		t.reopen(e)
	default: // it is not waited for, but may yet turn out to be doomed
		t.supply(e, v.Needs, s.Now)
		t.siblings.interested.put(e, v.Needs.Siblings)
		t.schedule(e, s.Now, v.RecheckAt)
	}
}

func (t *Tracker) reopen(e *entry) {
	delete(t.held, e)
	e.phase, e.said, e.clock = watching, report.Progress{}, deadlines{reopenedAt: time.Now()}
	e.result = e.unfinished()
	for w := range t.waiters {
		if w.all {
			w.pending.add(e.id)
		}
	}
	t.updateAwaited(e)
}

// reviewHeld takes in what the watches have brought and the loop has not come to.
func (t *Tracker) reviewHeld() {
	for e := range t.held {
		t.checkIfMarked(e)
	}
}

// finalise makes every success, past or to come, final.
func (t *Tracker) finalise() {
	t.final = true
	for e := range t.held {
		t.release(e)
	}
}
