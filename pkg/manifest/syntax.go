package manifest

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
)

var (
	yamlErrorPattern    = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	unknownAliasPattern = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	// Errors of the parser proper count lines from 0; the scanner's count from 1.
	parserErrorPattern = regexp.MustCompile(`^did not find expected (key|node content|'-'|',' or|<document start>)|^found undefined tag`)
)

// syntaxProblem turns the YAML library's error into one that has the right line and no source text.
func (d document) syntaxProblem(err error) Problem {
	line, message := splitYAMLError(err)
	if alias := unknownAliasPattern.FindStringSubmatch(message); alias != nil {
		line = LineAt(d.text, max(0, bytes.Index(d.text, []byte("*"+alias[1]))))
		return d.problem(line, "invalid YAML: an alias has no anchor in this document; quote a value that starts with *")
	}
	switch message {
	case "control characters are not allowed":
		line = LineAt(d.text, max(0, bytes.IndexFunc(d.text, isControl)))
	case "found unexpected end of stream":
		message = "a quote is never closed"
	case "could not find expected ':'":
	default:
		// Version 3 names the line where the enclosing block starts; version 2, that of the mistake.
		if v2Line, v2Message := splitYAMLError(yamlv2.Unmarshal(d.text, &struct{}{})); v2Message == message {
			line = v2Line
		}
		if parserErrorPattern.MatchString(message) {
			line++
		}
	}
	line = max(1, min(line, LineAt(d.text, len(d.text)-1)))
	if problem, found := d.findPasteDamage(line); found {
		return problem
	}
	return d.problem(line, "invalid YAML: "+message+syntaxHint(message))
}

const noBreakSpaceMessage = "this line has a no-break space (U+00A0), which YAML takes for text; retype the spaces"

// findPasteDamage looks for what copying from a web page leaves behind, in the
// first line and up to the failing one, since the parser notices a line late.
func (d document) findPasteDamage(failing int) (Problem, bool) {
	number := 0
	for line := range bytes.Lines(d.text) {
		switch number++; {
		case number != 1 && number != failing-1 && number != failing:
		case bytes.HasPrefix(line, []byte("```")):
			return d.problem(number, "this is a Markdown code fence; remove it"), true
		case bytes.HasPrefix(line, []byte("//")):
			return d.problem(number, "// starts no comment in YAML or JSON; remove the line"), true
		case bytes.Contains(line, []byte(":\u00a0")), bytes.HasPrefix(bytes.TrimLeft(line, " -"), []byte("\u00a0")):
			return d.problem(number, noBreakSpaceMessage), true
		}
	}
	return Problem{}, false
}

func splitYAMLError(err error) (line int, message string) {
	if err == nil {
		return 0, ""
	}
	match := yamlErrorPattern.FindStringSubmatch(err.Error())
	if match == nil {
		return 0, "it cannot be parsed"
	}
	line, _ = strconv.Atoi(match[1]) // 0 when the error has no line
	return line, match[2]
}

func isControl(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' && r != '\r' || 0x7f <= r && r <= 0x9f && r != 0x85
}

func syntaxHint(message string) string {
	switch {
	case strings.Contains(message, "cannot start any token"):
		return "; indent with spaces, not tabs, and quote a value that starts with @, % or `"
	case strings.Contains(message, "mapping values are not allowed"):
		return "; check the indentation, and quote a value that holds a colon and a space"
	case strings.Contains(message, "expected key"), strings.Contains(message, "expected '-'"):
		return "; check the indentation"
	}
	return ""
}
