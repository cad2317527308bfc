package render

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

var (
	variableTagPattern = regexp.MustCompile(`^<%=[ \t]*([a-z]\w*)[ \t]*(?:%>|-%>\n)`)
	integerPattern     = regexp.MustCompile(`^(0|-?[1-9]\d*)$`)
	// Plain scalars that Ruby's YAML takes for text. It has its own ideas about
	// others, such as 1,000, 12:30, 0755 and :name.
	plainTextPattern = regexp.MustCompile(`^([A-Za-z/][\w./:@+=, -]*|[1-9][0-9A-Za-z]*|\d+(\.\d+){2,}[\w-]*)$`)
)

// rubyKeywords can be bound, but do not read the variable.
var rubyKeywords = []string{
	"alias", "and", "begin", "break", "case", "class", "def", "do", "else", "elsif", "end", "ensure", "false",
	"for", "if", "in", "module", "next", "nil", "not", "or", "redo", "rescue", "retry", "return", "self",
	"super", "then", "true", "undef", "unless", "until", "when", "while", "yield",
}

// renderNatively fills in the templates' output, or returns the first place that needs Ruby.
func renderNatively(templates []*template, variables *bindings, currentSHA string) *manifest.Problem {
	outputs := make([][]byte, len(templates))
	for i, t := range templates {
		outputs[i] = t.Data
		if t.isERB {
			var reason *manifest.Problem
			if outputs[i], reason = substitute(t, variables, currentSHA); reason != nil {
				return reason
			}
		}
	}
	for i, t := range templates {
		t.output, t.sameLines = append([]byte{}, outputs[i]...), countLines(outputs[i]) == countLines(t.Data)
	}
	return nil
}

func substitute(t *template, variables *bindings, currentSHA string) ([]byte, *manifest.Problem) {
	builtIn := map[string]*string{"current_sha": &currentSHA, "deployment_id": &t.deploymentID}
	var output []byte
	for rest := t.Data; ; {
		start := bytes.Index(rest, []byte("<%"))
		if start < 0 {
			return append(output, rest...), nil
		}
		output, rest = append(output, rest[:start]...), rest[start:]
		needsRuby := func(why string) ([]byte, *manifest.Problem) {
			line := manifest.LineAt(t.Data, len(t.Data)-len(rest))
			return nil, &manifest.Problem{Source: manifest.Source{File: t.Path, Line: line}, Message: why}
		}
		tag := variableTagPattern.FindSubmatch(rest)
		if tag == nil || slices.Contains(rubyKeywords, string(tag[1])) {
			return needsRuby("this ERB does more than print a variable")
		}
		name := string(tag[1])
		text, bound := variables.printed[name]
		if !bound {
			text, bound = builtIn[name]
		}
		switch {
		case variables.opaque || bound && text == nil:
			return needsRuby("only Ruby can tell how " + name + " prints (a quoted string needs no Ruby)")
		case !bound:
			return needsRuby(name + " is not among the bindings, so it is a mistake or a Ruby method")
		}
		output, rest = append(output, *text...), rest[len(tag[0]):]
	}
}

func countLines(text []byte) int { return manifest.LineAt(text, len(text)) }

// printedJSON returns what Ruby prints for a value, or nil if that is not certain.
func printedJSON(value json.RawMessage) *string {
	text := string(value)
	if text == "true" || text == "false" || integerPattern.MatchString(text) {
		return &text
	}
	// Null leaves the text empty. A replacement character may be Go's repair of half a surrogate pair.
	text = ""
	if json.Unmarshal(value, &text) != nil || strings.ContainsRune(text, utf8.RuneError) {
		return nil
	}
	return &text
}

// printedYAML is printedJSON for a YAML file's values.
func printedYAML(node *yaml.Node) *string {
	switch text := node.Value; {
	case node.Kind != yaml.ScalarNode || node.Style&yaml.TaggedStyle != 0:
		return nil
	case node.Style != 0, text == "", text == "true", text == "false", integerPattern.MatchString(text):
		return &text
	case plainTextPattern.MatchString(text) && !isYAMLKeyword(text):
		return &text
	}
	return nil
}

func isYAMLKeyword(text string) bool {
	return slices.Contains([]string{"yes", "no", "true", "false", "on", "off", "null"}, strings.ToLower(text))
}
