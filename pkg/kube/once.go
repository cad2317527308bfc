package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// creation is a write that must not be committed twice. Its name alone does not
// see to that: a Job with a TTL can run and be removed while the answer is lost.
type creation struct {
	client *Client
	ref    Ref
	write  request
	began  time.Time
	since  uint64 // a resourceVersion from before the first attempt; 0 if none is known
}

func (c *Client) newCreation(ref Ref, write request) creation {
	return creation{client: c, ref: ref, write: write, began: time.Now(), since: c.versions.latest(ref)}
}

// committedError ends a creation that an earlier attempt has carried out.
type committedError struct{ object *Object }

func (committedError) Error() string { return "an earlier attempt was committed" }

// before puts the search for an earlier attempt's object ahead of the write's own check.
func (c creation) before(ctx context.Context, retry bool) error {
	if retry {
		object, err := c.committed(ctx)
		if err != nil {
			return err
		}
		if object != nil && c.ours(object) {
			return committedError{object}
		}
	}
	if c.write.before == nil {
		return nil
	}
	return c.write.before(ctx, retry)
}

// ours is false for an object that someone else made meanwhile, and that an apply has yet to change.
func (c creation) ours(object *Object) bool {
	return c.write.method == http.MethodPost ||
		slices.ContainsFunc(object.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == Manager })
}

// committed returns the latest state of what an earlier attempt created, or nil if it created nothing.
func (c creation) committed(ctx context.Context) (*Object, error) {
	object, err := c.client.GetUrgently(ctx, c.ref)
	if object != nil || err != nil || !c.mayBeGone() {
		return object, err
	}
	request := request{method: http.MethodGet, path: c.ref.Collection().path(), query: Named(c.ref.Name).query()}
	request.query.Set("watch", "true")
	request.query.Set("resourceVersion", strconv.FormatUint(c.since, 10))
	request.query.Set("timeoutSeconds", "1")
	for retries := c.client.retries(request); c.since > 0; {
		if object, err = c.replay(ctx, request); object != nil || errors.Is(err, io.EOF) {
			return object, nil
		}
		if expired(err) {
			break
		}
		if err := retries.wait(ctx, err); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%w: the answer to the creation of %s/%s was lost, and its ttlSecondsAfterFinished may have "+
		"removed it since; it is not created again, as it may have run", ErrOutOfSight, c.ref.Resource.Kind, c.ref.Name)
}

func (c creation) mayBeGone() bool {
	var job struct {
		Spec struct {
			TTL *float64 `json:"ttlSecondsAfterFinished"`
		} `json:"spec"`
	}
	if json.Unmarshal(c.write.body, &job) != nil || job.Spec.TTL == nil {
		return false
	}
	const rounding = 1 // the server notes the end of a Job in whole seconds
	return time.Since(c.began).Seconds()+rounding >= *job.Spec.TTL
}

// replay reads the server's history of the name to its end, and returns the last state of what was added.
func (c creation) replay(ctx context.Context, r request) (added *Object, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Second+watchSlack, errSilent)
	defer cancel()
	body, err := c.client.open(ctx, r)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	for next := jsonStream(body); ; {
		kind, object, err := next()
		if err != nil {
			return added, err
		}
		if kind == watch.Added || added != nil && object.UID == added.UID {
			added = object
		}
	}
}
