package kube

import (
	"context"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// A connection can die without closing. These add up to less than a lock's
// lease, where client-go's own take 45 s.
const (
	pingAfter   = 2 * time.Second
	pingTimeout = 3 * time.Second
)

// pingWhenQuiet has HTTP/2 test a quiet connection, and drop it if it is dead.
func pingWhenQuiet(next http.RoundTripper) {
	switch next := next.(type) {
	case *http.Transport:
		next.HTTP2 = &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout}
	case utilnet.RoundTripperWrapper:
		pingWhenQuiet(next.WrappedRoundTripper())
	}
}

// firstConnection holds requests back until the first has its connection.
// Otherwise each of them would pay for a TLS handshake that HTTP/2 then discards.
type firstConnection struct {
	next    http.RoundTripper
	claimed atomic.Bool
	open    chan struct{}
}

func (f *firstConnection) RoundTrip(r *http.Request) (*http.Response, error) {
	if f.claimed.CompareAndSwap(false, true) {
		open := sync.OnceFunc(func() { close(f.open) })
		defer open()
		trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { open() }}
		return f.next.RoundTrip(r.WithContext(httptrace.WithClientTrace(r.Context(), trace)))
	}
	select {
	case <-f.open:
		return f.next.RoundTrip(r)
	case <-r.Context().Done():
		return nil, context.Cause(r.Context())
	}
}

// interruptible returns when a request's context ends. client-go does not while
// a credential plugin runs, and one may wait for a person to log in.
type interruptible struct{ next http.RoundTripper }

func (i interruptible) RoundTrip(r *http.Request) (*http.Response, error) {
	type result struct {
		response *http.Response
		err      error
	}
	done := make(chan result)
	go func() {
		response, err := i.next.RoundTrip(r)
		select {
		case done <- result{response, err}:
		case <-r.Context().Done():
			if err == nil {
				_ = response.Body.Close()
			}
		}
	}()
	select {
	case result := <-done:
		return result.response, result.err
	case <-r.Context().Done():
		return nil, context.Cause(r.Context())
	}
}
