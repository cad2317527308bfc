package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/release"
)

var (
	removalOwner  = release.Release{Name: "app", Namespace: "shop"}
	removalWidget = kube.Resource{Group: "example.test", Version: "v1", Kind: "Widget", Plural: "widgets", Namespaced: true}
)

func ownedRemoval(resource kube.Resource, name string) Removal {
	id := manifest.ID{Group: resource.Group, Kind: resource.Kind, Name: name}
	if resource.Namespaced {
		id.Namespace = removalOwner.Namespace
	}
	live := &kube.Object{Raw: []byte("{}")}
	live.UID, live.Labels = types.UID(name), removalOwner.Labels()
	return Removal{Entry: release.Entry{ID: id, UID: live.UID, Counted: true}, Resource: resource, Live: live}
}

func TestJudgeRemovals(t *testing.T) {
	annotate := func(key, value string) func(*Removal) {
		return func(r *Removal) { r.Live.Annotations = map[string]string{key: value} }
	}
	intended := func(manager string) func(*Removal) {
		return func(r *Removal) { r.UID, r.Live.ManagedFields = "", []metav1.ManagedFieldsEntry{{Manager: manager}} }
	}
	for name, c := range map[string]struct {
		resource kube.Resource
		change   func(*Removal)
		around   Surroundings
		policy   Policy
		want     Fate
	}{
		"ours":                     {resource: kube.Secrets, want: Remove},
		"gone":                     {resource: kube.Secrets, change: func(r *Removal) { r.Live = nil }, want: Forget},
		"replaced by a copy":       {resource: kube.Secrets, change: func(r *Removal) { r.Live.UID = "other" }, want: Forget},
		"adopted elsewhere":        {resource: kube.Secrets, change: func(r *Removal) { r.Live.Labels[manifest.ReleaseLabel] = "b" }, want: Forget},
		"created before a kill":    {resource: kube.Secrets, change: intended(kube.Manager), want: Remove},
		"only labelled":            {resource: kube.Secrets, change: intended("kubectl"), want: Forget},
		"the ejson keys":           {resource: kube.Secrets, change: func(r *Removal) { r.Name = "ejson-keys" }, want: Spare},
		"keep":                     {resource: kube.Claims, change: annotate("rollwatch.io/keep", "true"), policy: Policy{PruneData: true}, want: Spare},
		"keep, mistyped":           {resource: kube.Secrets, change: annotate("rollwatch.io/keep", "yes"), want: Spare},
		"keep, false":              {resource: kube.Secrets, change: annotate("rollwatch.io/keep", "false"), want: Remove},
		"pruning is off":           {resource: kube.Secrets, policy: Policy{NoPrune: true, PruneData: true}, want: Hold},
		"stranding, pruning off":   {resource: kube.StatefulSets, change: func(r *Removal) { r.Live, r.Pods = nil, "a=b" }, policy: Policy{NoPrune: true}, want: Hold},
		"a volume":                 {resource: kube.Volumes, want: Hold},
		"a volume, with data":      {resource: kube.Volumes, policy: Policy{PruneData: true}, want: Remove},
		"owns a claim":             {resource: kube.Secrets, around: Surroundings{ClaimOwners: map[types.UID]bool{"x": true}}, want: Hold},
		"custom, claims hidden":    {resource: removalWidget, around: Surroundings{ClaimsHidden: true}, want: Hold},
		"configuration, pods dark": {resource: kube.Secrets, around: Surroundings{PodsHidden: true}, want: Hold},
	} {
		removal := ownedRemoval(c.resource, "x")
		if c.change != nil {
			c.change(&removal)
		}
		c.around.Release = removalOwner
		if got := HoldUsed(Judge([]Removal{removal}, c.around, c.policy), c.around)[0]; got.Fate != c.want {
			t.Errorf("%s: fate %d (%s), want %d", name, got.Fate, got.Reason, c.want)
		}
	}
}

func TestRemovalWavesReverseADeploy(t *testing.T) {
	dependent := ownedRemoval(kube.Secrets, "dependent")
	dependent.Depth = 1
	var got []string
	for _, wave := range Waves([]Removal{
		ownedRemoval(kube.Namespaces, "namespace"), ownedRemoval(kube.CRDs, "crd"), ownedRemoval(kube.Secrets, "secret"),
		ownedRemoval(kube.Deployments, "operator"), ownedRemoval(removalWidget, "widget"), dependent,
	}) {
		got = append(got, wave[0].Name)
	}
	if want := []string{"dependent", "widget", "operator", "secret", "crd", "namespace"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestMassPruneGuard(t *testing.T) {
	for name, c := range map[string]struct {
		shared, added, jobs, pruned, uncounted int
		want                                   string
	}{
		"as many as it contains":     {shared: 2, pruned: 2},
		"more than it contains":      {shared: 2, pruned: 3, want: "would prune 3"},
		"Jobs do not fill the input": {shared: 1, jobs: 5, pruned: 2, want: "contains only 1"},
		"nothing shared":             {added: 3, pruned: 1, want: "shares no object"},
		"only uncounted leftovers":   {added: 1, uncounted: 9},
		"ten thousand":               {shared: 5000, pruned: 5000},
	} {
		world := World{Release: removalOwner, Stored: release.Stored{Record: release.Record{}.Clone()}}
		for i := range c.shared + c.added + c.jobs {
			item := Item{Resource: kube.Secrets}
			if i >= c.shared+c.added {
				item.Resource = kube.Jobs
			}
			item.Object = manifest.Wrap(tree.Map{"apiVersion": item.Resource.APIVersion(), "kind": item.Resource.Kind})
			item.SetName(fmt.Sprint("in-", i))
			world.Items = append(world.Items, item)
			if i < c.shared {
				world.Stored.Entries[item.ID()] = release.Entry{ID: item.ID(), Counted: true}
			}
		}
		var removals []Removal
		for i := range c.pruned + c.uncounted {
			removals = append(removals, ownedRemoval(kube.Secrets, fmt.Sprint("out-", i)))
			removals[i].Counted = i < c.pruned
		}
		err := MassPrune(world, Judge(removals, Surroundings{Release: removalOwner, Staying: world.Items}, Policy{}))
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
