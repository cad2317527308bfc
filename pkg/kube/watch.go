package kube

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// A silent watch looks exactly like a quiet one. So the server is asked to end
// each after watchTerm, and one that outlives that by watchSlack is dead.
const (
	watchTerm  = 10 * time.Second
	watchSlack = 3 * time.Second
)

// Handler receives what a watch sees, from one goroutine.
type Handler[T metav1.Object] struct {
	// Listed gives the whole selection: at the start, and again whenever events were lost.
	Listed func(items []T)
	// Changed gives an object that was added or modified.
	Changed func(item T)
	// Deleted gives the last state of an object that was deleted or left the selection.
	Deleted func(item T)
}

// Watch lists the selected objects and follows them until the context ends or
// the server refuses for good. It never returns nil.
func Watch[T metav1.Object](ctx context.Context, c *Client, codec Codec[T], ref Ref, selector Selector, handler Handler[T]) error {
	for lists := 1; ; lists++ {
		items, version, err := ListAt(ctx, c, codec, ref, selector)
		if err != nil {
			return err
		}
		handler.Listed(items)
		selector.Cached = false // after a fault, a cache may be behind what was seen
		w := watcher[T]{client: c, codec: codec, ref: ref, handler: handler, version: version, request: request{
			method: http.MethodGet, path: ref.path(), query: selector.query(), accept: codec.watchType,
		}}
		if err := w.follow(ctx); !errors.Is(err, errRelist) {
			return err
		}
		if err := Pause(ctx, Backoff(lists)); err != nil {
			return err
		}
	}
}

var errRelist = errors.New("the watch cannot resume")

type watcher[T metav1.Object] struct {
	client  *Client
	codec   Codec[T]
	ref     Ref
	request request
	handler Handler[T]
	version string // of the last event handled
}

// follow resumes the watch from its last event for as long as that is possible.
func (w *watcher[T]) follow(ctx context.Context) error {
	w.request.query.Set("watch", "true")
	w.request.query.Set("allowWatchBookmarks", "true")
	w.request.query.Set("timeoutSeconds", strconv.Itoa(int(watchTerm.Seconds())))
	retries := w.client.retries(w.request)
	for {
		began, from := time.Now(), w.version
		err := w.stream(ctx)
		if w.version != from || time.Since(began) > lastPause {
			retries = w.client.retries(w.request)
			if errors.Is(err, io.EOF) {
				continue
			}
		}
		if expired(err) || errors.Is(err, errSilent) || Says(err, "Too large resource version") {
			return errRelist
		}
		if err := retries.wait(ctx, err); err != nil {
			return err
		}
	}
}

func (w *watcher[T]) stream(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, watchTerm+watchSlack, errSilent)
	defer cancel()
	w.request.query.Set("resourceVersion", w.version)
	body, err := w.client.open(ctx, w.request)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	next := w.codec.stream(body)
	for {
		kind, item, err := next()
		if err != nil {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return err
		}
		w.version = item.GetResourceVersion()
		w.client.versions.see(w.ref, w.version)
		switch kind {
		case watch.Added, watch.Modified:
			w.handler.Changed(item)
		case watch.Deleted:
			w.handler.Deleted(item)
		default: // a bookmark only moves the version on
		}
	}
}
