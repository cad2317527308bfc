package kube

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
)

const (
	pageSize = 500
	// listAttempts bounds how often a list starts again because its pages expired.
	listAttempts = 20
)

// Selector narrows a list or a watch.
type Selector struct {
	Labels, Fields string
	// Cached lets a watch start from the server's cache, which is where its events
	// come from anyway. Any other list may read the whole namespace from etcd.
	Cached bool
}

// Named selects one object by name.
func Named(name string) Selector {
	return Selector{Fields: "metadata.name=" + fields.EscapeValue(name)}
}

func (s Selector) query() url.Values {
	query := url.Values{}
	if s.Labels != "" {
		query.Set("labelSelector", s.Labels)
	}
	if s.Fields != "" {
		query.Set("fieldSelector", s.Fields)
	}
	return query
}

// Get returns an object, or nil if it does not exist.
func (c *Client) Get(ctx context.Context, ref Ref) (*Object, error) {
	return c.get(ctx, request{method: http.MethodGet, path: ref.path()})
}

// GetMetadata is Get for the metadata alone.
func (c *Client) GetMetadata(ctx context.Context, ref Ref) (*Object, error) {
	return c.get(ctx, request{method: http.MethodGet, path: ref.path(), accept: metadataType})
}

// GetUrgently is Get without queueing behind other requests.
func (c *Client) GetUrgently(ctx context.Context, ref Ref) (*Object, error) {
	return c.get(ctx, request{method: http.MethodGet, path: ref.path(), urgent: true})
}

func (c *Client) get(ctx context.Context, r request) (*Object, error) {
	data, err := c.do(ctx, r)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return parseObject(data)
}

// List returns every selected object, in pages.
func List[T metav1.Object](ctx context.Context, c *Client, codec Codec[T], ref Ref, selector Selector) ([]T, error) {
	items, _, err := ListAt(ctx, c, codec, ref, selector)
	return items, err
}

// Each visits every selected object, holding one page at a time. If the list
// has to start again, objects are visited twice.
func Each[T metav1.Object](ctx context.Context, c *Client, codec Codec[T], ref Ref, selector Selector, visit func(T)) error {
	_, err := pages(ctx, c, codec, ref, selector, func(items []T, _ bool) {
		for _, item := range items {
			visit(item)
		}
	})
	return err
}

// FirstPage returns up to limit objects, and whether those are all.
func (c *Client) FirstPage(ctx context.Context, ref Ref, limit int) ([]*Object, bool, error) {
	items, meta, err := page(ctx, c, JSON, ref, url.Values{}, limit)
	return items, meta.Continue == "", err
}

// ListAt is List, and also returns the resourceVersion at which the list was true.
func ListAt[T metav1.Object](ctx context.Context, c *Client, codec Codec[T], ref Ref, selector Selector) ([]T, string, error) {
	var all []T
	version, err := pages(ctx, c, codec, ref, selector, func(items []T, first bool) {
		if first {
			all = nil
		}
		all = append(all, items...)
	})
	return all, version, err
}

func pages[T metav1.Object](ctx context.Context, c *Client, codec Codec[T], ref Ref, selector Selector, visit func(items []T, first bool)) (string, error) {
	query := selector.query()
	if selector.Cached {
		query.Set("resourceVersion", "0")
	}
	for expiries := 0; ; {
		items, meta, err := page(ctx, c, codec, ref, query, pageSize)
		switch {
		case expired(err) && expiries < listAttempts:
			expiries++
			query.Del("continue")
			if err := Pause(ctx, Backoff(expiries)); err != nil {
				return "", err
			}
			continue
		case expired(err):
			return "", OutageError{Request: "GET " + ref.path(), Fault: err.Error()}
		case err != nil:
			return "", err
		}
		visit(items, !query.Has("continue"))
		if meta.Continue == "" {
			if !selector.Cached {
				c.versions.see(ref, meta.ResourceVersion)
			}
			return meta.ResourceVersion, nil
		}
		query.Del("resourceVersion")
		query.Set("continue", meta.Continue)
	}
}

func page[T metav1.Object](ctx context.Context, c *Client, codec Codec[T], ref Ref, query url.Values, limit int) ([]T, metav1.ListMeta, error) {
	query.Set("limit", strconv.Itoa(limit))
	data, err := c.do(ctx, request{method: http.MethodGet, path: ref.path(), query: query, accept: codec.listType})
	if err != nil {
		return nil, metav1.ListMeta{}, err
	}
	return codec.list(data)
}

func expired(err error) bool {
	status, _ := Status(err)
	return status.Code == http.StatusGone
}

// First returns the metadata of one selected object, or nil if there is none.
func (c *Client) First(ctx context.Context, ref Ref, selector Selector) (*Object, error) {
	for query := selector.query(); ; {
		items, meta, err := page(ctx, c, Metadata, ref, query, 1)
		if len(items) > 0 {
			return items[0], err
		}
		if err != nil || meta.Continue == "" {
			return nil, err
		}
		query.Set("continue", meta.Continue)
	}
}
