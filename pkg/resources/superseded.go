package resources

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/internal/tree"
)

// supersedingChange describes a template field that this run applied and that
// now has another value. The manifest says which fields are ours; their values
// come from the server's answer, which has been through defaulting and webhooks.
func (c *check) supersedingChange() string {
	gk := c.Resource.GroupKind()
	if kinds[gk].Role != Workload {
		return c.overwrittenSpec()
	}
	path, _ := builtin.PodTemplatePath(gk)
	switch {
	case gk == builtin.Pod && c.Live != c.Applied: // older servers keep no generation for pods
		path = []string{"spec", "containers"}
	case c.Live.Generation <= c.Applied.Generation:
		return ""
	}
	name, applied, live := strings.Join(path, "."), tree.At(c.Applied.Fields(), path...), tree.At(c.Live.Fields(), path...)
	change := firstChange(name, tree.At(c.Manifest.Object, path...), applied, live)
	// A field that this run removed is in no manifest, so its return looks like an addition.
	if change == "" && c.respecified() && !reflect.DeepEqual(live, applied) && reflect.DeepEqual(live, tree.At(c.Before.Fields(), path...)) {
		return name + " back to what it was before this run"
	}
	return change
}

func firstChange(path string, ours, applied, live any) string {
	if applied == nil || ours == nil {
		return ""
	}
	switch ours := ours.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(ours)) {
			if strings.HasSuffix(path, ".annotations") && strings.Contains(strings.ToLower(key), "restart") {
				continue
			}
			if change := firstChange(path+"."+key, ours[key], tree.At(applied, key), tree.At(live, key)); change != "" {
				return change
			}
		}
		return ""
	case []any:
		if len(ours) > 0 && tree.At(ours[0], listKey(ours)) != nil {
			return firstChangeByKey(path, ours, applied, live)
		}
	}
	switch {
	case reflect.DeepEqual(applied, live), grew(applied, live):
		return ""
	case strings.HasSuffix(path, ".image") && live != nil: // other values may be confidential
		return fmt.Sprintf("%s from %q to %q", path, applied, live)
	}
	return path
}

// listKey returns the field that tells a list's items apart.
func listKey(items []any) string {
	for _, key := range []string{"mountPath", "containerPort"} {
		if tree.At(items[0], key) != nil {
			return key
		}
	}
	return "name"
}

func firstChangeByKey(path string, ours []any, applied, live any) string {
	key := listKey(ours)
	for _, item := range ours {
		name := fmt.Sprint(tree.At(item, key))
		find := func(list any) any {
			items, _ := list.([]any)
			for _, other := range items {
				if fmt.Sprint(tree.At(other, key)) == name {
					return other
				}
			}
			return nil
		}
		if change := firstChange(path+"["+name+"]", find(ours), find(applied), find(live)); change != "" {
			return change
		}
	}
	return ""
}

// grew says whether a list of objects, such as tolerations, was only added to.
func grew(applied, live any) bool {
	before, isList := applied.([]any)
	after, _ := live.([]any)
	return isList && !slices.ContainsFunc(before, func(item any) bool {
		_, isObject := item.(map[string]any)
		return !isObject || !slices.ContainsFunc(after, func(other any) bool { return reflect.DeepEqual(item, other) })
	})
}
