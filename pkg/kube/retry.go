package kube

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollwatch/rollwatch/pkg/report"
)

// ErrOutOfSight marks an error after which nobody knows what the cluster did.
var ErrOutOfSight = errors.New("the cluster is out of sight")

const (
	firstPause = 50 * time.Millisecond
	lastPause  = time.Second
	// A cluster that has never answered is more likely a wrong address than an outage.
	firstContactLimit = 3 * time.Second
	// Credentials that never worked get one refresh, and no more.
	loginAttempts = 2
)

// finalError is an error that no retry may follow.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// throttledError is a refusal that came with Retry-After.
type throttledError struct {
	error
	after time.Duration
}

func (e throttledError) Unwrap() error { return e.error }

// retries paces the attempts at one request.
type retries struct {
	client  *Client
	request request
	began   time.Time
	count   int
}

func (c *Client) retries(r request) *retries {
	return &retries{client: c, request: r, began: time.Now()}
}

// wait pauses before the next attempt, or returns the error to give up with.
func (r *retries) wait(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if final := (finalError{}); errors.As(cause, &final) {
		return final.error
	}
	r.count++
	made, authorized := r.client.contact.history()
	switch {
	case !made && (hopeless(cause) || time.Since(r.began) > firstContactLimit):
		return fmt.Errorf("cannot reach the cluster at %s: %w", r.client.server.Redacted(), cause)
	case apierrors.IsUnauthorized(cause) && !authorized && r.count >= loginAttempts:
		return fmt.Errorf("the cluster at %s refused the credentials: %w", r.client.server.Redacted(), cause)
	case !Transient(cause):
		return cause
	case time.Since(r.began) > r.client.OutageLimit:
		return fmt.Errorf("%w: %w", ErrOutOfSight, cause)
	}
	if r.request.sensitive {
		cause = errors.New(Withhold(cause))
	}
	r.client.contact.lose(cause)
	r.client.emit(report.Retried{Request: r.request.String(), Cause: cause.Error()})

	pause := Backoff(r.count)
	if throttled := (throttledError{}); errors.As(cause, &throttled) {
		pause += throttled.after
	}
	return Pause(ctx, pause)
}

// Backoff returns the pause before the nth retry.
func Backoff(n int) time.Duration {
	pause := min(firstPause<<min(max(n-1, 0), 8), lastPause)
	return pause/2 + rand.N(pause/2) //nolint:gosec // jitter
}

// Pause waits, unless the context ends first.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// hopeless recognises failures of the client's own configuration.
func hopeless(err error) bool {
	var certificate *tls.CertificateVerificationError
	return errors.As(err, &certificate) || strings.Contains(err.Error(), "getting credentials")
}

// Transient says whether the same request may get a different answer because
// the fault is in the server or on the way to it.
func Transient(err error) bool {
	status, answered := Status(err)
	if !answered {
		return true
	}
	switch status.Code {
	case http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusTooManyRequests,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return !denied(status)
	case http.StatusInternalServerError:
		// The server also answers 500 to objects that it can never accept.
		return !denied(status) && !WebhookUnreachable(err) && !containsAny(status.Message,
			"typed patch object", "typed live object", "failed to convert", "failed to merge", "failed to prune",
			"request is too large", "larger than max", "Too long", "failed to allocate", "returned invalid")
	}
	return false
}

func denied(status metav1.Status) bool { return strings.Contains(status.Message, "denied the request") }

// WebhookUnreachable says whether a request failed because a webhook did not answer.
func WebhookUnreachable(err error) bool {
	status, _ := Status(err)
	return !denied(status) && containsAny(status.Message, "failed calling webhook", "conversion webhook for")
}

// Status returns the server's answer inside an error, if there is one.
func Status(err error) (metav1.Status, bool) {
	var refusal apierrors.APIStatus
	if !errors.As(err, &refusal) {
		return metav1.Status{}, false
	}
	return refusal.Status(), true
}

func containsAny(text string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}
