package plan

import (
	"slices"

	"github.com/rollwatch/rollwatch/internal/fieldset"
	"github.com/rollwatch/rollwatch/internal/tree"
)

// overlay predicts an apply: the body's values, plus the live ones that are not ours alone.
func overlay(body, live any, ours, theirs fieldset.Set) any {
	if !ours.HasChildren() && !theirs.HasChildren() && (ours != nil || theirs != nil) && body != nil {
		return body // owned whole, so replaced whole
	}
	switch live := live.(type) {
	case tree.Map:
		if wanted, ok := body.(tree.Map); ok || body == nil {
			return overlayTree(wanted, live, ours, theirs)
		}
	case []any:
		if wanted, ok := body.([]any); ok || body == nil {
			return overlayList(wanted, live, ours, theirs)
		}
	}
	return body
}

func overlayTree(body, live tree.Map, ours, theirs fieldset.Set) tree.Map {
	merged := make(tree.Map, len(live))
	for name, value := range body {
		merged[name] = overlay(value, live[name], ours.Child(name), theirs.Child(name))
	}
	for name, value := range live {
		if _, wanted := body[name]; !wanted {
			if kept, stays := remainder(value, ours.Child(name), theirs.Child(name)); stays {
				merged[name] = kept
			}
		}
	}
	return merged
}

func overlayList(body, live []any, ours, theirs fieldset.Set) []any {
	keys := append(ours.ItemKeys(), theirs.ItemKeys()...)
	if len(keys) == 0 {
		return body
	}
	liveItems := keys.Index(live)
	var merged []any
	var wanted []string
	for _, item := range body {
		if key := keys.Of(item); key != "" {
			wanted = append(wanted, key)
			item = overlay(item, liveItems[key], ours[key], theirs[key])
		}
		merged = append(merged, item)
	}
	for _, item := range live {
		key := keys.Of(item)
		unownedTwin := key == "" && slices.ContainsFunc(body, func(b any) bool { return proof{builtIn: true}.contains(item, b) })
		// An item goes whole unless another manager owns the item itself.
		dropped := ours[key] != nil && (theirs[key] == nil || theirs[key].HasChildren() && theirs[key]["."] == nil)
		if !slices.Contains(wanted, key) && !unownedTwin && !dropped {
			merged = append(merged, item)
		}
	}
	return merged
}

// remainder returns what is left of a live value that the body does not mention.
func remainder(live any, ours, theirs fieldset.Set) (value any, stays bool) {
	switch {
	case ours == nil:
		return live, true
	case theirs == nil:
		return nil, false
	case !theirs.HasChildren():
		return live, true
	}
	return overlay(nil, live, ours, theirs), true
}
