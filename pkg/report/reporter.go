package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/report/internal/plain"
	"github.com/rollwatch/rollwatch/pkg/report/internal/terminal"
)

// Verbosity is how much people are told on stderr.
type Verbosity int

// The verbosities.
const (
	Quiet   Verbosity = iota - 1 // failures and the Result line
	Normal                       // routine lines collapse into counts
	Verbose                      // everything
)

// Options choose the outputs. A nil writer discards, and a nil Getenv is an empty environment.
type Options struct {
	Stdout, Stderr io.Writer
	Format         string // of stdout: "", "json" or "jsonl"
	Verbosity      Verbosity
	Prefix         bool // start each log line with [context][namespace]
	JUnitFile      string
	Version        string
	Getenv         func(string) string
}

// Reporter feeds the events of one run to every output.
type Reporter struct {
	mu      sync.Mutex
	run     *record
	readers []Sink // in the order in which they print
	log     *runLog
	live    *liveView // nil unless someone is watching a terminal
	stdout  *stream
	junit   *stream
	file    *os.File // behind junit
	timer   *time.Timer
	closed  bool
}

const tickInterval = 100 * time.Millisecond

// sanitise is applied to each event before any output sees it.
var sanitise = rewriter{
	name: plain.Line,
	text: func(_ manifest.ID, text string) string { return plain.Text(text) },
	line: plain.Line,
}

// New prepares the outputs, and fails if one of them cannot work.
func New(o Options) (*Reporter, error) {
	if o.Format != "" && o.Format != "json" && o.Format != "jsonl" {
		return nil, fmt.Errorf("unknown output format %q: use json or jsonl", o.Format)
	}
	o.Stdout, o.Stderr = cmp.Or(o.Stdout, io.Discard), cmp.Or(o.Stderr, io.Discard)
	if o.Getenv == nil {
		o.Getenv = func(string) string { return "" }
	}
	r := &Reporter{run: newRecord(o.Version), stdout: &stream{name: "stdout", to: o.Stdout}, junit: &stream{name: "the JUnit report"}}
	if o.JUnitFile != "" {
		file, err := os.Create(o.JUnitFile)
		if err != nil {
			return nil, fmt.Errorf("cannot write the JUnit report: %w", err)
		}
		r.file, r.junit.to = file, file
	}
	r.connect(o)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.timer = time.AfterFunc(tickInterval, r.tick)
	return r, nil
}

// connect lines up the readers. The closing report is the last on stderr, so
// that its Result line is too.
func (r *Reporter) connect(o Options) {
	stderr := &stream{name: "stderr", to: o.Stderr}
	colours := paletteFor(o.Stderr, o.Getenv)
	size := terminal.Open(o.Stderr)
	attended := size != nil && !inCI(o.Getenv)
	// Lines of JSON that reach the same terminal would tear the frame.
	if attended && o.Getenv("TERM") != "dumb" && o.Verbosity != Quiet && o.Format != "jsonl" {
		screen := terminal.NewScreen(o.Stderr)
		r.live = &liveView{run: r.run, screen: screen, size: size, colours: colours}
		r.readers = append(r.readers, r.live.read)
		stderr.to = screen
	}
	out := &console{
		run: r.run, to: stderr, colours: colours,
		quiet: o.Verbosity == Quiet, stamped: r.live == nil, prefixed: o.Prefix, lastLine: time.Now(),
	}
	r.log = newRunLog(out, logMode{verbose: o.Verbosity == Verbose, live: r.live != nil, attended: attended})
	r.readers = append(r.readers, r.log.read)

	switch o.Format {
	case "json":
		r.atFinish(func() { writeJSON(r.stdout, r.run) })
	case "jsonl":
		r.readers = append(r.readers, func(e Event) { writeJSONLine(r.stdout, r.run, e) })
	default:
		r.readers = append(r.readers, planPrinter{run: r.run, to: r.stdout, colours: paletteFor(o.Stdout, o.Getenv)}.read)
	}
	if r.file != nil {
		r.atFinish(func() { writeJUnit(r.junit, r.run) })
	}
	if metrics := newMetrics(r.run, out, o.Getenv); metrics != nil {
		r.readers = append(r.readers, metrics.read)
	}
	if o.Getenv("GITHUB_ACTIONS") == "true" {
		r.atFinish(github{run: r.run, out: out, getenv: o.Getenv}.publish)
	}
	r.atFinish(func() { stderr.print(closingReport(r.run, colours, o.Verbosity)) })
}

func (r *Reporter) atFinish(write func()) {
	r.readers = append(r.readers, func(e Event) {
		if _, ok := e.(Finished); ok {
			write()
		}
	})
}

func inCI(getenv func(string) string) bool {
	ci := getenv("CI")
	return ci != "" && ci != "false" && ci != "0" || getenv("GITHUB_ACTIONS") == "true"
}

// Emit is the Reporter's Sink. Events after Finished or Close are dropped.
func (r *Reporter) Emit(event Event) {
	event = sanitise.event(event)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || r.run.finished {
		return
	}
	r.run.read(event)
	for _, read := range r.readers {
		read(event)
	}
}

func (r *Reporter) tick() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || r.run.finished {
		return
	}
	r.log.tick()
	if r.live != nil {
		r.live.draw()
	}
	r.timer.Reset(tickInterval)
}

// Close clears the live view, and reports a failure to write stdout or the JUnit file.
func (r *Reporter) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil
	}
	r.closed = true
	r.timer.Stop()
	if r.live != nil {
		r.live.clear()
	}
	if r.file != nil {
		r.junit.fail(r.file.Close())
	}
	return errors.Join(r.stdout.err, r.junit.err)
}
