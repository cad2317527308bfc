package plan

import (
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/rollwatch/rollwatch/pkg/kube"
)

// fieldSet is the fieldsV1 tree of a managedFields entry. Its keys are "f:NAME"
// for a field, "k:KEY" or "v:VALUE" for a list item, and "." for the node
// itself. It shows how each list is keyed, so no schema is needed.
type fieldSet map[string]fieldSet

func parseFields(entry metav1.ManagedFieldsEntry) fieldSet {
	set := fieldSet{}
	if entry.FieldsV1 != nil {
		_ = json.Unmarshal(entry.FieldsV1.GetRawBytes(), &set) // the server has validated it
	}
	return set
}

func (s fieldSet) into(entry metav1.ManagedFieldsEntry) metav1.ManagedFieldsEntry {
	data, _ := json.Marshal(s) // maps of strings cannot fail
	entry.FieldsType, entry.FieldsV1 = "FieldsV1", metav1.NewFieldsV1(string(data))
	return entry
}

func isOurApply(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == kube.Manager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}

// appliedFields returns what our applies own in an object.
func appliedFields(object *kube.Object) fieldSet {
	for _, entry := range object.ManagedFields {
		if isOurApply(entry) {
			return parseFields(entry)
		}
	}
	return nil
}

// child returns the set under a path of field names, or nil.
func (s fieldSet) child(path ...string) fieldSet {
	for _, name := range path {
		s = s["f:"+name]
	}
	return s
}

func (s fieldSet) add(other fieldSet) {
	for key, theirs := range other {
		ours, known := s[key]
		if !known {
			ours = fieldSet{}
			s[key] = ours
		} else if (len(ours) == 0) != (len(theirs) == 0) {
			ours["."] = fieldSet{} // a leaf that gains children stays a member
		}
		ours.add(theirs)
	}
}

// subtract takes out each leaf of other with all below it, and any parent that held nothing else.
func (s fieldSet) subtract(other fieldSet) {
	for key, theirs := range other {
		ours := s[key]
		if len(theirs) > 0 && len(ours) == 0 {
			continue
		}
		if ours.subtract(theirs); len(theirs) == 0 || len(ours) == 0 {
			delete(s, key)
		}
	}
}

// put adds a child, unless it is nil.
func (s fieldSet) put(key string, child fieldSet) fieldSet {
	if child == nil {
		return s
	}
	if s == nil {
		s = fieldSet{}
	}
	s[key] = child
	return s
}

// fieldAt returns the set of the one field at a path.
func fieldAt(path ...string) fieldSet {
	if len(path) == 0 {
		return fieldSet{}
	}
	return fieldSet{"f:" + path[0]: fieldAt(path[1:]...)}
}

// hasChildren tells a container from a value that is owned whole.
func (s fieldSet) hasChildren() bool { return len(s) > 1 || len(s) == 1 && s["."] == nil }

// itemKey identifies an item of a list whose items are owned one by one.
type itemKey struct {
	name  string // in the fieldSet
	value any    // the key's fields, or the item itself
}

func (s fieldSet) itemKeys() []itemKey {
	var keys []itemKey
	for name := range s {
		key := itemKey{name: name}
		if (strings.HasPrefix(name, "k:") || strings.HasPrefix(name, "v:")) && kjson.Unmarshal([]byte(name[2:]), &key.value) == nil {
			keys = append(keys, key)
		}
	}
	return keys
}

// keyOf returns the name under which a list item is owned, or nothing.
func keyOf(keys []itemKey, item any) string {
	for _, key := range keys {
		if key.matches(item) {
			return key.name
		}
	}
	return ""
}

func (k itemKey) matches(item any) bool {
	want, keyed := k.value.(tree)
	have, _ := item.(tree)
	if !keyed {
		return sameValue(k.value, item)
	}
	for field, value := range want {
		own := have[field]
		if own == nil && field == "protocol" {
			own = "TCP" // the one key field of built-in kinds that has a default
		}
		if !sameValue(own, value) {
			return false
		}
	}
	return true
}
