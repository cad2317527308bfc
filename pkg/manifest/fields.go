package manifest

import "slices"

// valueAt returns the value at path, or nil if the path leads nowhere.
func valueAt(fields map[string]any, path ...string) any {
	var value any = fields
	for _, key := range path {
		parent, _ := value.(map[string]any)
		value = parent[key]
	}
	return value
}

func mapAt(fields map[string]any, path ...string) map[string]any {
	entries, _ := valueAt(fields, path...).(map[string]any)
	return entries
}

// mapsAt returns the mappings in the list at path.
func mapsAt(fields map[string]any, path ...string) []map[string]any {
	items, _ := valueAt(fields, path...).([]any)
	var found []map[string]any
	for _, item := range items {
		if entries, ok := item.(map[string]any); ok {
			found = append(found, entries)
		}
	}
	return found
}

func removeAt(fields map[string]any, path ...string) {
	last := len(path) - 1
	delete(mapAt(fields, path[:last]...), path[last])
}

// removeKeys removes keys from the map at path, and the map too if they were all that it held.
func removeKeys(fields map[string]any, path []string, keys ...string) {
	entries := mapAt(fields, path...)
	if len(entries) == 0 {
		return
	}
	for _, key := range keys {
		delete(entries, key)
	}
	if len(entries) == 0 {
		removeAt(fields, path...)
	}
}

func extend(path []string, keys ...string) []string { return slices.Concat(path, keys) }
