package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/util/jsonpath"
)

// jsonPath is a path in kubectl's or Ruby's dialect. It runs on client-go's
// JSONPath in steps, because that has no && or ||, and gives up on a whole
// list when one item cannot be compared.
type jsonPath struct {
	text  string
	steps []pathStep
}

// pathStep goes down to some fields, then keeps those of their items that pass a filter.
type pathStep struct {
	fields *jsonpath.JSONPath     // nil to stay in place
	filter [][]*jsonpath.JSONPath // alternatives, each a list of tests; nil for no filter
}

var (
	filterPattern     = regexp.MustCompile(`\[\s*\?\(((?:"[^"]*"|'[^']*'|[^"')])*)\)\s*\]`)
	testPattern       = regexp.MustCompile(`((?:"[^"]*"|'[^']*'|[^"'&|$])+)(&&|\|\||$)`)
	quotedKeyPattern  = regexp.MustCompile(`\[\s*(?:"[^"]+"|'[^']+')\s*\]`)
	straySpacePattern = regexp.MustCompile(`[^\\,]\s`)
	specialPattern    = regexp.MustCompile(`\W`)
)

func parseJSONPath(text string) (jsonPath, error) {
	rest := strings.TrimSpace(text)
	if strings.HasPrefix(rest, "{") {
		rest = strings.TrimSpace(strings.TrimSuffix(rest[1:], "}"))
	}
	if rest = strings.TrimPrefix(rest, "$"); !strings.HasPrefix(rest, ".") && !strings.HasPrefix(rest, "[") {
		rest = "." + rest
	}
	// client-go would split ['a.b'] at the dot.
	rest = quotedKeyPattern.ReplaceAllStringFunc(rest, func(key string) string {
		key = strings.TrimSpace(key[1 : len(key)-1])
		return "." + specialPattern.ReplaceAllString(key[1:len(key)-1], `\$0`)
	})
	path := jsonPath{text: text}
	for rest != "" {
		step, after, err := parseStep(rest)
		if err != nil {
			return jsonPath{}, fmt.Errorf("%q is not a supported JSONPath: %w", text, err)
		}
		path.steps, rest = append(path.steps, step), after
	}
	return path, nil
}

func parseStep(text string) (step pathStep, rest string, err error) {
	fields := text
	if at := filterPattern.FindStringSubmatchIndex(text); at != nil {
		fields, rest = strings.TrimSuffix(text[:at[0]], "."), text[at[1]:]
		if step.filter, err = parseFilter(text[at[2]:at[3]]); err != nil {
			return step, "", err
		}
	}
	if straySpacePattern.MatchString(fields) {
		return step, "", errors.New("it has a space outside a filter")
	}
	if fields != "" {
		step.fields, err = compile(fields)
	}
	return step, rest, err
}

func parseFilter(text string) ([][]*jsonpath.JSONPath, error) {
	matches := testPattern.FindAllStringSubmatch(text, -1)
	length := 0
	alternatives := [][]*jsonpath.JSONPath{nil}
	for _, match := range matches {
		length += len(match[0])
		test, err := compile("[?(" + strings.TrimSpace(match[1]) + ")]")
		if err != nil {
			return nil, err
		}
		last := len(alternatives) - 1
		alternatives[last] = append(alternatives[last], test)
		if match[2] == "||" {
			alternatives = append(alternatives, nil)
		}
	}
	if len(matches) == 0 || length != len(text) || matches[len(matches)-1][2] != "" {
		return nil, errors.New("a filter holds comparisons of the item (@), joined by && or ||")
	}
	return alternatives, nil
}

func compile(expression string) (*jsonpath.JSONPath, error) {
	template := "{" + expression + "}"
	parsed, err := jsonpath.Parse("rule", template)
	if err != nil {
		return nil, err
	}
	if len(parsed.Root.Nodes) != 1 {
		return nil, errors.New("it must be a single path")
	}
	if err := checkNode(parsed.Root, false); err != nil {
		return nil, err
	}
	path := jsonpath.New("rule").AllowMissingKeys(true)
	return path, path.Parse(template)
}

// checkNode refuses what client-go parses but could never match. That includes
// range and end, the only nodes whose evaluation changes the shared JSONPath.
func checkNode(node jsonpath.Node, inComparison bool) error {
	var children []jsonpath.Node
	switch node := node.(type) {
	case *jsonpath.ListNode:
		children = node.Nodes
	case *jsonpath.UnionNode:
		for _, list := range node.Nodes {
			children = append(children, list)
		}
	case *jsonpath.FilterNode:
		if !slices.Contains([]string{"exists", "==", "!=", "<", "<=", ">", ">="}, node.Operator) {
			return fmt.Errorf("%s is not an operator", node.Operator)
		}
		children, inComparison = []jsonpath.Node{node.Left, node.Right}, node.Operator != "exists"
	case *jsonpath.IdentifierNode:
		return fmt.Errorf("%s needs quotes around it, or a dot before it", node.Name)
	case *jsonpath.FieldNode:
		if node.Value == "" || strings.ContainsAny(node.Value, "()=") {
			return errors.New("a field's name is missing, or is a function or comparison")
		}
	case *jsonpath.TextNode, *jsonpath.IntNode, *jsonpath.FloatNode, *jsonpath.BoolNode:
		if !inComparison {
			return errors.New("a literal belongs in a filter's comparison")
		}
	}
	for _, child := range children {
		if err := checkNode(child, inComparison); err != nil {
			return err
		}
	}
	return nil
}

func (p jsonPath) first(fields map[string]any) any {
	if values := p.find(fields); len(values) > 0 {
		return values[0]
	}
	return nil
}

func (p jsonPath) find(fields map[string]any) []any {
	values := []any{fields}
	for _, step := range p.steps {
		var next []any
		for _, value := range values {
			next = append(next, step.apply(value)...)
		}
		values = next
	}
	return values
}

func (s pathStep) apply(value any) []any {
	found := []any{value}
	if s.fields != nil {
		found = search(s.fields, value)
	}
	if s.filter == nil {
		return found
	}
	var kept []any
	for _, value := range found {
		items, isList := value.([]any)
		if !isList {
			items = []any{value} // Ruby's filters also test a lone mapping
		}
		for _, item := range items {
			if s.accepts(item) {
				kept = append(kept, item)
			}
		}
	}
	return kept
}

func (s pathStep) accepts(item any) bool {
	fails := func(test *jsonpath.JSONPath) bool { return len(search(test, []any{item})) == 0 }
	return slices.ContainsFunc(s.filter, func(tests []*jsonpath.JSONPath) bool { return !slices.ContainsFunc(tests, fails) })
}

// search finds nothing where the data has another shape, as a status does until it is filled in.
func search(path *jsonpath.JSONPath, data any) []any {
	if data == nil {
		return nil
	}
	results, err := path.FindResults(data)
	if err != nil {
		return nil
	}
	var values []any
	for _, result := range slices.Concat(results...) {
		values = append(values, result.Interface())
	}
	return values
}
