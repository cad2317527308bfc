package main

import (
	"bytes"
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	emptyNamespace   = "empty"
	crowdedNamespace = "crowded"
)

var (
	// The larger has as many Secrets as rollwatch reads by name.
	crowdedSizes = []int{10, 80}
	// The bare loop shows what the crowd costs the cluster's own controllers.
	crowdedTools = []string{rollwatch, bareLoop}
)

// measureCrowded compares a small deploy in two namespaces of one cluster.
func (b *bench) measureCrowded(ctx context.Context) results {
	all := results{}
	for _, link := range b.links {
		b.attempt(ctx, "crowded namespace, "+link, func() error {
			return b.withSite(ctx, link, false, func(s *site) error {
				if err := s.warmUp(ctx, rollwatch); err != nil {
					return err
				}
				if err := s.cluster.CreateNamespace(ctx, emptyNamespace); err != nil {
					return err
				}
				if err := s.fillCrowdedNamespace(ctx); err != nil {
					return err
				}
				return s.compareNamespaces(ctx, link, all)
			})
		})
	}
	return all
}

func (s *site) compareNamespaces(ctx context.Context, link string, all results) error {
	for round := range s.bench.rounds {
		for _, size := range crowdedSizes {
			for _, tool := range crowdedTools {
				// The crowd is too slow to build anew, so each trial installs another release beside the last.
				name := fmt.Sprintf("%s-%d-%d", tool, size, round)
				for _, namespace := range []string{emptyNamespace, crowdedNamespace} {
					r, err := s.newRelease(name, namespace, size)
					if err == nil {
						err = s.takeSteps(ctx, tool, r, func(step string, one sample) { all.add(scenario{size, link, step}, tool+namespace, one) })
					}
					if err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}

func (s *site) fillCrowdedNamespace(ctx context.Context) error {
	if err := s.cluster.CreateNamespace(ctx, crowdedNamespace); err != nil {
		return err
	}
	core := s.cluster.Client.CoreV1()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i := range s.bench.crowd {
		group.Go(func() error {
			name := fmt.Sprintf("other-%05d", i)
			meta := metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}}
			secret := &corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{"key": bytes.Repeat([]byte("x"), 1024)}}
			if _, err := core.Secrets(crowdedNamespace).Create(ctx, secret, metav1.CreateOptions{}); err != nil {
				return err
			}
			pod := &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: firstImage}}}}
			_, err := core.Pods(crowdedNamespace).Create(ctx, pod, metav1.CreateOptions{})
			return err
		})
	}
	return group.Wait()
}
