package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/rollwatch/rollwatch/pkg/report"
)

type request struct {
	method, path string
	query        url.Values
	accept       string // JSON if empty
	contentType  string
	body         []byte
	// sensitive says that the server's words about this request may quote a Secret.
	sensitive bool
	// changes says that the request is a write, and no dry run.
	changes bool
	// urgent requests do not queue behind the others.
	urgent bool
	// before runs ahead of each attempt; see WriteOptions.Before.
	before func(ctx context.Context, retry bool) error
}

func (r request) String() string { return r.method + " " + r.path }

var errSilent = errors.New("the server did not answer in time")

// do sends a request until it gets an answer that trying again cannot change.
func (c *Client) do(ctx context.Context, r request) ([]byte, error) {
	retries, unsure := c.retries(r), false
	for {
		data, err := c.attempt(ctx, r, unsure)
		if err == nil {
			return data, nil
		}
		unsure = unsure || mayHaveCommitted(err)
		if err := retries.wait(ctx, err); err != nil {
			return nil, err
		}
	}
}

// mayHaveCommitted is false for a request that never left, or was turned away at the door.
func mayHaveCommitted(err error) bool {
	if status, answered := Status(err); answered {
		return status.Code >= http.StatusInternalServerError || status.Code == http.StatusRequestTimeout
	}
	var network *net.OpError
	return !errors.As(err, &network) || network.Op != "dial"
}

func (c *Client) attempt(ctx context.Context, r request, unsure bool) (data []byte, err error) {
	if !r.urgent {
		leave, full := c.window.enter(ctx)
		if full != nil {
			return nil, unsentError{full}
		}
		defer func() { leave(err) }()
	}
	if r.before != nil {
		if err := r.before(ctx, unsure); err != nil {
			return nil, finalError{err}
		}
	}
	if ctx.Err() != nil {
		return nil, unsentError{context.Cause(ctx)}
	}
	ctx, stop := c.withPatience(ctx)
	defer stop()
	body, err := c.open(ctx, r)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	return io.ReadAll(body)
}

// withPatience bounds an attempt. Its clock starts after any credential plugin, which may wait for a person.
func (c *Client) withPatience(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	clock := time.AfterFunc(math.MaxInt64, func() { cancel(errSilent) })
	trace := &httptrace.ClientTrace{GetConn: func(string) { clock.Reset(c.patience) }}
	return httptrace.WithClientTrace(ctx, trace), func() {
		clock.Stop()
		cancel(nil)
	}
}

// open sends a request once and returns the body of a successful answer.
func (c *Client) open(ctx context.Context, r request) (io.ReadCloser, error) {
	target := *c.server
	target.Path, target.RawQuery = strings.TrimSuffix(target.Path, "/")+r.path, r.query.Encode()
	req, err := http.NewRequestWithContext(ctx, r.method, target.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, finalError{err}
	}
	req.Header.Set("Accept", runtime.ContentTypeJSON)
	if r.accept != "" {
		req.Header.Set("Accept", r.accept)
	}
	if r.contentType != "" {
		req.Header.Set("Content-Type", r.contentType)
	}
	response, err := c.http.Do(req)
	if err != nil {
		if errors.Is(context.Cause(ctx), errSilent) {
			c.dialer.CloseAll() // every request on a dead connection would hang as well
		}
		if failed := (*url.Error)(nil); errors.As(err, &failed) {
			err = failed.Err
		}
		return nil, err
	}
	c.showWarnings(r, response)
	if response.StatusCode/100 == 2 {
		c.contact.answered(response, nil)
		return response.Body, nil
	}
	defer func() { _ = response.Body.Close() }()
	refusal := readStatus(response)
	c.contact.answered(response, refusal)
	return nil, refusal
}

func (c *Client) showWarnings(r request, response *http.Response) {
	warnings, _ := utilnet.ParseWarningHeaders(response.Header["Warning"])
	for _, warning := range warnings {
		if r.method == http.MethodGet {
			continue // a write of the same object gives the same warning
		}
		text := warning.Text
		if r.sensitive {
			text = "a warning about " + r.path + " is withheld, as it may quote the Secret"
		}
		if _, shown := c.warnings.LoadOrStore(text, true); !shown {
			c.emit(report.Notice{Level: report.Warning, Message: "The server warns: " + text})
		}
	}
}

// readStatus turns a refusal into an error that apierrors can classify.
func readStatus(response *http.Response) error {
	data, err := io.ReadAll(io.LimitReader(response.Body, 4<<20))
	if err != nil {
		return err
	}
	var status metav1.Status
	if strings.HasPrefix(response.Header.Get("Content-Type"), runtime.ContentTypeProtobuf) {
		err = decodeProto(data, &status)
	} else {
		err = json.Unmarshal(data, &status)
	}
	if err != nil || status.Status != metav1.StatusFailure {
		// A proxy or load balancer answered, and its page is of no use in a report.
		status = metav1.Status{Status: metav1.StatusFailure, Message: "the server answered " + response.Status}
	}
	status.Code = int32(response.StatusCode)
	refusal := &apierrors.StatusError{ErrStatus: status}
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil && seconds > 0 {
		return throttledError{refusal, time.Duration(seconds) * time.Second}
	}
	return refusal
}
