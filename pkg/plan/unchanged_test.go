package plan

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/rollwatch/rollwatch/internal/fieldset"
	"github.com/rollwatch/rollwatch/internal/tree"
)

func fromYAML[T any](t *testing.T, text string) (value T) {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = kjson.Unmarshal(data, &value)
	}
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestProofThatNothingWouldChange(t *testing.T) {
	const twoItems = `{"f:l": {'k:{"name":"a"}': {.: {}, "f:name": {}}, 'k:{"name":"b"}': {.: {}, "f:name": {}}}}`
	for _, c := range []struct {
		name, owned, body, live string
		custom, want            bool
	}{
		{name: "owned and equal", owned: `{"f:a": {}}`, body: `{a: x}`, live: `{a: x, b: theirs}`, want: true},
		{name: "equal but taken", owned: `{"f:b": {}}`, body: `{a: x}`, live: `{a: x}`},
		{name: "owned but different", owned: `{"f:a": {}}`, body: `{a: x}`, live: `{a: z}`},
		{name: "a rewritten quantity", owned: `{"f:a": {}}`, body: `{a: 0.5}`, live: `{a: 500m}`, want: true},
		{name: "a custom resource has no quantities", owned: `{"f:a": {}}`, body: `{a: "1000"}`, live: `{a: 1k}`, custom: true},
		{name: "a defaulted null", owned: `{"f:a": {}}`, body: `{a: null}`, live: `{a: 1}`, want: true},
		{name: "an empty keyed list", owned: `{"f:b": {}}`, body: `{a: {l: []}}`, live: `{}`, want: true},
		{name: "an empty list that somebody filled", owned: `{"f:b": {}}`, body: `{l: []}`, live: `{l: [x]}`},
		{name: "a zero that somebody removed", owned: `{"f:a": {}}`, body: `{a: {count: 0}}`, live: `{a: {}}`, custom: true},
		{name: "a null that somebody set", owned: `{"f:a": {}}`, body: `{a: {b: null}}`, live: `{a: {b: 1}}`, custom: true},
		{name: "their item between ours", owned: twoItems, body: `{l: [{name: a}, {name: b}]}`, live: `{l: [{name: a}, {name: x}, {name: b}]}`, want: true},
		{name: "reordered items", owned: twoItems, body: `{l: [{name: a}, {name: b}]}`, live: `{l: [{name: b}, {name: a}]}`},
	} {
		p := proof{compareValues: true, builtIn: !c.custom}
		if got := p.holds(fromYAML[fieldset.Set](t, c.owned), fromYAML[tree.Map](t, c.body), fromYAML[tree.Map](t, c.live)); got != c.want {
			t.Errorf("%s: got %t", c.name, got)
		}
	}
}

func TestDisplacedAlternatives(t *testing.T) {
	for _, c := range []struct{ name, body, live, want string }{
		{"a volume's source", `{volumes: [{name: v, secret: {}}]}`, `{volumes: [{name: v, emptyDir: {}}, {name: w, emptyDir: {}}]}`,
			`{"f:volumes": {'k:{"name":"v"}': {"f:emptyDir": {}}}}`},
		{"a probe's handler, not its timing", `{livenessProbe: {exec: {}}}`, `{livenessProbe: {httpGet: {}, periodSeconds: 1}}`,
			`{"f:livenessProbe": {"f:httpGet": {}}}`},
		{"the same choice", `{env: [{name: A, value: x}]}`, `{env: [{name: A, value: z}]}`, `null`},
		{"no choice", `{env: [{name: A}]}`, `{env: [{name: A, value: z}]}`, `null`},
	} {
		got := displacedIn("", fromYAML[tree.Map](t, c.body), fromYAML[tree.Map](t, c.live))
		if diff := cmp.Diff(fromYAML[fieldset.Set](t, c.want), got); diff != "" {
			t.Errorf("%s:\n%s", c.name, diff)
		}
	}
}
