package kube

import (
	"net/http"
	"sync"
	"time"
)

// contact remembers how the conversation with the server is going.
type contact struct {
	mu         sync.Mutex
	made       bool          // the server has answered at least once
	authorized bool          // and has accepted our credentials
	lost       error         // why the latest request got no usable answer; nil if it did
	skew       time.Duration // the server's clock minus ours, never overstated
}

func (c *contact) answered(response *http.Response) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.made, c.lost = true, nil
	c.authorized = c.authorized || response.StatusCode != http.StatusUnauthorized
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		c.skew = time.Until(date)
	}
}

func (c *contact) lose(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lost = cause
}

func (c *contact) history() (made, authorized bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.made, c.authorized
}

// OutOfSight returns why the cluster is not answering now, or nil if it is.
func (c *Client) OutOfSight() error {
	c.contact.mu.Lock()
	defer c.contact.mu.Unlock()
	return c.contact.lost
}

// Reached says whether the server has ever answered.
func (c *Client) Reached() bool {
	made, _ := c.contact.history()
	return made
}

// ServerTime returns the time on the server's clock, up to a second early.
func (c *Client) ServerTime() time.Time {
	c.contact.mu.Lock()
	defer c.contact.mu.Unlock()
	return time.Now().Add(c.contact.skew)
}
