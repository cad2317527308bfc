package kube

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Concurrency bounds the requests under way at once, watches apart. It stays
// under the 100 streams that an API server allows on one connection.
const Concurrency = 64

const (
	// leastConcurrency keeps one slow request from holding up all the others.
	leastConcurrency = 4
	// recovery is how many answers without a 429 double the window again.
	recovery = 32
)

// window bounds the requests under way. It halves when the server says 429, by
// making each request take twice the room.
type window struct {
	room *semaphore.Weighted

	mu       sync.Mutex
	weight   int64
	accepted int
}

func newWindow() *window { return &window{room: semaphore.NewWeighted(Concurrency), weight: 1} }

// enter waits for room, and returns the function that gives it back with the request's result.
func (w *window) enter(ctx context.Context) (leave func(error), err error) {
	w.mu.Lock()
	weight := w.weight
	w.mu.Unlock()
	if w.room.Acquire(ctx, weight) != nil {
		return nil, context.Cause(ctx)
	}
	return func(result error) {
		w.adapt(weight, apierrors.IsTooManyRequests(result))
		w.room.Release(weight)
	}, nil
}

func (w *window) adapt(weight int64, throttled bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case weight != w.weight: // it speaks of an earlier window, so a burst of 429s counts once
	case throttled:
		w.weight, w.accepted = min(2*weight, Concurrency/leastConcurrency), 0
	case w.accepted+1 == recovery:
		w.weight, w.accepted = max(weight/2, 1), 0
	default:
		w.accepted++
	}
}
