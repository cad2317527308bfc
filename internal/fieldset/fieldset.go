// Package fieldset reads and edits the record of which manager owns which fields.
package fieldset

import (
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/rollwatch/rollwatch/internal/tree"
)

// Set is the fieldsV1 tree of a managedFields entry. Its keys are "f:NAME"
// for a field, "k:KEY" or "v:VALUE" for a list item, and "." for the node
// itself. It shows how each list is keyed, so no schema is needed.
type Set map[string]Set

// Parse returns the fields that an entry owns.
func Parse(entry metav1.ManagedFieldsEntry) Set {
	set := Set{}
	if entry.FieldsV1 != nil {
		_ = json.Unmarshal(entry.FieldsV1.GetRawBytes(), &set) // the server has validated it
	}
	return set
}

// Into returns an entry that owns these fields instead.
func (s Set) Into(entry metav1.ManagedFieldsEntry) metav1.ManagedFieldsEntry {
	data, _ := json.Marshal(s, json.Deterministic(true)) // maps of strings cannot fail
	entry.FieldsType, entry.FieldsV1 = "FieldsV1", metav1.NewFieldsV1(string(data))
	return entry
}

// Child returns the set under a path of field names, or nil.
func (s Set) Child(path ...string) Set {
	for _, name := range path {
		s = s["f:"+name]
	}
	return s
}

// Add puts all of other in the set.
func (s Set) Add(other Set) {
	for key, theirs := range other {
		ours, known := s[key]
		if !known {
			ours = Set{}
			s[key] = ours
		} else if (len(ours) == 0) != (len(theirs) == 0) {
			ours["."] = Set{} // a leaf that gains children stays a member
		}
		ours.Add(theirs)
	}
}

// Subtract takes out each leaf of other with all below it, and any parent that held nothing else.
func (s Set) Subtract(other Set) {
	for key, theirs := range other {
		ours := s[key]
		if len(theirs) > 0 && len(ours) == 0 {
			continue
		}
		if ours.Subtract(theirs); len(theirs) == 0 || len(ours) == 0 {
			delete(s, key)
		}
	}
}

// Put adds a child, unless it is nil.
func (s Set) Put(key string, child Set) Set {
	if child == nil {
		return s
	}
	if s == nil {
		s = Set{}
	}
	s[key] = child
	return s
}

// Field returns the set of the one field at a path.
func Field(path ...string) Set {
	if len(path) == 0 {
		return Set{}
	}
	return Set{"f:" + path[0]: Field(path[1:]...)}
}

// HasChildren tells a container from a value that is owned whole.
func (s Set) HasChildren() bool { return len(s) > 1 || len(s) == 1 && s["."] == nil }

// itemKey identifies an item of a list whose items are owned one by one.
type itemKey struct {
	name  string // in the Set
	value any    // the key's fields, or the item itself
}

// Keys are the owned items of a list.
type Keys []itemKey

// ItemKeys returns the items that the set of a list owns.
func (s Set) ItemKeys() Keys {
	var keys Keys
	for name := range s {
		key := itemKey{name: name}
		if (strings.HasPrefix(name, "k:") || strings.HasPrefix(name, "v:")) && kjson.Unmarshal([]byte(name[2:]), &key.value) == nil {
			keys = append(keys, key)
		}
	}
	return keys
}

// Of returns the name under which a list item is owned, or nothing.
func (keys Keys) Of(item any) string {
	for _, key := range keys {
		if key.matches(item) {
			return key.name
		}
	}
	return ""
}

// Index returns the items of a list by the names under which they are owned.
func (keys Keys) Index(list any) map[string]any {
	items := tree.ListAt(list)
	indexed := make(map[string]any, len(items))
	for _, item := range items {
		indexed[keys.Of(item)] = item
	}
	return indexed
}

func (k itemKey) matches(item any) bool {
	want, keyed := k.value.(tree.Map)
	have, _ := item.(tree.Map)
	if !keyed {
		return reflect.DeepEqual(k.value, item)
	}
	for field, value := range want {
		own := have[field]
		if own == nil && field == "protocol" {
			own = "TCP" // the one key field of built-in kinds that has a default
		}
		if !reflect.DeepEqual(own, value) {
			return false
		}
	}
	return true
}
