package render

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

func randomText(random *rand.Rand, maxPieces int, pieces ...string) string {
	var text strings.Builder
	for range 1 + random.IntN(maxPieces) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

// randomBindings returns a YAML and a JSON file that each bind count names.
func randomBindings(random *rand.Rand, count int) (yamlText, jsonText string) {
	var yamlLines, jsonMembers []string
	for len(yamlLines) < count {
		scalar := randomText(random, 4, "0", "1", "7", "12", ".", ".", ",", "_", ":", "-", "+", "e", "x", "b", "Mi", "/", " ", "é",
			"true", "No", "oN", "y", "null", "~", "inf", "NaN", `"a\tb"`, "'it''s'", "|\n  a\n  b", ">-\n  a\n  b")
		line := fmt.Sprintf("y%d: %s\n", len(yamlLines), scalar)
		// Keep to what Ruby loads at all: one refusal would fail the whole file.
		var parsed map[string]yaml.Node
		if yaml.Unmarshal([]byte(line), &parsed) == nil && !strings.HasPrefix(strings.TrimSpace(scalar), ":") {
			if node := parsed[fmt.Sprint("y", len(yamlLines))]; printedYAML(&node) != nil {
				yamlLines = append(yamlLines, line)
			}
		}
	}
	for i := range count {
		value := randomText(random, 1, "0", "-0", "-12", "1.0", "1e3", "123456789012345678901234567890", "true", "null", "[1]", `{"a": 1}`,
			`"`+randomText(random, 4, "a", `\n`, `\u00e9`, `\ud83d\ude00`, `\/`, `\\`, "#{x}", "<%", "%>")+`"`)
		jsonMembers = append(jsonMembers, fmt.Sprintf(`"j%d": %s`, i, value))
	}
	return strings.Join(yamlLines, ""), "{" + strings.Join(jsonMembers, ",") + "}"
}

func TestNativeOutputIsRubys(t *testing.T) {
	requireRuby(t)
	const names = 400
	random := rand.New(rand.NewPCG(1, 2))
	yamlText, jsonText := randomBindings(random, names)
	enter(t, files{"b.yaml": yamlText, "b.json": jsonText})
	var r renderer
	variables := r.readBindings([]string{"@b.yaml", "@b.json", "c=a=b,self=x,it=y,bare"})

	var native, viaRuby []*template
	for i := range 10 * names {
		name := randomText(random, 1, fmt.Sprint("y", i%names), fmt.Sprint("y", i%names), fmt.Sprint("j", i%names),
			randomText(random, 1, "c", "self", "it", "bare", "current_sha", "deployment_id", "rand"))
		filler := func() string {
			return randomText(random, 3, "a", " ", "\n", "\r\n", "%", "%>", "-%>", "<", "é", `\`, `"`, "#{x}", "\t", "# coding: binary\n")
		}
		text := filler() + randomText(random, 1, "<%=", "<%= ", "<%=\t ", "<%%= ") + name + randomText(random, 1, "%>", " %>", " -%>", "-%>\n") + filler()
		one := template{File: manifest.File{Path: "t.erb", Data: []byte(text)}, isERB: true, deploymentID: "id"}
		if other := one; renderNatively([]*template{&one}, variables, "") == nil {
			native, viaRuby = append(native, &one), append(viaRuby, &other)
		}
	}
	r.renderInRuby(t.Context(), viaRuby, variables, Options{}, manifest.Problem{})
	if len(r.problems) > 0 || len(native) < names {
		t.Fatalf("%d templates were native; problems: %v", len(native), r.problems)
	}
	for i, got := range native {
		if string(got.output) != string(viaRuby[i].output) {
			t.Errorf("%q gives %q, but %q in Ruby", got.Data, got.output, viaRuby[i].output)
		}
	}
}
