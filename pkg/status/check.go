package status

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/report"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

// diagnoseAfter keeps the watch for events away from rollouts that are over in a moment.
const diagnoseAfter = 500 * time.Millisecond

// loop checks marked entries. A burst of events about one resource costs one check.
func (t *Tracker) loop() {
	for {
		select {
		case <-t.ctx.Done():
			return
		case <-t.wake:
		}
		var queue []*entry
		t.locked(func() { queue, t.queue = t.queue, nil })
		for _, e := range queue {
			t.locked(func() { t.checkIfMarked(e) })
		}
	}
}

func (t *Tracker) mark(e *entry) {
	if t.followed(e) && !e.marked {
		e.marked, t.queue = true, append(t.queue, e)
		signal(t.wake)
	}
}

func (t *Tracker) markAll(entries set[*entry]) {
	for e := range entries {
		t.mark(e)
	}
}

// touch marks the entry that is, or controls, an object.
func (t *Tracker) touch(uid types.UID) {
	const depth = 3 // a pod, its ReplicaSet, their Deployment
	for range depth {
		if e := t.byUID[uid]; e != nil {
			t.mark(e)
		}
		uid = t.owners[uid]
	}
}

func (t *Tracker) checkIfMarked(e *entry) {
	if !e.marked {
		return
	}
	e.marked = false
	if t.held.has(e) {
		t.review(e)
	}
	if e.phase != watching {
		return
	}
	s := t.snapshot(e)
	check := e.kind.Check
	if e.idling {
		check = resources.CheckIdle
	}
	v := check(s)
	e.since = v.Since
	t.announceWarnings(e, v)
	t.streamLogs(e, s.Pods)
	t.revealQuotes(s.Pods)
	if v.State == resources.Waiting {
		v = t.keepWaiting(e, s, v)
	}
	if v.State != resources.Waiting && t.confirmed(e, s, v) {
		t.conclude(e, v)
		return
	}
	for _, f := range e.sources.all() {
		if f.err != nil {
			t.giveUp(e, cannotFollow(e.id, f.err))
		}
		f.ensure()
	}
	t.schedule(e, s.Now, v.RecheckAt, e.trackedAt.Add(diagnoseAfter), e.missedAt, t.deadline(e))
}

// keepWaiting acts on a verdict that is not final, and makes it final if time is up.
func (t *Tracker) keepWaiting(e *entry, s *resources.Snapshot, v resources.Verdict) resources.Verdict {
	if t.options.DeletePod == nil && len(v.Delete) > 0 {
		v.Message += fmt.Sprintf("; pod %s has to be deleted", v.Delete[0].Pod.Name)
	}
	e.waiting = v
	if s.Listed && len(v.Needs.Lookups) == 0 { // else the wait is for rollwatch's own reads
		e.waited = true
		t.announceProgress(e, v)
	}
	e.clock.note(v.Work, s.Now)
	t.updateSiblings(e)
	t.supply(e, v.Needs, s.Now)
	t.noteCrash(e, v.Culprit)
	if overdue, why := t.overdue(e, s.Now); overdue {
		return outOfTime(v, why)
	}
	if e.clock.expiredAt.IsZero() {
		t.deletePods(e, v.Delete)
	}
	return v
}

// confirmed says whether a final verdict rests on reads that are recent enough, and asks for them if not.
func (t *Tracker) confirmed(e *entry, s *resources.Snapshot, v resources.Verdict) bool {
	asOf := v.AsOf
	// A Job's end may be seen before its pods', whose logs are still owed.
	if e.StreamLogs && e.sources.pods != nil && (len(s.Pods) == 0 || slices.ContainsFunc(s.Pods, notOver)) {
		if e.logs.owedSince.IsZero() {
			e.logs.owedSince = s.Now
		}
		asOf = resources.Latest(asOf, e.logs.owedSince)
	}
	witness := e.sources.witness()
	return asOf.IsZero() || witness == nil || witness.freshSince(asOf)
}

func notOver(pod resources.Pod) bool {
	return pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

func (t *Tracker) supply(e *entry, needs resources.Needs, now time.Time) {
	if e.id.Namespace != "" && now.Sub(e.trackedAt) >= diagnoseAfter {
		t.warningsIn(e.id.Namespace)
	}
	if needs.ClaimEvents {
		t.claimEventsIn(e.id.Namespace)
	}
	if needs.Nodes {
		t.watchNodes().readers.add(e)
	}
	for question, notBefore := range needs.Lookups {
		t.ask(question, notBefore, e)
	}
	if !e.missedAt.IsZero() && !e.missedAt.After(now) && e.sources.object != nil {
		e.sources.object.freshSince(e.missedAt) // a list from after the write settles whether it exists
	}
}

// schedule arranges another check at the first of some moments that is still to come.
func (t *Tracker) schedule(e *entry, now time.Time, moments ...time.Time) {
	if e.timer != nil {
		e.timer.Stop()
	}
	moments = slices.DeleteFunc(moments, func(moment time.Time) bool { return !moment.After(now) })
	if len(moments) > 0 {
		e.timer = time.AfterFunc(time.Until(slices.MinFunc(moments, time.Time.Compare)), func() { t.locked(func() { t.mark(e) }) })
	}
}

func (t *Tracker) announceWarnings(e *entry, v resources.Verdict) {
	for _, warning := range v.Warnings {
		if e.warned.put(warning, true) {
			t.emit(report.Notice{Level: report.Warning, ID: e.id, Source: e.Source, Message: resources.Sentence(warning)})
		}
	}
}

func (t *Tracker) announceProgress(e *entry, v resources.Verdict) {
	if progress := (report.Progress{ID: e.id, Waiting: v.Message, Ready: v.Ready, Total: v.Total}); progress != e.said {
		e.said = progress
		t.emit(progress)
	}
}

func (t *Tracker) deletePods(e *entry, deletions []resources.Deletion) {
	for _, deletion := range deletions {
		if t.options.DeletePod == nil || t.deleting[deletion.Pod.UID] {
			continue
		}
		t.deleting[deletion.Pod.UID] = true
		go func() {
			if err := t.options.DeletePod(t.ctx, e.id, deletion.Pod, deletion.Why); err != nil && t.ctx.Err() == nil {
				t.locked(func() { t.giveUp(e, fmt.Errorf("%s: cannot replace pod %s: %w", e.id, deletion.Pod.Name, err)) })
			}
		}()
	}
}

// giveUp ends every wait with an error that is not the resource's fault.
func (t *Tracker) giveUp(e *entry, err error) {
	if e.err == nil && e.phase == watching {
		e.err = err
		t.troubled.add(e)
		t.wakeWaiters()
	}
}

func cannotFollow(id manifest.ID, err error) error {
	return fmt.Errorf("%s cannot be watched: %w", id, err)
}
