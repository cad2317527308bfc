package deploy

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rollwatch/rollwatch/pkg/apply"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/live"
	"github.com/rollwatch/rollwatch/pkg/release"
	"github.com/rollwatch/rollwatch/pkg/report"
	"github.com/rollwatch/rollwatch/pkg/status"
)

// run is one command's connection to the cluster.
type run struct {
	Options
	emit    report.Sink
	release release.Release
	client  *kube.Client
	reader  live.Reader
	writer  *apply.Writer
	tracker *status.Tracker
	// life ends on an interrupt, but outlasts the deadline.
	life context.Context
	// doing completes "the time limit passed ...".
	doing       string
	rollingBack bool
	// exitOnSuccess is not 0 for plan --exit-code.
	exitOnSuccess int
}

var errDeadline = errors.New("the run's time limit passed")

// execute frames a command's work with its first and last event.
func execute(ctx context.Context, command string, options Options, work func(context.Context, *run) error) report.Finished {
	began := time.Now()
	life, end := context.WithCancel(ctx)
	defer end()
	r := &run{Options: options.withDefaults(), life: life, doing: "before anything was written"}
	var masked report.Finished
	r.emit = report.Redacting(func(event report.Event) {
		if finished, last := event.(report.Finished); last {
			masked = finished
		}
		r.Events(event)
	})
	if r.Release != "" {
		r.release = release.Release{Name: r.Release, Namespace: r.Namespace}
	}
	r.emit(report.Started{Command: command, Context: r.KubeContext, Namespace: r.Namespace, Release: r.Release})

	err := r.timed(report.PhaseConnect, 0, r.connect)
	changed := false
	if err == nil {
		defer r.client.Close()
		ctx, cancel := r.withDeadline()
		defer cancel()
		err = r.afterDeadline(work(ctx, r))
		r.tracker.Close()
		changed = r.writer.Changed()
	}
	finished := r.outcome(err)
	finished.Changed, finished.Duration = changed, time.Since(began)
	r.emit(finished)
	return masked
}

func (r *run) connect() (err error) {
	if r.release.Named() {
		if err := r.release.Validate(); err != nil {
			return err
		}
	}
	if r.client, err = kube.New(r.Config, r.emit); err != nil {
		return err
	}
	r.client.OutageLimit = cmp.Or(r.Timeout, r.Waits.Progress, r.client.OutageLimit)
	go r.client.Dial(r.life)
	r.reader = live.Reader{Client: r.client, Emit: r.emit}
	r.writer = &apply.Writer{Client: r.client, Emit: r.emit, Patience: r.Waits.Progress, Gate: unlocked}
	r.startTracker(true)
	return nil
}

func unlocked(context.Context) error { return nil }

// startTracker begins a fresh set of verdicts.
func (r *run) startTracker(mayDeletePods bool) {
	if r.tracker != nil {
		r.tracker.Close()
	}
	options := status.Options{
		Waits: r.Waits, KeepWaiting: r.KeepWaiting, KubeContext: r.KubeContext,
		LogLines: r.LogLines, NoLogs: r.NoLogs, NoEvents: r.NoEvents,
	}
	if mayDeletePods {
		options.DeletePod = r.writer.DeletePod
	}
	failed := make(chan struct{})
	fail := sync.OnceFunc(func() { close(failed) })
	r.tracker = status.New(r.life, r.client, options, func(event report.Event) {
		r.emit(event)
		if settled, ok := event.(report.Settled); ok && (settled.Verdict == report.Failed || settled.Verdict == report.TimedOut) {
			fail()
		}
	})
	r.writer.GiveUp = failed
}

func (r *run) withDeadline() (context.Context, context.CancelFunc) {
	if r.Timeout == 0 {
		return context.WithCancel(r.life)
	}
	return context.WithTimeoutCause(r.life, r.Timeout, errDeadline)
}

const (
	tidyAfterInterrupt = 1200 * time.Millisecond
	tidyAfterDeadline  = 5 * time.Second
)

// tidying returns a context that outlives the run's by a moment, for freeing the lock.
func (r *run) tidying(ctx context.Context) (context.Context, context.CancelFunc) {
	tidy, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	after := func(trigger context.Context, grace time.Duration) func() bool {
		return context.AfterFunc(trigger, func() { time.AfterFunc(grace, func() { cancel(context.Cause(trigger)) }) })
	}
	stopLife, stopDeadline := after(r.life, tidyAfterInterrupt), after(ctx, tidyAfterDeadline)
	return tidy, func() {
		stopLife()
		stopDeadline()
		cancel(nil)
	}
}

func (r *run) timed(phase report.Phase, count int, work func() error) error {
	began := time.Now()
	err := work()
	r.emit(report.PhaseEnded{Phase: phase, Count: count, Duration: time.Since(began), Failed: err != nil})
	return err
}

func (r *run) notice(level report.Level, message string) {
	r.emit(report.Notice{Level: level, Message: message})
}
