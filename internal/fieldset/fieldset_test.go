package fieldset

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/rollwatch/rollwatch/internal/tree"
)

func fromYAML(t *testing.T, text string) (set Set) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &set); err != nil {
		t.Fatal(err)
	}
	return set
}

func TestSubtract(t *testing.T) {
	for _, c := range []struct{ name, from, take, want string }{
		{"a leaf", `{a: {b: {}, c: {}}}`, `{a: {b: {}}}`, `{a: {c: {}}}`},
		{"with all below it", `{a: {b: {c: {}}}, d: {}}`, `{a: {}}`, `{d: {}}`},
		{"and its emptied parent", `{a: {b: {}}}`, `{a: {b: {}}}`, `{}`},
		{"not from a value owned whole", `{a: {}}`, `{a: {b: {}}}`, `{a: {}}`},
		{"something absent", `{a: {}}`, `{b: {c: {}}}`, `{a: {}}`},
	} {
		got := fromYAML(t, c.from)
		got.Subtract(fromYAML(t, c.take))
		if diff := cmp.Diff(fromYAML(t, c.want), got); diff != "" {
			t.Errorf("%s:\n%s", c.name, diff)
		}
	}
}

func TestKeyOfAnItem(t *testing.T) {
	const port, value = `k:{"port":80,"protocol":"TCP"}`, `v:"x"`
	keys := Set{port: {}, value: {}, ".": {}}.ItemKeys()
	for _, c := range []struct {
		item any
		want string
	}{
		{tree.Map{"port": int64(80), "protocol": "TCP", "name": "web"}, port},
		{tree.Map{"port": int64(80)}, port},
		{tree.Map{"port": int64(80), "protocol": "UDP"}, ""},
		{"x", value},
		{"y", ""},
	} {
		if got := keys.Of(c.item); got != c.want {
			t.Errorf("%v is owned as %q, want %q", c.item, got, c.want)
		}
	}
}
