package status

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Permitted returns an error if the account may not read what a prepared target's
// verdict rests on. It waits for lists that are under way, and sends nothing.
func (t *Tracker) Permitted(ctx context.Context) error {
	var all []*feed
	t.locked(func() { all = t.feeds.started() })
	for _, f := range all {
		if err := f.await(ctx, time.Time{}); apierrors.IsForbidden(err) {
			return fmt.Errorf("the rollout could not be watched: %w", err)
		}
	}
	return nil
}

// started returns the feeds that verdicts depend on, if they have ever run.
func (f feeds) started() (all []*feed) {
	add := func(f *feed) {
		if f.active != nil || f.next != nil || f.err != nil {
			all = append(all, f)
		}
	}
	for _, object := range f.objects {
		add(object.feed)
	}
	for _, pods := range f.pods {
		add(pods.feed)
	}
	for _, replicaSets := range f.replicaSets {
		add(replicaSets.feed)
	}
	for _, revisions := range f.revisions {
		add(revisions.feed)
	}
	return all
}
