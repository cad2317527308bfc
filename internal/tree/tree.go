// Package tree reads and edits objects whose shape is not known, as JSON decodes them.
package tree

import "maps"

// Map is an object of any kind, or a part of one.
type Map = map[string]any

// At returns the value at a path, or nil if the path leads nowhere.
func At(value any, path ...string) any {
	for _, key := range path {
		parent, _ := value.(Map)
		value = parent[key]
	}
	return value
}

// TextAt returns the string at a path, or "".
func TextAt(value any, path ...string) string {
	text, _ := At(value, path...).(string)
	return text
}

// MapAt returns the map at a path, or nil.
func MapAt(value any, path ...string) Map {
	child, _ := At(value, path...).(Map)
	return child
}

// ListAt returns the list at a path, or nil.
func ListAt(value any, path ...string) []any {
	list, _ := At(value, path...).([]any)
	return list
}

// MapsAt returns the maps in the list at a path.
func MapsAt(value any, path ...string) []Map {
	var found []Map
	for _, item := range ListAt(value, path...) {
		if child, ok := item.(Map); ok {
			found = append(found, child)
		}
	}
	return found
}

// With returns a tree that has a value at a path. It copies only the maps along
// that path, and shares the rest with the original.
func With(original Map, value any, path ...string) Map {
	changed := make(Map, len(original)+1)
	maps.Copy(changed, original)
	if len(path) > 1 {
		value = With(MapAt(original, path[0]), value, path[1:]...)
	}
	changed[path[0]] = value
	return changed
}

// Without is With for removing the field at a path.
func Without(original Map, path ...string) Map {
	last := len(path) - 1
	parent := MapAt(original, path[:last]...)
	if _, found := parent[path[last]]; !found {
		return original
	}
	parent = maps.Clone(parent)
	if delete(parent, path[last]); last == 0 {
		return parent
	}
	return With(original, parent, path[:last]...)
}
