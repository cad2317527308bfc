package manifest

import (
	"bytes"
	"regexp"
	"strings"
)

var (
	// The groups are the indentation with any list dashes, the key, and the value.
	linePattern     = regexp.MustCompile(`^([ -]*)([\w./"'-]+:(?:\s+|$))?(.*)`)
	variablePattern = regexp.MustCompile(`\$(\{\w|\(\w|[A-Z_]{2})`)
)

// templateMessage explains a template marker in text, or returns "" if there is none.
func templateMessage(text string) string {
	switch {
	case strings.Contains(text, "<%"):
		return "an unrendered ERB template; pipe it through `rollwatch render` first"
	case strings.Contains(text, "{{"), strings.Contains(text, "{%"):
		return "an unrendered Helm, Go or Jinja template; render it first, for example with `helm template`"
	case strings.Contains(text, "$") && variablePattern.MatchString(text):
		return "an unrendered template variable; substitute it first, for example with `envsubst`"
	}
	return ""
}

// findTemplate looks for a template marker where a key or value should start.
// It only explains a document that is known to be broken: markers inside
// strings are ordinary content.
func (d document) findTemplate() (Problem, bool) {
	const none = -1
	number, stringIndent := 0, none
	for line := range bytes.Lines(d.text) {
		number++
		content := bytes.TrimSpace(line)
		indent := len(line) - len(bytes.TrimLeft(line, " "))
		if len(content) == 0 || content[0] == '#' || stringIndent != none && indent > stringIndent {
			continue
		}
		parts := linePattern.FindSubmatch(bytes.TrimRight(line, "\r\n"))
		hasKey, value := len(parts[2]) > 0, string(parts[3])
		if message := templateMessage(value[:min(3, len(value))]); message != "" && !strings.ContainsAny(value[:1], `"'#`) {
			// A variable is valid YAML as a value, so there it is not what broke the document.
			if value[0] != '$' || !hasKey {
				return d.problem(number, "this is "+message), true
			}
		}
		switch {
		case value == "" || strings.ContainsAny(value[:1], "&#{["):
			stringIndent = none
		case hasKey:
			stringIndent = len(parts[1])
		default:
			stringIndent = indent
		}
	}
	return Problem{}, false
}
