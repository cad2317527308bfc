package resources

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollwatch/rollwatch/internal/fieldset"
	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/kube"
)

// Deployers returns the managedFields that checkers read: those of a custom
// resource that a deploy or a person wrote, other than by scaling it.
func Deployers(resource kube.Resource, entries []metav1.ManagedFieldsEntry) (kept []metav1.ManagedFieldsEntry) {
	if !resource.Custom() {
		return nil
	}
	for _, entry := range entries {
		deploys := entry.Manager == kube.Manager || entry.Manager == "helm" || strings.HasPrefix(entry.Manager, "kubectl")
		if deploys && entry.Subresource == "" && entry.FieldsV1 != nil {
			kept = append(kept, entry)
		}
	}
	return kept
}

// overwrittenSpec describes a field of a custom resource's spec that this run
// applied, and to which a deploy or a person has given another value. Controllers
// write to specs too, so a change counts only if such a manager owns the field.
func (c *check) overwrittenSpec() string {
	if c.Live.Generation <= c.Applied.Generation {
		return ""
	}
	for _, entry := range Deployers(c.Resource, c.Live.ManagedFields) {
		// A webhook's changes have no owner, so they stay with a manager that has not written since.
		idle := slices.ContainsFunc(c.Applied.ManagedFields, func(old metav1.ManagedFieldsEntry) bool {
			return old.Manager == entry.Manager && old.Operation == entry.Operation && old.Time.Equal(entry.Time)
		})
		owned := fieldset.Parse(entry).Child("spec")
		if idle || owned == nil {
			continue
		}
		if change := firstOwnedChange(owned, "spec", c.Manifest.Object["spec"], c.Applied.Fields()["spec"], c.Live.Fields()["spec"]); change != "" {
			return change + ", using " + entry.Manager
		}
	}
	return ""
}

// firstOwnedChange is firstChange within the fields that one manager owns.
func firstOwnedChange(owned fieldset.Set, path string, ours, applied, live any) string {
	if len(owned) == 0 {
		return firstChange(path, ours, applied, live)
	}
	keys := owned.ItemKeys()
	ourItems, appliedItems, liveItems := keys.Index(ours), keys.Index(applied), keys.Index(live)
	for _, key := range slices.Sorted(maps.Keys(owned)) {
		var change string
		switch kind, name, _ := strings.Cut(key, ":"); {
		case kind == "k":
			change = firstOwnedChange(owned[key], path+"[]", ourItems[key], appliedItems[key], liveItems[key])
		case kind == "f" && name != "replicas" && !strings.HasSuffix(strings.ToLower(name), "restartedat") && name != "restartAt":
			change = firstOwnedChange(owned[key], path+"."+name, tree.At(ours, name), tree.At(applied, name), tree.At(live, name))
		}
		if change != "" {
			return change
		}
	}
	return ""
}
