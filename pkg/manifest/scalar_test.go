package manifest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	kyaml "sigs.k8s.io/yaml"
)

func randomText(random *rand.Rand, maxPieces int, pieces ...string) string {
	var text strings.Builder
	for range 1 + random.IntN(maxPieces) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func checkReadLikeKubectl(t *testing.T, spec string) {
	t.Helper()
	text := widget + "spec:\n  " + spec + "\n"
	want, wantErr := likeKubectl(text)
	set, err := parseText("f", []byte(text))
	if (err == nil) != (wantErr == nil) {
		t.Errorf("%q: our error is %v, kubectl's %v", spec, err, wantErr)
	} else if err == nil && !cmp.Equal(want, set.Objects[0].Object) {
		t.Errorf("%q: -kubectl +ours:\n%s", spec, cmp.Diff(want, set.Objects[0].Object))
	}
}

func TestValuesAreReadLikeKubectl(t *testing.T) {
	for _, scalar := range []string{
		"yes", "No", "ON", "oN", "y", "N", "~", "null", "", "0755", "0o17", "0x1F", "0b11", "089", "1_000", "1,000", "12:30", "1e3", "1.0", "1.10",
		"-0.0", ".5", "1e21", "1e400", "9223372036854775807", "9223372036854775808", "1234567890123456789.0", "2001-12-14", "2001-12-14T21:59:43Z",
		"'yes'", `"1"`, "!!str 1", `!!int "1"`, "!!float 1", "!!bool yes", "!!null ''", "!!binary aGk=", "!!binary //8=", "!!timestamp 2001-12-14", "!Ref 1", "<<", "=",
	} {
		checkReadLikeKubectl(t, "a: "+scalar)
	}
	for _, spec := range []string{
		"{on: a, 0x10: b, 1.5: c, 2001-12-14: d, '<<': e}",
		"{a: &a {x: 1, y: 1}, b: &b {x: 2, z: 2}, c: {<<: [*a, *b], y: 3}, d: {x: 0, <<: *a}, e: {<<: *a, <<: *b}}",
		"{a: &k key, *k : 1}",
	} {
		checkReadLikeKubectl(t, spec)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		checkReadLikeKubectl(t, "a: "+randomText(random, 5, "0", "1", "8", "12", ".", "_", "-", "+", ":", "e", "E", "x", "o", "b", "n", "N", "y", "es", "ff", "inf", "ull", "~"))
	}
}

func randomValue(random *rand.Rand, depth int) any {
	switch choice := random.IntN(7); {
	case choice == 0 && depth > 0:
		items := []any{}
		for range random.IntN(4) {
			items = append(items, randomValue(random, depth-1))
		}
		return items
	case choice <= 2 && depth > 0:
		fields := map[string]any{}
		for range random.IntN(4) {
			fields[randomText(random, 2, "a", "on", "1", "---", " ")] = randomValue(random, depth-1)
		}
		return fields
	case choice == 3:
		return []any{nil, true, random.Int64(), random.Float64()}[random.IntN(4)]
	}
	return randomText(random, 5, "a", "no", "1", "\n", "---", "...", " ", "#", ": ", "{{", "<%", "'", `"`, "é", "\t")
}

func TestRandomStreamsSurviveARoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var want []map[string]any
	var stream strings.Builder
	for i := range 1000 {
		fields := map[string]any{"apiVersion": "a.b/v1", "kind": "W", "metadata": map[string]any{"name": fmt.Sprint("w", i)}, "spec": randomValue(random, 4)}
		data, err := kyaml.Marshal(fields)
		if err == nil && random.IntN(2) == 0 {
			data, err = kyaml.YAMLToJSON(data)
			data = append(data, '\n')
		}
		if err != nil {
			t.Fatal(err)
		}
		want = append(want, fields)
		stream.WriteString(string(data) + randomText(random, 3, "---\n", "--- # c\n", "---\n\n# c\n"))
	}
	var got []map[string]any
	for _, object := range mustParse(t, stream.String()).Objects {
		got = append(got, object.Object)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
