package plan

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/ejson"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/release"
)

// Fate is what becomes of an object that leaves a release.
type Fate int

// The fates.
const (
	Remove Fate = iota
	Hold        // it stays, and stays recorded for a later prune
	Spare       // it stays for good, and leaves the record
	Forget      // it is gone, or no longer ours
)

// Removal is a recorded object that is no longer wanted.
type Removal struct {
	release.Entry
	Resource kube.Resource
	Live     *kube.Object // nil if absent
	Fate     Fate
	Reason   string // for the user
	// Denied is the server's refusal to show the object.
	Denied error
	// Unreachable says that its API does not answer, so it may well exist.
	Unreachable bool
	// Stranded marks a pod whose StatefulSet was deleted for a recreation that never came.
	Stranded bool
}

// UnderWay says that the object has been deleted already, and only has to go.
func (r Removal) UnderWay() bool { return r.Live != nil && r.Live.DeletionTimestamp != nil }

// Ref points to the object.
func (r Removal) Ref() kube.Ref { return r.Resource.At(r.Namespace, r.Name) }

// Surroundings is what else in the cluster has a stake in a removal.
type Surroundings struct {
	// Release is the owner that the objects must still have; none for the hooks of a plain deploy.
	Release release.Release
	// Staying are the objects that remain wanted. There are some only in a prune.
	Staying []Item
	// Rolling are workloads whose pods will have been replaced by then.
	Rolling map[types.UID]bool
	// ClaimOwners own a PersistentVolumeClaim, directly or through others.
	ClaimOwners map[types.UID]bool
	// ClaimsHidden says that claims could not be read, so any owner is possible.
	ClaimsHidden bool
	// Users are the live pods that refer to any of the objects.
	Users []PodUse
	// PodsHidden says that pods could not be read, so any use is possible.
	PodsHidden bool
}

// PodUse is a pod with what it refers to.
type PodUse struct {
	Pod string
	// Lineage is the pod and all that owns it, directly or through others.
	Lineage []types.UID
	Uses    []manifest.ID
}

// Judge decides the fate of each removal. One that has a fate keeps it.
func Judge(removals []Removal, around Surroundings, policy Policy) []Removal {
	removals = slices.Clone(removals)
	staying := map[types.UID]bool{}
	for _, item := range around.Staying {
		if item.Live != nil && item.Settings.Hook == nil {
			staying[item.Live.UID] = true
		}
	}
	for i, r := range removals {
		if r.Fate == Remove {
			removals[i].Fate, removals[i].Reason = around.fate(r, staying, policy)
		}
	}
	holdContainers(removals, around)
	return removals
}

func (s Surroundings) fate(r Removal, staying map[types.UID]bool, policy Policy) (Fate, string) {
	switch {
	case r.Live == nil && r.Pods != "" && policy.NoPrune:
		return Hold, "pruning is off"
	case r.Live == nil || staying[r.Live.UID] || !r.Stranded && !s.stillOwns(r):
		return Forget, ""
	case policy.NoPrune:
		return Hold, "pruning is off"
	case !r.Stranded && !labels.ValidatedSetSelector(policy.Selector).Matches(labels.Set(r.Live.Labels)):
		return Hold, "the selector does not match it"
	case r.Resource == kube.Secrets && r.Name == ejson.KeysSecret:
		return Spare, "it holds the keys to secrets.ejson"
	case keepRequested(r.Live):
		return Spare, "it is annotated to be kept"
	case policy.PruneData || r.Stranded:
		return Remove, r.Reason
	case len(s.Staying) > 0 && settingsOf(r.Resource, r.Live).Method != manifest.MethodApply:
		return Hold, "objects with deploy-method-override are not pruned; --prune-data deletes it"
	case len(s.Staying) > 0 && isLastingHookSecret(r):
		return Hold, "a chart may render a hook Secret only once; --prune-data deletes it"
	case holdsData(r.Resource):
		return Hold, "it holds data; --prune-data deletes it"
	case s.MayOwnClaims(r.Resource, r.Live):
		return Hold, "deleting it could delete its PersistentVolumeClaims; --prune-data deletes it"
	}
	return Remove, ""
}

func (s Surroundings) stillOwns(r Removal) bool {
	if s.Release.Named() && release.Of(r.Live) != s.Release {
		return false
	}
	if r.UID != "" {
		return r.UID == r.Live.UID || slices.Contains(predecessors(r.Live), string(r.UID))
	}
	// The run that meant to create it was killed before it could note the UID.
	return slices.ContainsFunc(r.Live.ManagedFields, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == kube.Manager })
}

// MayOwnClaims says whether deleting an object could take a claim with it.
func (s Surroundings) MayOwnClaims(resource kube.Resource, live *kube.Object) bool {
	if resource == kube.StatefulSets {
		spec := tree.MapAt(live.Fields(), "spec")
		if tree.TextAt(spec, "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete" && len(tree.MapsAt(spec, "volumeClaimTemplates")) > 0 {
			return true
		}
	}
	return s.ClaimOwners[live.UID] || s.ClaimsHidden && resource.Custom()
}

// isLastingHookSecret recognises how charts generate a password: a hook that is
// rendered only while the Secret is absent, and that Helm never prunes.
func isLastingHookSecret(r Removal) bool {
	if r.Resource != kube.Secrets {
		return false
	}
	hook := settingsOf(r.Resource, r.Live).Hook
	return hook != nil && !hook.DeleteOnSuccess
}

func settingsOf(resource kube.Resource, live *kube.Object) manifest.Settings {
	settings, _ := manifest.ParseSettings(&unstructured.Unstructured{Object: Item{Resource: resource, Live: live}.liveFields()})
	return settings
}

// keepRequested errs on the side of keeping: any value but "false" asks for it.
func keepRequested(live *kube.Object) bool {
	for _, key := range []string{"rollwatch.io/keep", "krane.shopify.io/keep", "helm.sh/resource-policy"} {
		if value := live.Annotations[key]; value != "" && !strings.EqualFold(value, "false") {
			return true
		}
	}
	return false
}

// Going returns the objects whose pods will be gone.
func (s Surroundings) Going(removals []Removal) map[types.UID]bool {
	going := map[types.UID]bool{}
	maps.Copy(going, s.Rolling)
	for _, r := range removals {
		if r.Fate == Remove {
			going[r.Live.UID] = true
		}
	}
	return going
}

// HoldUsed keeps what a pod uses, unless the pod goes too.
func HoldUsed(removals []Removal, around Surroundings) []Removal {
	removals = slices.Clone(removals)
	going := around.Going(removals)
	users := map[manifest.ID]string{}
	for _, use := range around.Users {
		if !slices.ContainsFunc(use.Lineage, func(uid types.UID) bool { return going[uid] }) {
			for _, id := range use.Uses {
				users[id] = use.Pod
			}
		}
	}
	for i, r := range removals {
		switch {
		case r.Fate != Remove:
		case users[r.ID] != "":
			removals[i].Fate, removals[i].Reason = Hold, "pod "+users[r.ID]+" still uses it"
		case around.PodsHidden && UsedByPods(r.Resource):
			removals[i].Fate, removals[i].Reason = Hold, "pods may use it, and this account cannot list them"
		}
	}
	holdContainers(removals, around)
	return removals
}

// holdContainers keeps a Namespace or CRD whose deletion would take along an object that stays.
func holdContainers(removals []Removal, around Surroundings) {
	holders := map[manifest.ID]manifest.ID{}
	note := func(id manifest.ID, resource kube.Resource) {
		holders[namespaceID(id.Namespace)] = id
		holders[crdID(resource)] = id
	}
	for _, item := range around.Staying {
		note(item.ID(), item.Resource)
	}
	if len(around.Staying) > 0 && around.Release.Named() {
		note(around.Release.Ref().ID(), kube.ConfigMaps)
	}
	for _, r := range removals {
		if r.Fate == Hold || r.Fate == Spare {
			note(r.ID, r.Resource)
		}
	}
	for i, r := range removals {
		if id, holds := holders[r.ID]; holds && r.Fate == Remove {
			removals[i].Fate, removals[i].Reason = Hold, "deleting it would delete "+id.String()
		}
	}
}

// HeldBy names the finalizers that keep an object, as a clause.
func HeldBy(live *kube.Object) string {
	if len(live.Finalizers) == 0 {
		return ""
	}
	return ", held by finalizer " + strings.Join(live.Finalizers, ", ")
}

// Removal returns the removal of an object that this run wrote.
func (w Write) Removal() Removal {
	entry := release.Entry{ID: w.Step.ID(), Version: w.Step.Resource.Version, UID: w.After.UID, Depth: w.Step.depth}
	return Removal{Entry: entry, Resource: w.Step.Resource, Live: w.After}
}
