package manifest

import (
	"slices"

	"github.com/rollwatch/rollwatch/internal/tree"
)

func removeAt(fields map[string]any, path ...string) {
	last := len(path) - 1
	delete(tree.MapAt(fields, path[:last]...), path[last])
}

// removeKeys removes keys from the map at path, and the map too if they were all that it held.
func removeKeys(fields map[string]any, path []string, keys ...string) {
	entries := tree.MapAt(fields, path...)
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
