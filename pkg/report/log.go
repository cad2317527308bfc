package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/fatih/color"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

const (
	routineLines  = 20                     // per label and stage, before the rest are only counted
	progressAfter = 500 * time.Millisecond // a wait starts with states that pass at once
	progressEvery = 3 * time.Second        // for one resource
	summaryEvery  = 10 * time.Second       // for counts, and for resources too many to follow one by one
	heartbeat     = 20 * time.Second
	summaryRows   = 5
)

type logMode struct {
	verbose  bool
	live     bool // the live view shows progress
	attended bool // someone is at the terminal, and may be answering a question
}

// runLog tells the story of a run in lines that are only ever appended.
type runLog struct {
	logMode
	*console
	printed     map[string]int // routine lines of this stage, by label
	counted     tally          // routine lines that are not yet accounted for
	shown       map[manifest.ID]shownProgress
	lastSummary time.Time
	lastRetry   time.Time
	retries     int // since the last line about one
}

type shownProgress struct {
	text string
	at   time.Time
}

func newRunLog(out *console, mode logMode) *runLog {
	return &runLog{logMode: mode, console: out, printed: map[string]int{}, shown: map[manifest.ID]shownProgress{}, lastSummary: time.Now()}
}

func (l *runLog) read(event Event) {
	switch e := event.(type) {
	case Started:
		l.print(l.colours.paint(strong, l.run.title()))
	case StageStarted:
		l.stage(e)
	case PhaseEnded:
		if l.verbose {
			l.say(faint, "debug", fmt.Sprintf("phase %s took %s", e.Phase, e.Duration.Round(time.Millisecond)))
		}
	case Acted:
		l.acted(e)
	case Progress:
		l.progress(l.run.byID[e.ID])
	case Notice:
		l.notice(e)
	case Retried:
		l.retried(e)
	case Logged:
		l.logged(e)
	case Settled:
		l.settled(e)
	case Finished:
		l.flushCounts()
	}
}

func (l *runLog) stage(e StageStarted) {
	l.flushCounts()
	clear(l.printed)
	banner := "== " + e.Name
	if e.Count > 0 {
		banner += " (" + plural(e.Count, "object") + ")"
	}
	l.print(l.colours.paint(strong, banner))
}

func (l *runLog) acted(e Acted) {
	label, text := string(e.Action), joined(": ", l.run.name(e.ID), e.Reason)
	switch {
	case e.Action == None:
	case e.Action == Kept, e.Action == Pruned, e.Action == Recreated:
		l.say(caution, label, text)
	case e.Action == Unchanged && e.Reason == "" && !l.verbose:
		l.counted.add(label, 1)
	case e.Action == Unchanged:
		l.say(faint, label, text)
	default:
		l.routine(usual, label, text)
	}
}

func (l *runLog) settled(e Settled) {
	delete(l.shown, e.ID)
	name, waited := l.run.name(e.ID), !l.run.byID[e.ID].since.IsZero()
	if e.Rollback {
		name += " (rolled back)"
	}
	if waited {
		name += " after " + elapsed(e.Duration)
	}
	text := joined(": ", name, e.Message)
	switch {
	case e.Verdict == Failed:
		l.routine(bad, "failed", text)
	case e.Verdict == TimedOut:
		l.routine(caution, "timed out", text)
	case e.Verdict != Succeeded: // the closing report lists what was still rolling
	case e.Message != "":
		l.say(good, "ok", text)
	case waited || l.verbose:
		l.routine(good, "ok", text)
	}
}

// routine prints a line of which a large deploy has thousands, or only counts it.
func (l *runLog) routine(tone color.Attribute, label, text string) {
	l.printed[label]++
	if l.verbose || l.printed[label] <= routineLines {
		l.say(tone, label, text)
	} else {
		l.counted.add("more "+label, 1)
	}
}

func (l *runLog) flushCounts() {
	if len(l.counted) > 0 {
		l.say(faint, "...", l.counted.String())
	}
	l.counted = nil
}

func (l *runLog) notice(e Notice) {
	switch {
	case e.Level == Warning:
		l.say(caution, "warning", joined(": ", l.run.place(e.ID, e.Source), e.Message))
	case e.Level != Debug:
		l.say(usual, "note", joined(": ", l.run.name(e.ID), e.Message))
	case l.verbose:
		l.say(faint, "debug", joined(": ", l.run.name(e.ID), e.Message))
	}
}

// retried keeps quiet about a lone retry, which is routine on a busy server.
func (l *runLog) retried(e Retried) {
	const worthMentioning = 3
	l.retries++
	text := e.Request + ": " + e.Cause
	if !l.verbose {
		if l.retries < worthMentioning || time.Since(l.lastRetry) < summaryEvery {
			return
		}
		text += " (" + plural(l.retries, "failed request") + ")"
	}
	l.say(caution, "retrying", text)
	l.retries, l.lastRetry = 0, time.Now()
}

func (l *runLog) logged(e Logged) {
	if e.Log.Previous {
		l.say(usual, "log", l.run.name(e.ID)+": last run of "+e.Log.Pod)
	}
	margin := l.colours.paint(faint, e.Log.Pod+"/"+e.Log.Container+" |") + " "
	l.print(strings.Join(each(e.Log.Lines, func(line string) string { return margin + line }), "\n"))
}

// progress prints what a resource waits for, if that is news and due.
func (l *runLog) progress(res *resource) {
	last := l.shown[res.id]
	due := !l.live && !l.crowded() && time.Since(res.since) >= progressAfter && time.Since(last.at) >= progressEvery
	if res.progress.Waiting != last.text && (due || l.verbose) {
		l.sayWaiting(res)
	}
}

func (l *runLog) sayWaiting(res *resource) {
	l.shown[res.id] = shownProgress{text: res.progress.Waiting, at: time.Now()}
	l.say(busy, "waiting", joined(": ", l.run.name(res.id), res.progress.Waiting))
}

func (l *runLog) crowded() bool { return l.run.waiting > routineLines }

// tick prints what was held back, and breaks a long silence.
func (l *runLog) tick() {
	if l.quiet {
		return
	}
	summaryDue := time.Since(l.lastSummary) >= summaryEvery
	if summaryDue {
		l.lastSummary = time.Now()
		l.flushCounts()
	}
	if l.live {
		return
	}
	unfinished := l.run.unfinished()
	for _, res := range unfinished {
		l.progress(res)
	}
	silent := time.Since(l.lastLine) >= heartbeat
	soFar := " (" + time.Since(l.run.began).Round(time.Second).String() + " so far)"
	switch {
	case len(unfinished) > 0 && (silent || summaryDue && l.crowded()):
		l.say(busy, "waiting", "for "+plural(len(unfinished), "resource")+soFar)
		first, _ := firstOf(unfinished, summaryRows)
		for _, res := range first {
			l.sayWaiting(res)
		}
	case silent && !l.attended:
		l.say(busy, "working", "still running"+soFar)
	}
}
