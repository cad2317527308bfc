package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

// orderDependencies resolves depends-on, and moves steps so that none is in an
// earlier phase than its targets. Within a phase, each step waits for its own.
func (b *builder) orderDependencies(placed map[*Step]phase) manifest.Problems {
	problems := b.resolveDependencies()
	order, cycle := b.dependencyOrder()
	if cycle != nil {
		names := make([]string, len(cycle))
		for i, step := range cycle {
			names[i] = step.ID().String()
		}
		return append(problems, cycle[0].Problem("depends-on has a cycle: "+strings.Join(names, " -> ")))
	}
	// A migration has to precede the other workloads, so its database moves up to it.
	for _, step := range slices.Backward(order) {
		for _, id := range step.DependsOn {
			if target := b.byID[id]; placed[step] == phaseRunOnce && placed[target] == phaseWorkloads {
				placed[target] = phaseRunOnce
			}
		}
	}
	for _, step := range order {
		for _, id := range step.DependsOn {
			placed[step] = max(placed[step], placed[b.byID[id]])
			step.depth = max(step.depth, b.byID[id].depth+1)
		}
	}
	return problems
}

func (b *builder) resolveDependencies() manifest.Problems {
	key := func(kind, name string) manifest.Reference {
		return manifest.Reference{Kind: strings.ToLower(kind), Name: name}
	}
	var problems manifest.Problems
	for _, hook := range b.hooks {
		if len(hook.Settings.DependsOn) > 0 {
			problems = append(problems, hook.Problem("a hook cannot have depends-on; order it with helm.sh/hook-weight"))
		}
	}
	named := map[manifest.Reference][]manifest.ID{}
	for _, step := range b.ordinary {
		id := step.ID()
		named[key(id.Kind, id.Name)] = append(named[key(id.Kind, id.Name)], id)
	}
	for _, step := range b.ordinary {
		for _, ref := range step.Settings.DependsOn {
			matches := named[key(ref.Kind, ref.Name)]
			near := slices.DeleteFunc(slices.Clone(matches), func(id manifest.ID) bool { return id.Namespace != step.GetNamespace() })
			if len(near) > 0 {
				matches = near
			}
			switch len(matches) {
			case 0:
				problems = append(problems, step.Problem(fmt.Sprintf("depends-on names %s/%s, which is not an ordinary object of this deploy", ref.Kind, ref.Name)))
			case 1:
				step.DependsOn = append(step.DependsOn, matches[0])
			default:
				problems = append(problems, step.Problem(fmt.Sprintf("depends-on names %s/%s, which fits %d objects of this deploy", ref.Kind, ref.Name, len(matches))))
			}
		}
	}
	return problems
}

// dependencyOrder lists steps after their targets, or returns a cycle.
func (b *builder) dependencyOrder() (order, cycle []*Step) {
	done := map[*Step]bool{} // false while the step is on the path
	var path []*Step
	var visit func(step *Step) bool
	visit = func(step *Step) bool {
		if finished, seen := done[step]; seen {
			if !finished {
				cycle = append(slices.Clone(path[slices.Index(path, step):]), step)
			}
			return finished
		}
		done[step], path = false, append(path, step)
		for _, id := range step.DependsOn {
			if !visit(b.byID[id]) {
				return false
			}
		}
		done[step], path, order = true, path[:len(path)-1], append(order, step)
		return true
	}
	for _, step := range b.ordinary {
		if len(step.Settings.DependsOn) > 0 && !visit(step) {
			break
		}
	}
	return order, cycle
}
