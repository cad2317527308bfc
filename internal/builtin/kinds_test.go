package builtin

import "testing"

func TestBuiltInGroups(t *testing.T) {
	for group, want := range map[string]bool{
		"": true, "apps": true, "networking.k8s.io": true,
		"gateway.networking.k8s.io": false, "snapshot.storage.k8s.io": false, "metrics.k8s.io": false, "example.test": false,
	} {
		if got := HasGroup(group); got != want {
			t.Errorf("BuiltIn(%q) = %t", group, got)
		}
	}
}
