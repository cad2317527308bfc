package plan

import "slices"

// overlay predicts an apply: the body's values, plus the live ones that are not ours alone.
func overlay(body, live any, ours, theirs fieldSet) any {
	if !ours.hasChildren() && !theirs.hasChildren() && (ours != nil || theirs != nil) && body != nil {
		return body // owned whole, so replaced whole
	}
	switch live := live.(type) {
	case tree:
		if wanted, ok := body.(tree); ok || body == nil {
			return overlayTree(wanted, live, ours, theirs)
		}
	case []any:
		if wanted, ok := body.([]any); ok || body == nil {
			return overlayList(wanted, live, ours, theirs)
		}
	}
	return body
}

func overlayTree(body, live tree, ours, theirs fieldSet) tree {
	merged := make(tree, len(live))
	for name, value := range body {
		merged[name] = overlay(value, live[name], ours.child(name), theirs.child(name))
	}
	for name, value := range live {
		if _, wanted := body[name]; !wanted {
			if kept, stays := remainder(value, ours.child(name), theirs.child(name)); stays {
				merged[name] = kept
			}
		}
	}
	return merged
}

func overlayList(body, live []any, ours, theirs fieldSet) []any {
	keys := append(ours.itemKeys(), theirs.itemKeys()...)
	if len(keys) == 0 {
		return body
	}
	liveItems := byKey(keys, live)
	var merged []any
	var wanted []string
	for _, item := range body {
		if key := keyOf(keys, item); key != "" {
			wanted = append(wanted, key)
			item = overlay(item, liveItems[key], ours[key], theirs[key])
		}
		merged = append(merged, item)
	}
	for _, item := range live {
		key := keyOf(keys, item)
		unownedTwin := key == "" && slices.ContainsFunc(body, func(b any) bool { return proof{builtIn: true}.contains(item, b) })
		// An item goes whole unless another manager owns the item itself.
		dropped := ours[key] != nil && (theirs[key] == nil || theirs[key].hasChildren() && theirs[key]["."] == nil)
		if !slices.Contains(wanted, key) && !unownedTwin && !dropped {
			merged = append(merged, item)
		}
	}
	return merged
}

// remainder returns what is left of a live value that the body does not mention.
func remainder(live any, ours, theirs fieldSet) (value any, stays bool) {
	switch {
	case ours == nil:
		return live, true
	case theirs == nil:
		return nil, false
	case !theirs.hasChildren():
		return live, true
	}
	return overlay(nil, live, ours, theirs), true
}
