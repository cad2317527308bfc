// Package apply makes every write: dry runs, applies, recreations, deletions,
// and the release's record and lock.
package apply

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rollwatch/rollwatch/internal/parallel"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// Writer changes objects, and remembers what it did.
type Writer struct {
	Client *kube.Client
	Emit   report.Sink
	// Patience bounds a wait for a webhook, or for an object to go.
	Patience time.Duration
	// Gate is asked just before each real write; it is how the lock stops them.
	Gate func(ctx context.Context) error
	// GiveUp is closed when waiting for a webhook has become pointless.
	GiveUp <-chan struct{}
	// KeepPreviews keeps the answers of dry runs, for a diff.
	KeepPreviews bool

	changed atomic.Bool
	noticed sync.Map // messages already shown
	mu      sync.Mutex
	writes  map[manifest.ID]plan.Write
	dropped map[manifest.ID]bool
}

// Changed says whether any write was sent that may have been committed.
func (w *Writer) Changed() bool { return w.changed.Load() }

// Journal returns what the writer has done.
func (w *Writer) Journal() plan.Journal {
	w.mu.Lock()
	defer w.mu.Unlock()
	return plan.Journal{Writes: maps.Clone(w.writes), Dropped: maps.Clone(w.dropped)}
}

// EventDone notes that these hooks' event has succeeded.
func (w *Writer) EventDone(hooks []*plan.Step) {
	for _, hook := range hooks {
		w.note(hook, func(write *plan.Write) { write.EventDone = true })
	}
}

func (w *Writer) note(step *plan.Step, change func(*plan.Write)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.writes == nil {
		w.writes = map[manifest.ID]plan.Write{}
	}
	write, known := w.writes[step.ID()]
	if !known {
		write.Step = step
	}
	change(&write)
	w.writes[step.ID()] = write
}

func (w *Writer) drop(id manifest.ID, dropped bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.dropped == nil {
		w.dropped = map[manifest.ID]bool{}
	}
	if delete(w.dropped, id); dropped {
		w.dropped[id] = true
	}
}

// real returns the options of a write that is not a dry run.
func (w *Writer) real() kube.WriteOptions {
	return kube.WriteOptions{Before: func(ctx context.Context, _ bool) error {
		if err := w.Gate(ctx); err != nil {
			return err
		}
		w.changed.Store(true)
		return nil
	}}
}

var dryRun = kube.WriteOptions{DryRun: true}

// All works on every value concurrently. It gathers their problems in order,
// and returns any other error in their place.
func All[T any](values []T, work func(T) error) error {
	errs := make([]error, len(values))
	parallel.Each(kube.Concurrency, values, func(i int, value T) { errs[i] = work(value) })
	return Gather(errs)
}

// Gather joins the problems among some errors, unless one of them is of another type.
func Gather(errs []error) error {
	var problems manifest.Problems
	for _, err := range errs {
		switch err := err.(type) { //nolint:errorlint // a wrapped problem is more than a problem
		case nil:
		case manifest.Problem:
			problems = append(problems, err)
		case manifest.Problems:
			problems = append(problems, err...)
		default:
			return err
		}
	}
	return problems.Err()
}
