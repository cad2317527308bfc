package tree

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func sample() Map {
	return Map{"a": Map{"b": "text", "null": nil}, "list": []any{Map{"c": true}, "no map"}}
}

func TestReading(t *testing.T) {
	for _, c := range []struct {
		name      string
		got, want any
	}{
		{"a value", At(sample(), "a", "b"), "text"},
		{"through something that is no map", At(sample(), "a", "b", "c"), nil},
		{"in no tree", At(nil, "a"), nil},
		{"text of another type", TextAt(sample(), "a"), ""},
		{"a map of another type", MapAt(sample(), "list"), Map(nil)},
		{"only the maps of a list", MapsAt(sample(), "list"), []Map{{"c": true}}},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Errorf("%s:\n%s", c.name, diff)
		}
	}
}

func TestEditsLeaveTheOriginalAlone(t *testing.T) {
	original := sample()
	list := original["list"]
	for _, c := range []struct {
		name      string
		got, want Map
	}{
		{"replace", With(original, 1, "a", "b"), Map{"a": Map{"b": 1, "null": nil}, "list": list}},
		{"add with parents", With(nil, 1, "x", "y"), Map{"x": Map{"y": 1}}},
		{"remove a null", Without(original, "a", "null"), Map{"a": Map{"b": "text"}, "list": list}},
		{"remove at the top", Without(original, "a"), Map{"list": list}},
		{"remove nothing", Without(original, "x", "y"), sample()},
		{"the original", original, sample()},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Errorf("%s:\n%s", c.name, diff)
		}
	}
}
