package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	kjson "k8s.io/apimachinery/pkg/util/json"
	kyaml "sigs.k8s.io/yaml"

	"github.com/rollwatch/rollwatch/internal/tree"
)

// widget takes four lines, and ends inside metadata.
const widget = "apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: w\n"

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\n"
}

func configMapJSON(name string) string {
	return `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "` + name + `"}}`
}

func mustParse(t *testing.T, text string) Set {
	t.Helper()
	set, err := parseText("f", []byte(text))
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return set
}

// likeKubectl reads one document through the libraries that kubectl uses.
func likeKubectl(text string) (fields map[string]any, err error) {
	data, err := kyaml.YAMLToJSON([]byte(text))
	if err != nil {
		return nil, err
	}
	return fields, kjson.Unmarshal(data, &fields)
}

func checkFields(t *testing.T, got map[string]any, wantYAML string) {
	t.Helper()
	want, err := likeKubectl(wantYAML)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// places lists each object as name@file:line.
func places(objects []*Object) string {
	var words []string
	for _, object := range objects {
		words = append(words, object.GetName()+"@"+object.Source.String())
	}
	return strings.Join(words, " ")
}

// checkContains wants no text at all if want is empty.
func checkContains(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}

func message(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

var goodDocuments = []struct{ name, text, want, warning string }{
	{name: "separators", text: "# c\n---\n\n" + configMap("a") + "--- # c\n---#c\n" + configMap("b") + "...\n" + configMap("c") + "---", want: "a@f:4 b@f:9 c@f:13"},
	{name: "directive", text: "%YAML 1.2\n---\n" + configMap("a"), want: "a@f:3"},
	{name: "content after the separator", text: "--- " + configMapJSON("a") + "\n--- " + configMapJSON("b"), want: "a@f:1 b@f:2"},
	{name: "empty documents", text: "null\n---\n{}\n---\n[]\n---\n\t\n---\n" + configMap("a"), want: "a@f:9"},
	{name: "nothing", text: "# c\n"},
	{name: "dashes in a value", text: configMap("a") + "data:\n  k: |\n    ---\n    x\n---x: 1\n", want: "a@f:1"},
	{name: "joined files with marks", text: "\ufeff" + configMap("a") + "\ufeff---\n" + configMap("b") + "---\n\ufeff" + configMap("c"), want: "a@f:1 b@f:5 c@f:9"},
	{name: "concatenated JSON", text: configMapJSON("a") + configMapJSON("b") + "\n\n" + configMapJSON("c"), want: "a@f:1 b@f:1 c@f:3"},
	{name: "JSON among YAML", text: configMapJSON("a") + "\n---\n" + configMap("b"), want: "a@f:1 b@f:3"},
	{name: "JSON with a comment", text: configMapJSON("a") + " # c", want: "a@f:1"},
	{name: "flow style", text: "{apiVersion: v1, kind: ConfigMap,\n metadata: {name: a},}", want: "a@f:1"},
	{name: "List", text: "kind: List\nitems:\n- " + configMapJSON("a") + "\n- kind: List\n  items:\n  - " + configMapJSON("b"), want: "a@f:3 b@f:6"},
	{name: "typed list", text: `{"apiVersion": "v1", "kind": "ConfigMapList", "items": [` + "\n" + `{"metadata": {"name": "a"}}]}`, want: "a@f:2"},
	{name: "empty List", text: "apiVersion: v1\nkind: List\nitems:\n"},
	{name: "kind that ends in List", text: "apiVersion: a.b/v1\nkind: AllowList\nmetadata: {name: a}\nitems: [x]\n", want: "a@f:1"},
	{name: "generateName", text: "apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: a-}\n", want: "@f:1"},
	{name: "markers in strings", text: widget + "  annotations: {a: '{{ x }}'}\nspec:\n  image: '{{inputs.x}}'\n  a: <%= x %>\n  b: |\n    {{ if }} ${X}\n", want: "w@f:1"},
	{name: "identical keys", text: widget + "spec:\n  a: [1]\n  a: [1]\n", want: "w@f:1", warning: `f:7: key "a" is repeated with the same value, on line 6 and line 7`},
	{name: "merge, then override", text: widget + "spec:\n  <<: {a: 1}\n  a: 2\n", want: "w@f:1"},
	{name: "merge that overrides", text: widget + "spec:\n  a: 2\n  <<: {a: 1}\n", want: "w@f:1", warning: "f:7: this << overrides"},
	{name: "accidental tag", text: widget + "spec: !hunter2\n", want: "w@f:1", warning: "f:5: a YAML tag is dropped"},
	{name: "setting on the template", text: deployment + "spec: {template: {metadata: {annotations: {rollwatch.io/keep: 'true'}}}}", want: "web@f:1", warning: "no effect on a pod template"},
}

func TestParse(t *testing.T) {
	for _, c := range goodDocuments {
		t.Run(c.name, func(t *testing.T) {
			set := mustParse(t, c.text)
			if got := places(set.Objects); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			checkContains(t, "warnings", set.Warnings.Error(), c.warning)
		})
	}
}

const (
	deployment = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\n"
	secret     = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: s\n"
)

var badDocuments = []struct{ name, text, want string }{
	{"indentation", configMap("a") + "---\n" + widget + "spec:\n  a:\n    b: 1\n   c: hunter2\n", "f:12: invalid YAML: did not find expected key"},
	{"tab", widget + "spec:\n\ta: hunter2\n", "f:6: invalid YAML: found character that cannot start any token; indent with spaces"},
	{"colon", widget + "spec: hunter2: x\n", "f:5: invalid YAML: mapping values"},
	{"open quote", widget + "a: 'hunter2\nb: 1\nc: 2\n", "f:5: invalid YAML: a quote is never closed"},
	{"accidental alias", widget + "a: *hunter2\n", "f:5: invalid YAML: an alias has no anchor"},
	{"control character", widget + "a: \x1b[0mhunter2\n", "f:5: invalid YAML: control characters"},
	{"wrong tag", widget + "a: !!int hunter2\n", "f:5: this value does not fit"},
	{"infinity", widget + "a: .inf\n", "f:5: this value is not a finite number"},
	{"list as a key", widget + "? [hunter2]\n: 1\n", "f:5: a key must be a string"},
	{"bad merge", widget + "<<: hunter2\n", "f:5: << takes a mapping"},
	{"code fence", "```yaml\n" + widget + "```\n", "f:1: this is a Markdown code fence"},
	{"no-break space after a key", "apiVersion:\u00a0v1\nkind: Pod\n", "f:1: this line has a no-break space"},
	{"no-break indentation", widget + "\u00a0\u00a0namespace: a\n", "f:5: this line has a no-break space"},
	{"slashes as a comment", "// note\n{\n\"a\": 1}", "f:1: // starts no comment"},
	{"Latin-1", widget + "a: caf\xe9\n", "f:5: this is not UTF-8"},
	{"broken JSON", configMapJSON("a") + "\n{\"a\":\n hunter2}", "f:3: invalid JSON"},
	{"cut JSON", configMapJSON("a") + "\n{\"a\": [", "f:2: invalid JSON"},
	{"text", "hunter2\n", "f:1: this is a string, not a Kubernetes object"},
	{"array", "[" + configMapJSON("a") + "]", "f:1: this is a list"},
	{"values file", "password: hunter2\n", "f:1: this is not a Kubernetes object"},
	{"List without items", "apiVersion: v1\nkind: List\nItems: []\n", "a List needs items"},
	{"bad item", "kind: List\nitems:\n- hunter2\n", "f:3: this is a string"},

	{"different keys", secret + "stringData:\n  a: hunter2\n  a: other\n", `f:7: key "a" is set twice with different values, on line 6 and line 7`},
	{"different JSON keys", "{\"a\": 1,\n\"a\": 2}", "on line 1 and line 2"},
	{"keys spelt differently", widget + "spec: {on: 1, true: 2}", `key "true" is set twice`},
	{"missing separator", configMap("a") + configMap("b"), "f:4: a second object starts here, inside that of line 1"},

	{"no kind", "apiVersion: v1\nmetadata: {name: a}\n", "f:1: kind is missing"},
	{"no apiVersion", "kind: Pod\nmetadata: {name: a}\n", "f:1: apiVersion is missing"},
	{"no name", "apiVersion: v1\nkind: Pod\n", "f:1: metadata.name is missing"},
	{"numeric name", configMap("12"), "f:3: metadata.name is a number"},
	{"slash in the name", configMap("a/b"), "metadata.name cannot contain /"},
	{"percent in the name", configMap("a%2f"), "metadata.name cannot contain /"},
	{"dots as the namespace", widget + "  namespace: ..\n", "f:5: metadata.namespace cannot be"},
	{"path as the apiVersion", "apiVersion: ../v1\nkind: Pod\nmetadata: {name: a}\n", "f:1: apiVersion must be"},
	{"kustomization", "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n", "-k"},

	{"numeric label", widget + "  labels:\n    version: 1.10\n", `f:6: Widget/w: metadata.labels key "version" is a number, not a string`},
	{"boolean annotation", widget + "  annotations:\n    a: yes\n", `f:6: Widget/w: metadata.annotations key "a" is a boolean`},
	{"list of labels", widget + "  labels: [a]\n", "metadata.labels is a list"},
	{"template label", deployment + "spec:\n  template:\n    metadata:\n      labels: {v: 1}\n", `f:8: Deployment/web: spec.template.metadata.labels key "v"`},
	{"numeric stringData", secret + "stringData:\n  pin: 987654\n", `f:6: Secret/s: stringData key "pin" is a number`},
	{"bad base64", secret + "data:\n  a: hunter2\n", `f:6: Secret/s: data key "a" is not valid base64`},
	{"bad setting", widget + "  annotations:\n    rollwatch.io/keep: 'yes'\n", "f:6: Widget/w: annotation rollwatch.io/keep"},

	{"Helm action", "{{- if .Values.hunter2 }}\n" + widget + "{{- end }}\n", "f:1: this is an unrendered Helm"},
	{"Helm value", widget + "spec:\n  a: {{ .Values.hunter2 }}\n", "f:6: this is an unrendered Helm"},
	{"Helm name", configMap("'{{ .Release.Name }}'"), "metadata.name holds an unrendered Helm"},
	{"ERB block", widget + "<% if hunter2 %>\nspec: 1\n<% end %>\n", "f:5: this is an unrendered ERB"},
	{"ERB partial", "<%= partial 'a', b: 1 %>\n", "f:1: this is an unrendered ERB"},
	{"ERB image", deployment + "spec: {template: {spec: {containers: [{image: 'app:<%= sha %>'}]}}}", "image holds an unrendered ERB"},
	{"variable", widget + "  namespace: ${NS}\n", "f:5: metadata.namespace holds an unrendered template variable"},
	{"variable label", widget + "  labels: {v: $VERSION}\n", "unrendered template variable"},
	{"mistake beside an alert rule", widget + "a: |\n  {{ $value }}\nb: c: d\n", "f:7: invalid YAML"},
}

func TestParseErrors(t *testing.T) {
	for _, c := range badDocuments {
		t.Run(c.name, func(t *testing.T) {
			set, err := parseText("f", []byte(c.text))
			if problems, _ := errors.AsType[Problems](err); len(problems) != 1 || set.Objects != nil {
				t.Errorf("want one problem and no objects, got %d and %d", len(problems), len(set.Objects))
			}
			checkContains(t, "error", message(err), c.want)
			if strings.Contains(message(err), "hunter2") || strings.Contains(message(err), "987654") {
				t.Errorf("the error quotes the input: %v", err)
			}
		})
	}
}

func TestProblemsComeTogetherInOrder(t *testing.T) {
	_, err := parseText("f", []byte(strings.Repeat("a: b: c\n---\n", 100)))
	problems, _ := errors.AsType[Problems](err)
	if len(problems) != 100 {
		t.Fatalf("got %d problems", len(problems))
	}
	for i, problem := range problems {
		if problem.Source.Line != 2*i+1 {
			t.Fatalf("problem %d is at %s", i, problem.Source)
		}
	}
}

func TestSavedFormsGiveTheSameObjects(t *testing.T) {
	clean := configMap("a") + "data:\n  k: |\n    é\n    😀\n---\n" + configMap("b") + "data:\n  k: |\n    end\n"
	want := mustParse(t, clean).Objects
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	littleEndian, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	bigEndian, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{"\ufeff" + clean, crlf, littleEndian, bigEndian, strings.TrimSpace(clean)} {
		if diff := cmp.Diff(want, mustParse(t, text).Objects, cmp.AllowUnexported(Object{})); diff != "" {
			t.Errorf("%q:\n%s", text, diff)
		}
	}
}

func TestJSONThatYAMLRefuses(t *testing.T) {
	text := "{\n\t\"apiVersion\": \"a.b\\/v1\", \"kind\": \"W\", \"metadata\": {\"name\": \"w\"}, \"a\": [\"\\ud83d\\ude00\", 9007199254740993, 1e3, 0.5, null, \"no\"]}"
	checkFields(t, mustParse(t, text).Objects[0].Object, "{apiVersion: a.b/v1, kind: W, metadata: {name: w}, a: [😀, 9007199254740993, 1000, 0.5, null, 'no']}")
}

func TestAliasesAreCopies(t *testing.T) {
	object := mustParse(t, widget+"  labels: &l {a: b, rollwatch.io/release: r}\nspec: *l\n").Objects[0]
	checkFields(t, tree.MapAt(object.Object, "spec"), "{a: b, rollwatch.io/release: r}")
	checkFields(t, tree.MapAt(object.Object, labelsPath...), "{a: b}")
}

func TestLimits(t *testing.T) {
	var laughs strings.Builder
	laughs.WriteString("a0: &a0 x\n")
	for i := range 80 {
		fmt.Fprintf(&laughs, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	nested := strings.Repeat("[", MaxDepth+1) + strings.Repeat("]", MaxDepth+1)
	for _, c := range []struct {
		name, text string
		want       error
	}{
		{"size", strings.Repeat(" ", MaxInputBytes+1), errTooLarge},
		{"documents", strings.Repeat("a: 1\n---\n", MaxObjects+1), errTooManyObjects},
		{"items", "kind: List\nitems: [" + strings.Repeat("1,", MaxObjects+1) + "]", errTooManyObjects},
		{"values", "a: [" + strings.Repeat("1,", MaxValues) + "]", errTooManyValues},
		{"doubling aliases", laughs.String(), errTooManyAliases},
		{"aliases of long text", "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 100) + "]", errTooManyAliases},
		{"alias of itself", "a: &a [*a]", errTooManyAliases},
		{"nesting", "a: " + nested, errTooDeep},
		{"JSON nesting", `{"a": ` + nested + "}", errTooDeep},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := parseText("f", []byte(c.text))
			checkContains(t, "error", message(err), c.want.Error())
		})
	}
}

func TestDedupe(t *testing.T) {
	job := "---\napiVersion: batch/v1\nkind: Job\nmetadata: {generateName: j-}\n"
	text := configMap("a") + "---\n" + configMapJSON("a") + "\n---\n" + configMap("a, namespace: other") + job + job
	kept, warnings, err := Dedupe(mustParse(t, text).Objects)
	if got := places(kept); err != nil || got != "a@f:1 a@f:7 @f:11 @f:15" {
		t.Errorf("kept %s, error %v", got, err)
	}
	checkContains(t, "warnings", warnings.Error(), "f:5: ConfigMap/a: is also defined, identically, at f:1")

	_, _, err = Dedupe(mustParse(t, widget+"---\n"+strings.Replace(widget, "v1", "v2", 1)).Objects)
	checkContains(t, "error", message(err), "f:6: Widget/w: is also defined, differently, at f:1")
}

// FuzzParse checks that an accepted object is stable: written out and read again, it is the same.
func FuzzParse(f *testing.F) {
	for _, c := range goodDocuments {
		f.Add(c.text)
	}
	for _, c := range badDocuments {
		f.Add(c.text)
	}
	for _, c := range cleanups {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		set, err := parseText("f", []byte(text))
		if problems, _ := errors.AsType[Problems](err); err != nil && len(problems) == 0 {
			t.Fatalf("the error is not Problems: %v", err)
		}
		for _, object := range set.Objects {
			data, err := json.Marshal(object.DeepCopy().Object)
			if err != nil {
				t.Fatal(err)
			}
			again := mustParse(t, string(data)).Objects
			if len(again) != 1 || again[0].ID() != object.ID() || !cmp.Equal(again[0].Object["data"], object.Object["data"]) {
				t.Errorf("%s is read differently the second time", data)
			}
		}
	})
}
