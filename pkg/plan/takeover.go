package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/internal/fieldset"
	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
)

// An apply removes a field only if our last apply owned it and nobody else
// does. A Takeover edits ownership beforehand, so that the one apply that
// follows removes exactly what the manifest has dropped.
type Takeover struct {
	step         *Step
	ours, theirs fieldset.Set
	entries      []metav1.ManagedFieldsEntry
}

// unmanaged owns every field of an object that had no managedFields at its first apply.
const unmanaged = "before-first-apply"

var lastApplied = []string{"metadata", "annotations", corev1.LastAppliedConfigAnnotation}

// Applies says whether the step changes a live object by server-side apply.
func (s *Step) Applies() bool {
	return s.Live != nil && s.Patch == nil && s.Settings.Method != manifest.MethodReplace
}

// Untracked says that the server has yet to record who owns the live object's
// fields. It does so at the first apply, even one of nothing but the Identity.
func (s *Step) Untracked() bool { return s.Applies() && len(s.Live.ManagedFields) == 0 }

// Identity returns a body that names the live object and sets no field.
func (s *Step) Identity() map[string]any {
	return tree.Map{"apiVersion": s.GetAPIVersion(), "kind": s.GetKind(), "metadata": tree.Map{"name": s.GetName(), "uid": s.Live.UID}}
}

// Takeover returns the ownership edit that is due before the step's apply, or nil.
func (s *Step) Takeover() *Takeover {
	if !s.Applies() || s.Untracked() {
		return nil
	}
	t := &Takeover{step: s, ours: fieldset.Set{}, theirs: fieldset.Set{}}
	live := s.Live.Fields()
	displaced := s.displaced(live)
	due := len(displaced) > 0
	for _, entry := range s.Live.ManagedFields {
		fields := fieldset.Parse(entry)
		switch {
		case isOurApply(entry):
			t.ours.Add(fields)
		case s.absorbs(entry):
			due = true
			t.ours.Add(s.inherited(entry, fields, live))
		default:
			fields.Subtract(displaced)
			t.theirs.Add(fields)
			t.entries = append(t.entries, fields.Into(entry))
		}
	}
	t.ours.Add(displaced)
	if s.holdReplicas && t.ours.Child("spec", "replicas") != nil {
		due = true
		t.ours.Subtract(fieldset.Field("spec", "replicas"))
	}
	if !due {
		return nil
	}
	// Ownership of stringData is recorded where the values are not.
	if keys := t.ours.Child("stringData"); keys != nil && s.Resource == kube.Secrets {
		t.ours.Add(fieldset.Set{"f:data": keys})
		t.ours.Subtract(fieldset.Field("stringData"))
	}
	// Left behind, the deprecated twin would bring back an account that the manifest drops.
	if account := s.templateField("serviceAccountName"); account != nil && t.ours.Child(account...) != nil {
		t.ours.Add(fieldset.Field(s.templateField("serviceAccount")...))
	}
	return t
}

// absorbs says whether a manager wrote the object from a manifest, as we do now.
func (s *Step) absorbs(entry metav1.ManagedFieldsEntry) bool {
	if entry.Subresource != "" || isOurApply(entry) {
		return false
	}
	switch entry.Manager {
	case kube.Manager, "kubectl-client-side-apply", "kubectl-last-applied":
		return true
	case "helm":
		return s.absorbHelm
	case "kubectl":
		if entry.Operation == metav1.ManagedFieldsOperationApply || runsPods(s.Resource) && undidRollout(entry) {
			return true
		}
	case "kubectl-create", "kubectl-replace": // krane's other deploy methods
		if s.Live.Annotations[corev1.LastAppliedConfigAnnotation] != "" {
			return true
		}
	}
	return entry.Operation == metav1.ManagedFieldsOperationUpdate &&
		s.Live.Annotations[corev1.LastAppliedConfigAnnotation] != "" && fieldset.Parse(entry).Child(lastApplied...) != nil
}

// undidRollout recognises kubectl rollout undo, which brings back the template of an earlier manifest.
func undidRollout(entry metav1.ManagedFieldsEntry) bool {
	fields := fieldset.Parse(entry)
	fields.Subtract(restartMark())
	return fields.Child("spec", "template") != nil
}

func restartMark() fieldset.Set {
	return fieldset.Field(builtin.RestartedAt...)
}

func (s *Step) hasRivalManager() bool { return slices.ContainsFunc(s.Live.ManagedFields, s.absorbs) }

// inherited returns the part of an absorbed manager's fields that came from its manifest.
func (s *Step) inherited(entry metav1.ManagedFieldsEntry, fields fieldset.Set, live tree.Map) fieldset.Set {
	var applied tree.Map
	_ = kjson.Unmarshal([]byte(tree.TextAt(live, lastApplied...)), &applied) // if it is broken, it shows nothing
	if entry.Manager == unmanaged {
		// This owner also has what controllers wrote, such as a claim's volumeName.
		if keys := tree.MapAt(applied, "stringData"); s.Resource == kube.Secrets {
			for key := range keys {
				applied = tree.With(applied, "", "data", key)
			}
		}
		fields = within(fields, applied)
		fields.Add(fieldset.Field(lastApplied...))
	}
	// Old kubectl restarted under the name that it applied with. Removing the mark would restart again.
	fields.Subtract(restartMark())
	// This default follows the first image's tag, so working it out anew could restart the pods too.
	for _, list := range []string{"containers", "initContainers"} {
		owned := fields.Child("spec", "template", "spec", list)
		for _, container := range tree.MapsAt(applied, "spec", "template", "spec", list) {
			if container["imagePullPolicy"] == nil {
				owned[owned.ItemKeys().Of(container)].Subtract(fieldset.Field("imagePullPolicy"))
			}
		}
	}
	return fields
}

// within narrows a set to the fields that a value has.
func within(fields fieldset.Set, value any) fieldset.Set {
	kept := fieldset.Set{}
	switch value := value.(type) {
	case tree.Map:
		for name, child := range value {
			if owned := fields.Child(name); owned != nil {
				kept["f:"+name] = within(owned, child)
			}
		}
	case []any:
		keys := fields.ItemKeys()
		for _, item := range value {
			if key := keys.Of(item); key != "" {
				kept[key] = within(fields[key], item)
				kept[key]["."] = fieldset.Set{}
			}
		}
	}
	return kept
}

// Patch returns the merge patch that edits the ownership. It also removes the
// digest, so that a run killed before its apply is not taken for finished.
func (t *Takeover) Patch() map[string]any {
	now := metav1.Now()
	ours := t.ours.Into(metav1.ManagedFieldsEntry{
		Manager: kube.Manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: t.step.Resource.APIVersion(), Time: &now,
	})
	return tree.Map{"metadata": tree.Map{
		"resourceVersion": t.step.Live.ResourceVersion,
		"managedFields":   append([]metav1.ManagedFieldsEntry{ours}, t.entries...),
		"annotations":     tree.Map{manifest.AppliedAnnotation: nil},
	}}
}

// Final returns the object as it will be after the patch and the apply, for a dry run as an update.
func (t *Takeover) Final() map[string]any {
	live := tree.Without(t.step.Live.Fields(), "metadata", "managedFields")
	return overlayTree(t.step.Body(), live, t.ours, t.theirs)
}
