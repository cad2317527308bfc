package status

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

type nodes struct {
	*feed
	byName map[string]resources.Node
}

func (t *Tracker) watchNodes() *nodes {
	if t.feeds.nodes != nil {
		return t.feeds.nodes
	}
	n := &nodes{}
	n.feed = newFeed(t, kube.NodeCodec, kube.Nodes.In(""), kube.Selector{}, kube.Handler[*corev1.Node]{
		Changed: func(node *corev1.Node) {
			if next := n.observe(node); next != n.byName[node.Name] { // most changes are heartbeats
				n.byName[node.Name] = next
				t.markAll(n.readers)
			}
		},
		Deleted: func(node *corev1.Node) {
			delete(n.byName, node.Name)
			t.markAll(n.readers)
		},
		Listed: func(all []*corev1.Node) {
			byName := map[string]resources.Node{}
			for _, node := range all {
				byName[node.Name] = n.observe(node)
			}
			n.byName = byName
		},
	})
	n.optional = "the state of nodes"
	n.ensure()
	t.feeds.nodes = n
	return n
}

func (n *nodes) observe(node *corev1.Node) resources.Node {
	var now time.Time
	if n.byName != nil {
		now = time.Now()
	}
	previous, known := n.byName[node.Name]
	next := resources.Node{Joined: previous.Joined, DeadSince: previous.DeadSince}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			next.Ready, next.Dead = condition.Status == corev1.ConditionTrue, condition.Status == corev1.ConditionUnknown
		}
	}
	if !known {
		next.Joined = now
	}
	if next.Dead && !previous.Dead {
		next.DeadSince = now
	}
	return next
}

func (n *nodes) view() resources.Nodes {
	if n == nil {
		return resources.Nodes{}
	}
	return resources.Nodes{ByName: n.byName, Unreadable: n.err != nil}
}
