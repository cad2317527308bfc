package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	retry "k8s.io/client-go/tools/watch"
)

// observer watches a release's Deployments beside the tool, to see when the
// cluster decided the verdict and that the tool did its work.
type observer struct {
	changes watch.Interface

	mu      sync.Mutex
	done    map[string]bool // by name and image
	decided time.Time       // when the latest rollout completed
}

func (s *site) observe(ctx context.Context, r release) (*observer, error) {
	deployments := s.cluster.Client.AppsV1().Deployments(r.namespace)
	start, err := deployments.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return nil, err
	}
	// The server ends a watch that falls behind, as one may on a busy machine.
	changes, err := retry.NewRetryWatcherWithContext(ctx, start.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = r.selector()
			return deployments.Watch(ctx, options)
		},
	})
	if err != nil {
		return nil, err
	}
	o := &observer{changes: changes, done: map[string]bool{}}
	go func() {
		for change := range changes.ResultChan() {
			if deployment, ok := change.Object.(*appsv1.Deployment); ok {
				o.note(deployment)
			}
		}
	}()
	return o, nil
}

func (o *observer) note(d *appsv1.Deployment) {
	want, status := *d.Spec.Replicas, d.Status
	if status.ObservedGeneration < d.Generation || status.Replicas != want || status.UpdatedReplicas != want || status.AvailableReplicas != want {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if rollout := d.Name + " " + d.Spec.Template.Spec.Containers[0].Image; !o.done[rollout] {
		o.done[rollout], o.decided = true, time.Now()
	}
}

// decision returns when the last of the expected rollouts completed.
func (o *observer) decision(rollouts int) (time.Time, error) {
	var seen int
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		o.mu.Lock()
		decided := o.decided
		seen = len(o.done)
		o.mu.Unlock()
		if seen == rollouts {
			return decided, nil
		}
	}
	return time.Time{}, fmt.Errorf("the tool succeeded, but %d of %d rollouts were seen to complete", seen, rollouts)
}
