package status

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/report"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

// conclude fixes an entry's verdict. It settles once its logs and events are in.
func (t *Tracker) conclude(e *entry, v resources.Verdict) {
	if v.State == resources.TimedOut && v.Failing != "" {
		v.State, v.Message = resources.Failed, v.Failing
	}
	e.result.Duration, e.result.ExitCode = time.Since(e.trackedAt), v.ExitCode
	e.result.Verdict, e.result.Message = report.Succeeded, v.Message
	if e.err = nil; v.Unknown {
		e.err = fmt.Errorf("%w: the end of %s was not seen", kube.ErrOutOfSight, e.id)
	}
	if v.State != resources.Succeeded {
		e.result.Verdict = report.Failed
		if v.State == resources.TimedOut {
			e.result.Verdict = report.TimedOut
		}
		e.result.Message, e.result.Hint, e.result.More = resources.Sentence(v.Message), v.Hint, t.more(e, v.Culprit)
		t.gathering.add(e)
		if len(t.troubled) == 0 {
			t.troubleAt = time.Now()
		}
	}
	t.troubled.put(e, v.State != resources.Succeeded)
	if v.State == resources.Succeeded && t.mayHold(e) {
		t.hold(e)
	}
	t.stopWatching(e)

	streams := slices.Collect(maps.Values(e.logs.streams))
	if v.State == resources.Succeeded && len(streams) == 0 {
		t.settle(e)
		return
	}
	t.wakeWaiters()
	go func() {
		t.gather(t.ctx, e, v, streams)
		t.locked(func() { t.settle(e) })
	}()
}

func (t *Tracker) gather(ctx context.Context, e *entry, v resources.Verdict, streams []*stream) {
	var work sync.WaitGroup
	for _, s := range streams {
		work.Go(s.drain)
	}
	if v.State != resources.Succeeded {
		ctx, cancel := context.WithTimeout(ctx, evidenceLimit)
		defer cancel()
		work.Go(func() { t.gatherEvents(ctx, e, v) })
		work.Go(func() { t.gatherLog(ctx, e, v.Culprit) })
	}
	work.Wait()
}

func (t *Tracker) stopWatching(e *entry) {
	e.phase = concluded
	if e.timer != nil {
		e.timer.Stop()
	}
	t.updateSiblings(e)
	if !t.held.has(e) {
		t.release(e)
	}
}

// release parts an entry from its watches.
func (t *Tracker) release(e *entry) {
	delete(t.held, e)
	for _, f := range e.sources.all() {
		delete(f.readers, e)
	}
	if t.byUID[e.uid] == e {
		delete(t.byUID, e.uid)
	}
	e.before, e.applied, e.live = nil, nil, nil // in a large deploy these are most of the memory
}

func (t *Tracker) settle(e *entry) {
	if e.phase == settled {
		return
	}
	e.phase = settled
	delete(t.gathering, e)
	for _, s := range e.logs.streams {
		s.stop()
	}
	quiet := e.idling && e.result.Verdict == report.Succeeded
	if !quiet {
		t.emit(e.result)
	}
	if t.entries[e.id] != e {
		return
	}
	if quiet {
		delete(t.entries, e.id)
	}
	for w := range t.waiters {
		delete(w.pending, e.id)
	}
	t.wakeWaiters()
}

// cutShort settles an entry with what is known now.
func (t *Tracker) cutShort(e *entry) {
	if e.phase < concluded {
		e.result.Message, e.result.Duration = e.waiting.Message, time.Since(e.trackedAt)
		t.stopWatching(e)
	}
	t.release(e)
	t.settle(e)
}
