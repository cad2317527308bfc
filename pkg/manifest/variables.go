package manifest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rollwatch/rollwatch/internal/tree"
)

// dropOverriddenVariables keeps the last of a container's variables that share
// a name. A kubelet uses that one, and charts rely on it for their extra
// variables, but a server-side apply refuses the repeat.
func (b *objectBuilder) dropOverriddenVariables(container map[string]any, path []string) {
	variables, _ := container["env"].([]any)
	last := map[string]int{}
	for i, variable := range variables {
		last[tree.TextAt(variable, "name")] = i
	}
	if len(last) == len(variables) {
		return
	}
	var kept []any
	for i, variable := range variables {
		name := tree.TextAt(variable, "name")
		expands := func(later any) bool { return strings.Contains(tree.TextAt(later, "value"), "$("+name+")") }
		// If the earlier value is expanded somewhere, dropping it would change the result.
		if name == "" || last[name] == i || slices.ContainsFunc(variables[i+1:last[name]+1], expands) {
			kept = append(kept, variable)
			continue
		}
		b.warn(fmt.Sprintf("container %q sets the variable %s more than once; the last one counts", container["name"], name), path...)
	}
	container["env"] = kept
}
