package status

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

// maxSelectorBytes keeps a request line, once escaped, within what proxies accept.
const maxSelectorBytes = 3000

// scope is where one workload's pods are.
type scope struct {
	namespace string
	selector  string
	plain     bool // the selector is only key=value pairs
}

func scopeOf(target Target) scope {
	selector := resources.PodSelector(target.Object)
	if selector != nil && len(selector.MatchLabels) > 0 { // further expressions would only narrow it
		return scope{target.GetNamespace(), labels.Set(selector.MatchLabels).String(), true}
	}
	// The server refuses a workload whose selector is missing or bad, and a watch with the text that this gives.
	return scope{target.GetNamespace(), metav1.FormatLabelSelector(selector), false}
}

func (t *Tracker) coverPods(targets []Target) {
	var pods, replicaSets, revisions []scope
	for _, target := range targets {
		watches := target.kind().Watches
		if !watches.Pods {
			continue
		}
		where := scopeOf(target)
		t.feeds.scopes[target.ID()], pods = where, append(pods, where)
		if watches.ReplicaSets {
			replicaSets = append(replicaSets, where)
		}
		if watches.Revisions {
			revisions = append(revisions, where)
		}
	}
	cover(t.feeds.pods, pods, func(u union) *owned[resources.Pod] {
		return newOwned(t, kube.PodCodec, kube.Pods.In(u.namespace), u.selector, t.foldPod)
	})
	cover(t.feeds.replicaSets, replicaSets, func(u union) *owned[*appsv1.ReplicaSet] {
		return newOwned(t, kube.ReplicaSetCodec, kube.ReplicaSets.In(u.namespace), u.selector, asItIs[*appsv1.ReplicaSet])
	})
	cover(t.feeds.revisions, revisions, func(u union) *owned[*appsv1.ControllerRevision] {
		return newOwned(t, kube.RevisionCodec, kube.ControllerRevisions.In(u.namespace), u.selector, asItIs[*appsv1.ControllerRevision])
	})
}

func (t *Tracker) foldPod(previous resources.Pod, pod *corev1.Pod, found bool) resources.Pod {
	now := t.now()
	if found {
		return resources.Found(pod, now)
	}
	return previous.Observe(pod, now.Now)
}

// cover gives a feed to each scope that has none.
func cover[F any](feeds map[scope]*F, scopes []scope, open func(union) *F) {
	for _, u := range unite(slices.DeleteFunc(scopes, func(s scope) bool { return feeds[s] != nil })) {
		f := open(u)
		for _, member := range u.members {
			feeds[member] = f
		}
	}
}

// union is one selector that covers several scopes.
type union struct {
	namespace, selector string
	members             []scope
}

// unite merges scopes that select by the same keys into "key in (values)" selectors.
func unite(scopes []scope) []union {
	type group struct{ namespace, keys string }
	var unions []union
	var seen set[scope]
	open := map[group]*chunk{}
	for _, s := range scopes {
		if !seen.put(s, true) {
			continue
		}
		pairs, err := labels.ConvertSelectorToLabelsMap(s.selector)
		if !s.plain || err != nil {
			unions = append(unions, union{s.namespace, s.selector, []scope{s}})
			continue
		}
		key := group{s.namespace, strings.Join(slices.Sorted(maps.Keys(pairs)), ",")}
		if open[key] == nil {
			open[key] = &chunk{values: map[string]set[string]{}}
		}
		if open[key].add(s, pairs); open[key].bytes > maxSelectorBytes {
			unions = append(unions, open[key].union())
			delete(open, key)
		}
	}
	for _, c := range open {
		unions = append(unions, c.union())
	}
	return unions
}

type chunk struct {
	members []scope
	values  map[string]set[string]
	bytes   int
}

func (c *chunk) add(s scope, pairs labels.Set) {
	c.members = append(c.members, s)
	for key, value := range pairs {
		values := c.values[key]
		if values.put(value, true) {
			c.bytes += len(value) + len("%2C")
		}
		c.values[key] = values
	}
}

func (c *chunk) union() union {
	var terms []string
	for _, key := range slices.Sorted(maps.Keys(c.values)) {
		terms = append(terms, key+" in ("+strings.Join(slices.Sorted(maps.Keys(c.values[key])), ",")+")")
	}
	return union{c.members[0].namespace, strings.Join(terms, ","), c.members}
}
