package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/pkg/kube"
)

// Waves groups what is to be removed, in the reverse of the order of a deploy.
// Custom resources go first, while their operators can still finalize them.
func Waves(removals []Removal) [][]Removal {
	type place struct{ depth, rank int }
	waves := map[place][]Removal{}
	for _, r := range removals {
		if r.Fate == Remove {
			key := place{r.Depth, removalRank(r.Resource)}
			waves[key] = append(waves[key], r)
		}
	}
	var ordered [][]Removal
	for _, key := range slices.SortedFunc(maps.Keys(waves), func(a, b place) int {
		return cmp.Or(cmp.Compare(b.depth, a.depth), cmp.Compare(a.rank, b.rank))
	}) {
		ordered = append(ordered, waves[key])
	}
	return ordered
}

func removalRank(r kube.Resource) int {
	switch {
	case r.Custom():
		return 0
	case interceptsRequests(r):
		return 1
	case runsPods(r) || r.Is(builtin.Autoscaler):
		return 2
	case r == kube.CRDs || r == kube.Volumes:
		return 4
	case r == kube.Namespaces:
		return 5
	}
	return 3
}
