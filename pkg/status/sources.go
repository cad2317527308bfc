package status

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

// feeds are all of a tracker's watches, by what they cover.
type feeds struct {
	objects     map[manifest.ID]*wanted
	collections map[kube.Ref]*collection

	scopes      map[manifest.ID]scope // of each workload
	pods        map[scope]*owned[resources.Pod]
	replicaSets map[scope]*owned[*appsv1.ReplicaSet]
	revisions   map[scope]*owned[*appsv1.ControllerRevision]

	warnings, claimEvents map[string]*events // by namespace
	nodes                 *nodes
}

func newFeeds() feeds {
	return feeds{
		objects: map[manifest.ID]*wanted{}, collections: map[kube.Ref]*collection{},
		scopes: map[manifest.ID]scope{}, pods: map[scope]*owned[resources.Pod]{}, replicaSets: map[scope]*owned[*appsv1.ReplicaSet]{},
		revisions: map[scope]*owned[*appsv1.ControllerRevision]{},
		warnings:  map[string]*events{}, claimEvents: map[string]*events{},
	}
}

// sources are the feeds that one resource's verdict depends on. Any may be nil.
type sources struct {
	object      *feed
	since       time.Time // lists of the object's feed from before then left it out
	pods        *owned[resources.Pod]
	replicaSets *owned[*appsv1.ReplicaSet]
	revisions   *owned[*appsv1.ControllerRevision]
}

// sourcesOf prepares a target if need be.
func (t *Tracker) sourcesOf(target Target) sources {
	if _, prepared := t.feeds.scopes[target.ID()]; !prepared {
		t.prepare([]Target{target})
	}
	var s sources
	watches := target.kind().Watches
	if watches.Object {
		s.object, s.since = t.feeds.objects[target.ID()].feed, t.feeds.objects[target.ID()].since
	}
	if watches.Pods {
		where := t.feeds.scopes[target.ID()]
		s.pods = t.feeds.pods[where]
		if watches.ReplicaSets {
			s.replicaSets = t.feeds.replicaSets[where]
		}
		if watches.Revisions {
			s.revisions = t.feeds.revisions[where]
		}
	}
	for _, f := range s.all() {
		f.retry()
	}
	return s
}

func (s sources) dependents() []*feed {
	var all []*feed
	if s.pods != nil {
		all = append(all, s.pods.feed)
	}
	if s.replicaSets != nil {
		all = append(all, s.replicaSets.feed)
	}
	if s.revisions != nil {
		all = append(all, s.revisions.feed)
	}
	return all
}

func (s sources) all() []*feed {
	if s.object == nil {
		return s.dependents()
	}
	return append(s.dependents(), s.object)
}

// listed leaves out the object itself, whose first state comes with Track.
func (s sources) listed() bool {
	for _, f := range s.dependents() {
		if !f.listed() {
			return false
		}
	}
	return true
}

// witness returns the feed that Verdict.AsOf is about.
func (s sources) witness() *feed {
	if s.pods != nil {
		return s.pods.feed
	}
	return s.object
}
