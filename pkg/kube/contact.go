package kube

import (
	"net/http"
	"sync"
	"time"
)

// contact remembers how the conversation with the server is going.
type contact struct {
	mu sync.Mutex
	history
	lost error         // why the latest request got no usable answer; nil if it did
	skew time.Duration // the server's clock minus ours, never overstated
}

type history struct {
	made       bool      // the server has answered at least once
	authorized bool      // and has accepted our credentials
	shaken     bool      // some request has met a fault
	lostSince  time.Time // no request has had a usable answer since; zero if the latest had
}

// answered notes a response, and the refusal that it holds, if any.
func (c *contact) answered(response *http.Response, refusal error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.made = true
	if refusal == nil || !Transient(refusal) {
		c.authorized, c.lost, c.lostSince = true, nil, time.Time{}
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		c.skew = time.Until(date)
	}
}

func (c *contact) lose(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lost == nil {
		c.lostSince = time.Now()
	}
	c.lost, c.shaken = cause, true
}

func (c *contact) soFar() history {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.history
}

// OutOfSight returns why the cluster is not answering now, or nil if it is.
func (c *Client) OutOfSight() error {
	c.contact.mu.Lock()
	defer c.contact.mu.Unlock()
	return c.contact.lost
}

// Reached says whether the server has ever answered.
func (c *Client) Reached() bool { return c.contact.soFar().made }

// ServerTime returns the time on the server's clock, up to a second early.
func (c *Client) ServerTime() time.Time {
	c.contact.mu.Lock()
	defer c.contact.mu.Unlock()
	return time.Now().Add(c.contact.skew)
}
