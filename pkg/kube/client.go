// Package kube is rollwatch's connection to the API server: requests that
// outlast a flaky cluster, discovery on demand, and watches that heal.
package kube

import (
	"context"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"github.com/rollwatch/rollwatch/pkg/report"
)

// Client talks to one cluster. It has no rate limit, only a bound on the
// requests under way at once.
type Client struct {
	// OutageLimit is how long one request is retried. Set it before the first request.
	OutageLimit time.Duration

	config *rest.Config
	http   *http.Client
	server *url.URL
	dialer *connrotation.Dialer
	emit   report.Sink
	// patience is how long an answer may take before its connection is presumed dead.
	patience time.Duration
	slots    chan struct{}

	groups   sync.Map // schema.GroupVersion -> func() ([]Resource, error)
	warnings sync.Map // server warnings already shown
	contact  contact
}

// Concurrency bounds the requests under way at once, watches apart. It stays
// under the 100 streams that an API server allows on one connection.
const Concurrency = 64

const (
	dialTimeout     = 5 * time.Second
	defaultPatience = 40 * time.Second // longer than the slowest admission webhook
)

// New returns a client. config.Timeout, if set, bounds each attempt at a request.
func New(config *rest.Config, emit report.Sink) (*Client, error) {
	c := &Client{OutageLimit: 10 * time.Minute, emit: emit, patience: defaultPatience, slots: make(chan struct{}, Concurrency)}
	config = rest.CopyConfig(config)
	if config.Timeout > 0 {
		c.patience, config.Timeout = config.Timeout, 0 // a client-wide timeout would cut watches
	}
	if config.Dial == nil {
		config.Dial = (&net.Dialer{Timeout: dialTimeout, KeepAlive: 15 * time.Second}).DialContext
	}
	c.dialer = connrotation.NewDialer(config.Dial)
	config.Dial = c.dialer.DialContext
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return &firstConnection{next: next, open: make(chan struct{})}
	})

	c.config = config
	var err error
	if c.server, _, err = rest.DefaultServerUrlFor(config); err != nil {
		return nil, err
	}
	if c.http, err = rest.HTTPClientFor(config); err != nil {
		return nil, err
	}
	return c, nil
}

// Close ends the client's connections.
func (c *Client) Close() { c.dialer.CloseAll() }

// Ping sends one cheap request, and fails only if the cluster is out of sight.
// It also opens the connection, so that the handshake can overlap other work.
func (c *Client) Ping(ctx context.Context) error {
	_, err := c.attempt(ctx, request{method: http.MethodGet, path: "/version", urgent: true}, false)
	if err != nil && Transient(err) {
		return err
	}
	return nil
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
