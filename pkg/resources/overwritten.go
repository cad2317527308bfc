package resources

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollwatch/rollwatch/pkg/kube"
)

// Deployers returns the managedFields that checkers read: those of a custom
// resource that a deploy or a person wrote, other than by scaling it.
func Deployers(resource kube.Resource, entries []metav1.ManagedFieldsEntry) (kept []metav1.ManagedFieldsEntry) {
	if kube.BuiltIn(resource.Group) {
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
		var owned ownedFields
		if idle || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &owned) != nil || owned["f:spec"] == nil {
			continue
		}
		if change := owned["f:spec"].firstChange("spec", c.Manifest.Object["spec"], c.Applied.Fields()["spec"], c.Live.Fields()["spec"]); change != "" {
			return change + ", using " + entry.Manager
		}
	}
	return ""
}

// ownedFields is a fieldsV1 tree: "f:NAME" is a field, "k:KEYS" a list's item, and a leaf is owned whole.
type ownedFields map[string]ownedFields

func (owned ownedFields) firstChange(path string, ours, applied, live any) string {
	if len(owned) == 0 {
		return firstChange(path, ours, applied, live)
	}
	for _, key := range slices.Sorted(maps.Keys(owned)) {
		var change string
		switch kind, name, _ := strings.Cut(key, ":"); {
		case kind == "k":
			change = owned[key].firstChange(path+"[]", itemWith(name, ours), itemWith(name, applied), itemWith(name, live))
		case kind == "f" && name != "replicas" && !strings.HasSuffix(strings.ToLower(name), "restartedat") && name != "restartAt":
			change = owned[key].firstChange(path+"."+name, at(ours, name), at(applied, name), at(live, name))
		}
		if change != "" {
			return change
		}
	}
	return ""
}

// itemWith returns the item of a list that has the fields of a JSON object, or nil.
func itemWith(keys string, list any) any {
	var wanted map[string]json.RawMessage
	_ = json.Unmarshal([]byte(keys), &wanted) // the server wrote it
	items, _ := list.([]any)
	for _, item := range items {
		matches := true
		for name, value := range wanted {
			matches = matches && fmt.Sprint(at(item, name)) == strings.Trim(string(value), `"`)
		}
		if matches {
			return item
		}
	}
	return nil
}
