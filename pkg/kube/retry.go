package kube

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/rollwatch/rollwatch/pkg/report"
)

// ErrOutOfSight marks an error after which nobody knows what the cluster did.
var ErrOutOfSight = errors.New("the cluster is out of sight")

const (
	firstPause = 50 * time.Millisecond
	lastPause  = time.Second
	// A cluster that has never answered is more likely a wrong address than an outage.
	firstContactLimit = 10 * time.Second
	// Credentials that never worked get one refresh, and no more.
	loginAttempts = 2
	// Even late in an outage, a new request gets this many attempts.
	leastAttempts = 3
)

// finalError is an error that no retry may follow.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// unsentError is the end of a context, before an attempt was sent.
type unsentError struct{ error }

// OutageError is a request that was given up without a usable answer. It is an
// ErrOutOfSight, and wraps the cause of its context's end, if that ended it.
type OutageError struct {
	// Request is the method and path, and Fault what the last attempt met.
	Request, Fault string
	ended          error
}

func (e OutageError) Error() string {
	return fmt.Sprintf("%s: %s: %s", ErrOutOfSight, e.Request, e.Fault)
}

// Is reports that the error is an ErrOutOfSight.
func (e OutageError) Is(target error) bool { return target == ErrOutOfSight }

func (e OutageError) Unwrap() error { return e.ended }

// Lasting returns the error apart from the end of its context.
func (e OutageError) Lasting() error { return OutageError{Request: e.Request, Fault: e.Fault} }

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
	began   time.Time // of the first fault
	count   int
	logins  int
	fault   string // the latest, fit to print
	// confirmed says that the latest attempt went to a server that was ready.
	confirmed bool
}

func (c *Client) retries(r request) *retries { return &retries{client: c, request: r} }

// wait pauses before the next attempt, or returns the error to give up with.
func (r *retries) wait(ctx context.Context, cause error) error {
	if final := (finalError{}); errors.As(cause, &final) {
		return final.error
	}
	if ctx.Err() != nil {
		if unsent := (unsentError{}); r.request.changes && !errors.As(cause, &unsent) && !refused(cause) {
			r.fault = cmp.Or(r.fault, "the write got no answer")
		}
		return r.ended(ctx)
	}
	if !Transient(cause) && !r.deniedTooSoon(ctx, cause) {
		return cause
	}
	if r.count++; r.count == 1 {
		r.began = time.Now()
	}
	r.fault = r.describe(cause)
	r.client.contact.lose(errors.New(r.fault))
	if err := r.giveUp(cause); err != nil {
		return err
	}
	r.client.emit(report.Retried{Request: r.request.String(), Cause: r.fault})

	if Pause(ctx, min(retryPause(r.count, cause), r.client.OutageLimit)) != nil {
		return r.ended(ctx)
	}
	return nil
}

func (r *retries) describe(cause error) string {
	switch {
	case errors.Is(cause, io.EOF), errors.Is(cause, io.ErrUnexpectedEOF), errors.Is(cause, syscall.ECONNRESET):
		return "the connection was cut"
	case r.request.sensitive:
		return Withhold(cause)
	}
	return cause.Error()
}

// ended returns the error of a request whose context has ended.
func (r *retries) ended(ctx context.Context) error {
	if r.fault == "" {
		return context.Cause(ctx)
	}
	return OutageError{Request: r.request.String(), Fault: r.fault, ended: context.Cause(ctx)}
}

// giveUp returns an error once a fault has outlasted the hope that it passes.
func (r *retries) giveUp(cause error) error {
	contact, server := r.client.contact.soFar(), r.client.Address()
	lasted := time.Since(r.began)
	if !contact.lostSince.IsZero() && r.count >= leastAttempts {
		lasted = max(lasted, time.Since(contact.lostSince))
	}
	if apierrors.IsUnauthorized(cause) {
		r.logins++
	}
	switch {
	case !contact.made && (hopeless(cause) || lasted > min(firstContactLimit, r.client.OutageLimit)):
		return fmt.Errorf("cannot reach the cluster at %s: %s", server, r.fault)
	case !contact.authorized && r.logins >= loginAttempts:
		return fmt.Errorf("the cluster at %s refused the credentials: %s", server, r.fault)
	case lasted > r.client.OutageLimit:
		return OutageError{Request: r.request.String(), Fault: r.fault}
	}
	return nil
}

// deniedTooSoon says whether a 403 may come from a server that has just
// restarted, and denies everything until it has loaded its roles.
func (r *retries) deniedTooSoon(ctx context.Context, cause error) bool {
	status, _ := Status(cause)
	if r.confirmed || status.Code != http.StatusForbidden || !strings.Contains(status.Message, `" cannot `) || !r.client.contact.soFar().shaken {
		return false
	}
	r.confirmed = !r.client.starting(ctx)
	return true
}

func refused(err error) bool {
	_, answered := Status(err)
	return answered && !Transient(err)
}

// retryPause is Backoff after any wait that the server asked for.
func retryPause(n int, cause error) time.Duration {
	var throttled throttledError
	errors.As(cause, &throttled)
	return throttled.after + Backoff(n)
}

// Backoff returns the pause before the nth retry.
func Backoff(n int) time.Duration {
	pause := min(firstPause<<min(max(n-1, 0), 8), lastPause)
	return pause/2 + rand.N(pause/2)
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
