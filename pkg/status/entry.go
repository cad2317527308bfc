package status

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/report"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

type phase int

const (
	watching  phase = iota
	abandoned       // the run's deadline passed with the cluster out of sight
	concluded       // it has a verdict; logs and events are on their way
	settled
)

// entry is one Track of one resource.
type entry struct {
	Target
	id        manifest.ID
	uid       types.UID
	order     int
	kind      resources.Kind
	idling    bool // it is awaited only so that it can be replaced
	trackedAt time.Time
	sources   sources

	before, applied, live *kube.Object
	fate                  resources.Fate
	self                  resources.Pod // the history of a bare Pod
	// missedAt is when to stop assuming that the watch is merely behind; zero once it has shown the object.
	missedAt time.Time

	succeededAt time.Time // while it is held, when it was last seen to be well

	marked  bool // something that it depends on has changed since its last check
	phase   phase
	since   map[string]time.Time
	waiting resources.Verdict // the latest that was not final
	waited  bool              // it was really under way at some point
	said    report.Progress
	warned  set[string]
	clock   deadlines
	timer   *time.Timer
	logs    logs
	result  report.Settled
	err     error // why it cannot be followed
}

// watchLag is how far behind a write a watch may be before that needs explaining.
const watchLag = 3 * time.Second

func (t *Tracker) follow(e *entry) {
	if t.closed {
		return
	}
	e.id, e.uid, e.kind, e.trackedAt = e.ID(), e.applied.UID, e.Target.kind(), time.Now()
	old := t.entries[e.id]
	if old != nil {
		t.forget(old)
	}
	t.tracked++
	e.order, e.missedAt = t.tracked, e.trackedAt.Add(watchLag)
	e.result = e.unfinished()
	t.entries[e.id], t.byUID[e.uid] = e, e

	e.sources = t.sourcesOf(e.Target)
	for _, f := range e.sources.all() {
		f.readers.add(e)
	}
	t.observe(e, e.applied, resources.Exists)
	if wanted := t.feeds.objects[e.id]; wanted != nil && wanted.last != nil {
		t.sight(e, wanted.last, wanted.fate)
	}
	t.updateAwaited(e)
	t.checkIfMarked(e)
}

func (e *entry) unfinished() report.Settled {
	return report.Settled{ID: e.id, Source: e.Source, Verdict: report.Unfinished, Rollback: e.Rollback}
}

// forget drops an entry that a new Track replaces. Whoever waits for its ID waits on.
func (t *Tracker) forget(e *entry) {
	delete(t.entries, e.id)
	t.cutShort(e)
	delete(t.troubled, e)
}

// sight takes in what the watch says of an object with the entry's name.
func (t *Tracker) sight(e *entry, object *kube.Object, fate resources.Fate) {
	if object.UID != e.uid {
		if newer(object, e.live) && e.fate == resources.Exists {
			e.fate = resources.Vanished
			t.mark(e)
		}
		return
	}
	e.missedAt = time.Time{}
	// The first state that shows a deletion is the one that says how far it had come.
	if e.live.DeletionTimestamp == nil && (fate != resources.Exists || newer(object, e.live)) {
		t.observe(e, object, fate)
	}
}

func (t *Tracker) observe(e *entry, object *kube.Object, fate resources.Fate) {
	e.live, e.fate = object, fate
	t.mark(e)
	pod := &corev1.Pod{}
	if e.id.GroupKind() != builtin.Pod || object.Decode(pod) != nil {
		return
	}
	if now := t.now(); e.self.Pod == nil && e.before != nil && e.before.UID == object.UID {
		e.self = resources.Found(pod, now)
	} else {
		e.self = e.self.Observe(pod, now.Now)
	}
}

func (t *Tracker) now() resources.Clock {
	return resources.Clock{Now: time.Now(), Server: t.client.ServerTime()}
}

func (t *Tracker) snapshot(e *entry) *resources.Snapshot {
	s := &resources.Snapshot{
		Clock: t.now(), Waits: t.options.Waits, TrackedAt: e.trackedAt, AwaitedSince: e.clock.awaitedSince,
		Manifest: e.Object, Resource: e.Resource, Before: e.before, Applied: e.applied, Live: e.live, Fate: e.fate,
		Listed: e.sources.listed(), Deleting: t.deleting, Since: e.since,
		Events: t.feeds.warnings[e.id.Namespace].byObject(), Claims: t.feeds.claimEvents[e.id.Namespace].byObject(),
		Nodes: t.feeds.nodes.view(), Answers: t.lookups.answers, Siblings: t.siblings.of(e),
		Pods: e.sources.pods.of(e.uid), ReplicaSets: e.sources.replicaSets.of(e.uid),
		Revisions: e.sources.revisions.of(e.uid),
	}
	for _, replicaSet := range s.ReplicaSets {
		s.Pods = append(s.Pods, e.sources.pods.of(replicaSet.UID)...)
	}
	if e.self.Pod != nil {
		s.Pods = []resources.Pod{e.self}
	}
	slices.SortFunc(s.Pods, func(a, b resources.Pod) int { return cmp.Compare(a.Name, b.Name) })
	return s
}
