package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/report"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

var immutableWording = regexp.MustCompile(`(?i)immutable|may not change|may not be changed|cannot change|can ?not be (changed|updated)|` +
	`pod updates may not|updates to \w+ (spec for fields other than|are forbidden)|can not be less than|existing toleration can not`)

// ImmutableFields returns the fields that a refusal blames for being immutable.
// Its other causes are left to the dry run of the replacement, which tells a
// plain mistake from a side effect of merging with the live object.
func ImmutableFields(err error) []string {
	status, _ := kube.Status(err)
	if !apierrors.IsInvalid(err) || status.Details == nil {
		return nil
	}
	var fields []string
	for _, cause := range status.Details.Causes {
		// The detail follows the quoted value, which may hold any word.
		detail := cause.Message[strings.LastIndexAny(cause.Message, `"}]`)+1:]
		if cause.Type == "FieldValueForbidden" {
			detail = cause.Message
		}
		// An admission policy's cause has no field, and a recreation must not get around a policy.
		if cause.Field != "" && immutableWording.MatchString(detail) && !slices.Contains(fields, cause.Field) {
			fields = append(fields, cause.Field)
		}
	}
	return fields
}

// IgnoredFields returns the immutable fields whose change a dry run passed over
// in silence: a headless Service stays headless when its manifest stops saying so.
func (s *Step) IgnoredFields(preview *kube.Object) []string {
	if s.Resource != kube.Services || s.Live == nil || preview == nil || !isEmpty(at(s.Body(), "spec", "clusterIP")) ||
		!isEmpty(at(s.Body(), "spec", "clusterIPs")) || at(preview.Fields(), "spec", "clusterIP") != "None" {
		return nil
	}
	if appliedFields(s.Live).child("spec", "clusterIP") == nil {
		return nil // not our doing
	}
	return []string{"spec.clusterIP"}
}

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
		diff.compare(strings.Join(path, "."), at(live, path...), at(wanted, path...))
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
	oldTree, wasTree := before.(tree)
	newTree, isTree := after.(tree)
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

// MayRecreate says whether the step may delete the live object to change an
// immutable field, and if not, what the user can do.
func (s *Step) MayRecreate() (ok bool, advice string) {
	switch {
	case holdsData(s.Resource):
		return false, "a " + s.Resource.Kind + " is never recreated, as its data would go with it"
	case s.RunsOnce() || s.Settings.RecreateOnImmutable:
		return true, ""
	}
	return false, "to allow deleting and recreating it, annotate it with rollwatch.io/on-immutable: recreate"
}

// Refine settles an update with the answer of its dry run.
func (s *Step) Refine(preview *kube.Object, takeover bool) {
	switch {
	case s.Action != report.Updated || s.Event != "":
	case s.RunsOnce() && s.runDiffers(preview):
		s.Action, s.Reason = report.Recreated, "it has changed"
	case !takeover && s.sameAs(preview):
		s.Action = report.Unchanged
	}
}

// Unchecked settles an update that cannot have a dry run. A Job or Pod that we
// applied from another body runs again, since no server would patch its template.
func (s *Step) Unchecked() {
	if s.Action == report.Updated && s.RunsOnce() && s.Live.Annotations[manifest.AppliedAnnotation] != "" && !s.AppliedBefore() {
		s.Action, s.Reason = report.Recreated, "it has changed"
	}
}

// runDiffers says whether a Job or Pod has to run again. Patching would leave
// the pods of the old template, or the old result, to decide.
func (s *Step) runDiffers(preview *kube.Object) bool {
	before, after := treeAt(s.Live.Fields(), "spec"), treeAt(preview.Fields(), "spec")
	if s.Resource == kube.Jobs && resources.StateOfRun(s.Resource.GroupKind(), s.Live) == resources.RunActive {
		return !sameValue(before["template"], after["template"])
	}
	return !sameValue(before, after)
}

// Replacement returns the body for a dry run of its creation while the live
// object still exists. A Service leaves out the addresses that the live one
// holds, since the server refuses those before it validates anything else.
func (s *Step) Replacement() map[string]any {
	body := s.Whole()
	if s.Resource != kube.Services || s.Live == nil {
		return body
	}
	spec, live := treeAt(body, "spec"), treeAt(s.Live.Fields(), "spec")
	for _, field := range []string{"clusterIP", "clusterIPs", "healthCheckNodePort"} {
		if live["clusterIP"] != "None" && sameValue(spec[field], live[field]) {
			spec = without(spec, field)
		}
	}
	var ports []any
	for _, port := range treesAt(spec, "ports") {
		held := slices.ContainsFunc(treesAt(live, "ports"), func(old tree) bool { return sameValue(old["nodePort"], port["nodePort"]) })
		if held && (spec["type"] == "NodePort" || spec["type"] == "LoadBalancer") {
			port = without(port, "nodePort")
		}
		ports = append(ports, port)
	}
	return with(body, with(spec, ports, "ports"), "spec")
}

// UnderAnotherName returns the replacement under a free name, for a dry run that shows its defaults.
func (s *Step) UnderAnotherName() map[string]any {
	return with(without(s.Replacement(), "metadata", "name"), "rollwatch-", "metadata", "generateName")
}
