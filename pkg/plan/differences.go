package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/kube"
)

// Some servers blame all of spec. These parts of it are not the cause.
var mutableInSpec = map[kube.Resource][]string{
	kube.StatefulSets: {
		"replicas", "ordinals", "template", "updateStrategy", "revisionHistoryLimit",
		"persistentVolumeClaimRetentionPolicy", "minReadySeconds",
	},
	kube.Claims:  {"resources", "volumeAttributesClassName", "volumeName"},
	kube.Volumes: {"capacity", "accessModes", "claimRef", "persistentVolumeReclaimPolicy", "storageClassName", "mountOptions"},
}

// Go names that validation uses where the object has another, or none.
var blamedAs = map[string]string{"spec.persistentvolumesource": "spec", "spec.clusterIPs[0]": "spec.clusterIP"}

const shownDifferences = 4

// DescribeImmutable names each changed immutable field with both values. fresh
// is the manifest as the server would create it, defaults included, or nil.
func (s *Step) DescribeImmutable(fields []string, fresh *kube.Object) string {
	live, wanted := s.Live.Fields(), s.Body()
	if fresh != nil {
		wanted = fresh.Fields()
	}
	live, wanted = s.withoutAssigned(live, wanted, true)
	var changes []string
	for _, field := range fields {
		field = cmp.Or(blamedAs[field], field)
		path := strings.Split(strings.SplitN(field, "[", 2)[0], ".")
		diff := differ{hideValues: s.Resource == kube.Secrets && field != "type", skipRemoved: fresh == nil}
		diff.compare(strings.Join(path, "."), tree.At(live, path...), tree.At(wanted, path...))
		for _, change := range s.likelyCauses(field, diff.found) {
			if !slices.Contains(changes, change) {
				changes = append(changes, change)
			}
		}
	}
	if extra := len(changes) - shownDifferences; extra > 0 {
		changes = append(changes[:shownDifferences], fmt.Sprintf("and %d more", extra))
	}
	return strings.Join(changes, "; ")
}

// likelyCauses narrows the changes under a blamed field to those that can be to blame.
func (s *Step) likelyCauses(field string, changes []string) []string {
	if len(changes) == 0 {
		return []string{field}
	}
	causes := slices.DeleteFunc(slices.Clone(changes), func(change string) bool {
		return slices.ContainsFunc(mutableInSpec[s.Resource], func(name string) bool { return strings.HasPrefix(change, "spec."+name) })
	})
	if len(causes) == 0 {
		return changes // such as the size of a claim that is not bound yet
	}
	return causes
}

type differ struct {
	hideValues  bool
	skipRemoved bool // the new side lacks its defaults, so an absent field says nothing
	found       []string
}

func (d *differ) compare(path string, before, after any) {
	oldTree, wasTree := before.(tree.Map)
	newTree, isTree := after.(tree.Map)
	oldList, _ := before.([]any)
	newList, _ := after.([]any)
	switch {
	case sameValue(before, after) || after == nil && d.skipRemoved || strings.HasSuffix(path, "controller-uid") || strings.HasSuffix(path, "job-name"):
	case (wasTree || before == nil) && (isTree || after == nil):
		names := slices.Concat(slices.Collect(maps.Keys(oldTree)), slices.Collect(maps.Keys(newTree)))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			d.compare(path+"."+name, oldTree[name], newTree[name])
		}
	case len(oldList) == len(newList) && len(oldList) > 0:
		for i := range oldList {
			d.compare(path+"["+strconv.Itoa(i)+"]", oldList[i], newList[i])
		}
	case d.hideValues:
		d.found = append(d.found, path+" (values hidden)")
	default:
		d.found = append(d.found, fmt.Sprintf("%s from %s to %s", path, show(before), show(after)))
	}
}

func show(value any) string {
	if value == nil {
		return "nothing"
	}
	text, _ := json.Marshal(value) // it came from JSON
	return Shorten(string(text), 200)
}

// Shorten cuts text at a word boundary. By the "…" the report knows to mask the start of a value.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return text[:max(strings.LastIndexAny(text[:limit], `",`), 0)] + "…"
}
