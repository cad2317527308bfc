package plan

import (
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/kube"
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
	if s.Resource != kube.Services || s.Live == nil || preview == nil || !isEmpty(tree.At(s.Body(), "spec", "clusterIP")) ||
		!isEmpty(tree.At(s.Body(), "spec", "clusterIPs")) || tree.At(preview.Fields(), "spec", "clusterIP") != "None" {
		return nil
	}
	if appliedFields(s.Live).Child("spec", "clusterIP") == nil {
		return nil // not our doing
	}
	return []string{"spec.clusterIP"}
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

// Replacement returns the body for a dry run of its creation while the live
// object still exists. A Service leaves out the addresses that the live one
// holds, since the server refuses those before it validates anything else.
func (s *Step) Replacement() map[string]any {
	body := s.Whole()
	if s.Resource != kube.Services || s.Live == nil {
		return body
	}
	spec, live := tree.MapAt(body, "spec"), tree.MapAt(s.Live.Fields(), "spec")
	for _, field := range []string{"clusterIP", "clusterIPs", "healthCheckNodePort"} {
		if live["clusterIP"] != "None" && sameValue(spec[field], live[field]) {
			spec = tree.Without(spec, field)
		}
	}
	var ports []any
	for _, port := range tree.MapsAt(spec, "ports") {
		held := slices.ContainsFunc(tree.MapsAt(live, "ports"), func(old tree.Map) bool { return sameValue(old["nodePort"], port["nodePort"]) })
		if held && (spec["type"] == "NodePort" || spec["type"] == "LoadBalancer") {
			port = tree.Without(port, "nodePort")
		}
		ports = append(ports, port)
	}
	return tree.With(body, tree.With(spec, ports, "ports"), "spec")
}

// UnderAnotherName returns the replacement under a free name, for a dry run that shows its defaults.
func (s *Step) UnderAnotherName() map[string]any {
	return tree.With(tree.Without(s.Replacement(), "metadata", "name"), "rollwatch-", "metadata", "generateName")
}
