package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// Manager is the field manager of every write.
const Manager = "rollwatch"

// WriteOptions adjust a write.
type WriteOptions struct {
	DryRun bool
	// Manager replaces the usual field manager, for fields that a deploy must leave alone.
	Manager string
	// Urgent writes do not queue behind other requests.
	Urgent bool
	// MetadataOnly leaves the rest of the object out of the answer.
	MetadataOnly bool
	// Once marks the creation of an object under a free name. If an answer is lost,
	// the write returns what that attempt created, even if it is gone again.
	Once bool
	// Before runs just ahead of each attempt, and its error ends the write. retry
	// says that an earlier attempt may have been committed. It may send only urgent requests.
	Before func(ctx context.Context, retry bool) error
}

// Apply sends a forced server-side apply.
func (c *Client) Apply(ctx context.Context, ref Ref, body any, options WriteOptions) (*Object, error) {
	applied, err := c.write(ctx, http.MethodPatch, ref, string(types.ApplyYAMLPatchType), body, options)
	if status, _ := Status(err); strings.HasSuffix(status.Message, "is forbidden: ") {
		// Older servers, such as 1.30, give no reason when an apply lacks the right to create. A create gets one.
		if _, reason := c.Create(ctx, ref, body, WriteOptions{DryRun: true}); apierrors.IsForbidden(reason) {
			return nil, reason
		}
	}
	return applied, err
}

// Create sends a create. After a lost answer the retry gets AlreadyExists, unless it is made Once.
func (c *Client) Create(ctx context.Context, ref Ref, body any, options WriteOptions) (*Object, error) {
	return c.write(ctx, http.MethodPost, ref, runtime.ContentTypeJSON, body, options)
}

// Update replaces an object.
func (c *Client) Update(ctx context.Context, ref Ref, body any, options WriteOptions) (*Object, error) {
	return c.write(ctx, http.MethodPut, ref, runtime.ContentTypeJSON, body, options)
}

// Merge sends a JSON merge patch. A resourceVersion or uid in it is a precondition.
func (c *Client) Merge(ctx context.Context, ref Ref, patch any, options WriteOptions) (*Object, error) {
	return c.write(ctx, http.MethodPatch, ref, string(types.MergePatchType), patch, options)
}

// StrategicMerge is Merge for a built-in kind, in about half the server's time for a large object. Lists merge by key.
func (c *Client) StrategicMerge(ctx context.Context, ref Ref, patch any, options WriteOptions) (*Object, error) {
	return c.write(ctx, http.MethodPatch, ref, string(types.StrategicMergePatchType), patch, options)
}

// Delete deletes the object with this UID, and says whether it is gone already.
// One that is absent, or has been replaced by another of its name, counts as gone.
func (c *Client) Delete(ctx context.Context, ref Ref, uid types.UID, propagation metav1.DeletionPropagation, options WriteOptions) (gone bool, err error) {
	body := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid}, PropagationPolicy: &propagation}
	if options.DryRun {
		body.DryRun = []string{metav1.DryRunAll} // with a body, the server ignores the query
	}
	answer, err := c.write(ctx, http.MethodDelete, ref, runtime.ContentTypeJSON, body, options)
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) && Says(err, "UID") {
		return true, nil
	}
	return err == nil && answer.DeletionTimestamp == nil, err
}

func (c *Client) write(ctx context.Context, method string, ref Ref, contentType string, body any, options WriteOptions) (*Object, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	query := url.Values{}
	if method != http.MethodDelete {
		query.Set("fieldManager", cmp.Or(options.Manager, Manager))
	}
	if contentType == string(types.ApplyYAMLPatchType) {
		query.Set("force", "true") // an apply is always strict about unknown fields
	} else if method == http.MethodPost || method == http.MethodPut {
		query.Set("fieldValidation", metav1.FieldValidationStrict)
	}
	if options.DryRun {
		query.Set("dryRun", metav1.DryRunAll)
	}
	r := request{
		method: method, path: ref.path(), query: query, contentType: contentType, body: data,
		sensitive: ref.Resource == Secrets, changes: !options.DryRun, urgent: options.Urgent, before: options.Before,
	}
	if method == http.MethodPost {
		r.path = ref.Collection().path()
	}
	if options.MetadataOnly {
		r.accept = metadataType
	}
	if options.Once {
		r.before = c.newCreation(ref, r).before
	}
	answer, err := c.do(ctx, r)
	if earlier := (committedError{}); errors.As(err, &earlier) {
		c.versions.see(ref, earlier.object.ResourceVersion)
		return earlier.object, nil
	}
	if err != nil {
		return nil, err
	}
	object, err := parseObject(answer)
	if r.changes {
		c.versions.see(ref, object.ResourceVersion)
	}
	return object, err
}
