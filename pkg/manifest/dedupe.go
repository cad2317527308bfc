package manifest

import (
	"fmt"
	"reflect"
)

// Dedupe drops repeats of an identical object, with a warning, and refuses
// repeats that differ. Namespaces must be filled in first. The error is Problems.
func Dedupe(objects []*Object) (kept []*Object, warnings Problems, err error) {
	var problems Problems
	seen := make(map[ID]*Object, len(objects))
	for _, object := range objects {
		id := object.ID()
		first, repeated := seen[id]
		switch {
		case !repeated || id.Name == "":
			seen[id] = object
			kept = append(kept, object)
		case reflect.DeepEqual(first.Object, object.Object):
			warnings = append(warnings, object.Problem(fmt.Sprintf("is also defined, identically, at %s", first.Source)))
		default:
			problems = append(problems, object.Problem(fmt.Sprintf("is also defined, differently, at %s; keep one", first.Source)))
		}
	}
	return kept, warnings, problems.Err()
}
