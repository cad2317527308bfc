package plan

import (
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// tree is an object of any kind. These helpers copy only the maps along the
// path they change, so bodies share the rest with the input.
type tree = map[string]any

func at(t tree, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(t, path...)
	return value
}

func textAt(t tree, path ...string) string {
	text, _ := at(t, path...).(string)
	return text
}

func treeAt(t tree, path ...string) tree {
	child, _ := at(t, path...).(tree)
	return child
}

// treesAt returns the objects in the list at a path.
func treesAt(t tree, path ...string) []tree {
	list, _ := at(t, path...).([]any)
	var trees []tree
	for _, item := range list {
		if child, ok := item.(tree); ok {
			trees = append(trees, child)
		}
	}
	return trees
}

func with(t tree, value any, path ...string) tree {
	changed := make(tree, len(t)+1)
	maps.Copy(changed, t)
	if len(path) > 1 {
		value = with(treeAt(t, path[0]), value, path[1:]...)
	}
	changed[path[0]] = value
	return changed
}

func without(t tree, path ...string) tree {
	if _, found, _ := unstructured.NestedFieldNoCopy(t, path...); !found {
		return t
	}
	changed := maps.Clone(t)
	if len(path) > 1 {
		changed[path[0]] = without(treeAt(t, path[0]), path[1:]...)
	} else {
		delete(changed, path[0])
	}
	return changed
}

func (s *Step) setBody(body tree) { s.Unstructured = &unstructured.Unstructured{Object: body} }

// written returns an object without the fields that the server keeps for itself.
func written(object tree) tree {
	object = without(object, "status")
	for _, field := range []string{
		"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink",
		"deletionTimestamp", "deletionGracePeriodSeconds",
	} {
		object = without(object, "metadata", field)
	}
	return object
}

// liveFields returns the live object with the type that a list leaves off its items.
func (i Item) liveFields() tree {
	fields := i.Live.Fields()
	fields["apiVersion"], fields["kind"] = i.Resource.APIVersion(), i.Resource.Kind
	return fields
}
