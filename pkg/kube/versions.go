package kube

import (
	"strconv"
	"sync"
)

// VersionNumber orders resourceVersions. It is 0 for one that is no number, as an aggregated API may have.
func VersionNumber(version string) uint64 {
	number, _ := strconv.ParseUint(version, 10, 64)
	return number
}

// versions holds the newest resourceVersion seen of each collection.
type versions struct {
	mu     sync.Mutex
	newest map[Ref]uint64
}

func (v *versions) see(ref Ref, version string) {
	collection := ref.Collection()
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.newest == nil {
		v.newest = map[Ref]uint64{}
	}
	v.newest[collection] = max(v.newest[collection], VersionNumber(version))
}

func (v *versions) latest(ref Ref) uint64 {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.newest[ref.Collection()]
}
