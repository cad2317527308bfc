package kube

import "context"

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
