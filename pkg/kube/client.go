// Package kube is rollwatch's connection to the API server: requests that
// outlast a flaky cluster, discovery on demand, and watches that heal.
package kube

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"github.com/rollwatch/rollwatch/pkg/report"
)

// Client talks to one cluster. It has no rate limit, only a bound on the
// requests under way at once.
type Client struct {
	// OutageLimit is how long an outage may last before requests give up. Set it before the first request.
	OutageLimit time.Duration

	config *rest.Config
	http   *http.Client
	server *url.URL
	dialer *connrotation.Dialer
	emit   report.Sink
	// patience is how long an answer may take before its connection is presumed dead.
	patience time.Duration
	window   *window

	groups    sync.Map         // schema.GroupVersion -> func() ([]Resource, error)
	firstMiss func() time.Time // when discovery first lacked an expected kind
	warnings  sync.Map         // server warnings already shown
	contact   contact
	versions  versions
}

const (
	dialTimeout     = 5 * time.Second
	defaultPatience = 40 * time.Second // longer than the slowest admission webhook
)

// New returns a client. config.Timeout, if set, bounds each attempt at a request.
func New(config *rest.Config, emit report.Sink) (*Client, error) {
	c := &Client{OutageLimit: 10 * time.Minute, emit: emit, patience: defaultPatience, window: newWindow(), firstMiss: sync.OnceValue(time.Now)}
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
		pingWhenQuiet(next)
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
	if config.ExecProvider != nil {
		c.http.Transport = interruptible{c.http.Transport}
	}
	return c, nil
}

// Address returns the server's URL, without any password.
func (c *Client) Address() string { return c.server.Redacted() }

// Close ends the client's connections.
func (c *Client) Close() { c.dialer.CloseAll() }

// Dial opens the connection, so that the handshake can overlap other work. Real requests report what is wrong.
func (c *Client) Dial(ctx context.Context) {
	_, _ = c.attempt(ctx, request{method: http.MethodGet, path: "/version", urgent: true}, false)
}

// Ping returns nil once the cluster answers, whatever it says.
func (c *Client) Ping(ctx context.Context) error {
	_, err := c.do(ctx, request{method: http.MethodGet, path: "/version", urgent: true})
	if _, answered := Status(err); answered {
		return nil
	}
	return err
}

// starting says whether the server declares that it is not ready yet.
func (c *Client) starting(ctx context.Context) bool {
	_, err := c.attempt(ctx, request{method: http.MethodGet, path: "/readyz", urgent: true}, false)
	return err != nil && Transient(err)
}
