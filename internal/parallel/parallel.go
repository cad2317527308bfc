// Package parallel spreads independent work over goroutines.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// Each works on every value, starting them in order, with a bound on those under way.
func Each[T any](workers int, values []T, work func(i int, value T)) {
	var next atomic.Int64
	var group sync.WaitGroup
	for range min(workers, len(values)) {
		group.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(values); i = int(next.Add(1)) - 1 {
				work(i, values[i])
			}
		})
	}
	group.Wait()
}

// Compute is Each for work that needs only a processor.
func Compute[T any](values []T, work func(i int, value T)) { Each(runtime.GOMAXPROCS(0), values, work) }

// Abandonable returns when ctx ends, even if the work cannot be stopped, as a
// read from a pipe cannot. The work then goes on by itself, and its result is lost.
func Abandonable[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var result, none T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
