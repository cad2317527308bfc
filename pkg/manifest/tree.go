package manifest

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxNotes bounds the problems, and the warnings, that one document's values can cause.
const maxNotes = 50

// treeBuilder turns one document's nodes into JSON-compatible values.
type treeBuilder struct {
	doc     document
	budget  *budget
	scalars *scalars

	problems, warnings Problems
	sizes              map[*yaml.Node]int64 // of anchored nodes, once expanded
	aliasDepth         int
	overLimit          bool
}

func (b *treeBuilder) fail(node *yaml.Node, message string) {
	if b.aliasDepth == 0 && len(b.problems) < maxNotes {
		b.problems = append(b.problems, b.doc.problem(node.Line, message))
	}
}

func (b *treeBuilder) warn(node *yaml.Node, message string) {
	if b.aliasDepth == 0 && len(b.warnings) < maxNotes {
		b.warnings = append(b.warnings, b.doc.problem(node.Line, message))
	}
}

func (b *treeBuilder) stop(node *yaml.Node, limit error) {
	b.problems = Problems{b.doc.problem(node.Line, limit.Error())}
	b.overLimit = true
}

func (b *treeBuilder) value(node *yaml.Node, depth int) any {
	if depth > MaxDepth && !b.overLimit {
		b.stop(node, errTooDeep)
	}
	if b.overLimit {
		return nil
	}
	switch node.Kind {
	case yaml.MappingNode:
		return b.mapping(node, depth)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			items[i] = b.value(item, depth+1)
		}
		return items
	case yaml.AliasNode:
		return b.alias(node, depth)
	default:
		if hasCustomTag(node) {
			b.warn(node, "a YAML tag is dropped from this value; quote a value that starts with !")
		}
		value, err := b.scalars.read(node)
		if err != nil {
			b.fail(node, err.Error())
		}
		return value
	}
}

// alias builds a fresh copy, so that changing one place never changes another.
func (b *treeBuilder) alias(node *yaml.Node, depth int) any {
	if b.aliasDepth == 0 && b.budget.aliasBytes.Add(b.expandedSize(node)) > MaxAliasBytes {
		b.stop(node, errTooManyAliases)
		return nil
	}
	b.aliasDepth++
	defer func() { b.aliasDepth-- }()
	return b.value(node.Alias, depth)
}

// expandedSize measures a node without expanding it.
func (b *treeBuilder) expandedSize(node *yaml.Node) int64 {
	const tooLarge = MaxAliasBytes + 1
	if node.Kind != yaml.AliasNode {
		size := int64(valueOverhead + len(node.Value))
		for _, child := range node.Content {
			size = min(tooLarge, size+b.expandedSize(child))
		}
		return size
	}
	if _, known := b.sizes[node.Alias]; !known {
		if b.sizes == nil {
			b.sizes = map[*yaml.Node]int64{}
		}
		b.sizes[node.Alias] = tooLarge // what an anchor that contains itself will find
		b.sizes[node.Alias] = b.expandedSize(node.Alias)
	}
	return b.sizes[node.Alias]
}

func (b *treeBuilder) mapping(node *yaml.Node, depth int) map[string]any {
	fields := make(map[string]any, len(node.Content)/2)
	lines := make(map[string]int) // of the keys written here, as opposed to merged
	for i := 0; i+1 < len(node.Content) && !b.overLimit; i += 2 {
		keyNode := node.Content[i]
		if keyNode.Tag == "!!merge" {
			b.merge(fields, lines, keyNode, b.value(node.Content[i+1], depth+1))
			continue
		}
		key, ok := keyText(b.value(keyNode, depth+1))
		value := b.value(node.Content[i+1], depth+1)
		first, repeated := lines[key]
		switch {
		case b.overLimit:
		case !ok:
			b.fail(keyNode, "a key must be a string; quote it")
			continue
		case keyNode.Style == 0 && strings.HasPrefix(key, "\u00a0"):
			b.fail(keyNode, noBreakSpaceMessage)
		case !repeated:
			lines[key] = keyNode.Line
		case reflect.DeepEqual(fields[key], value):
			b.warn(keyNode, fmt.Sprintf("key %.100q is repeated with the same value, on %s", key, b.bothLines(first, keyNode)))
		default:
			b.fail(keyNode, fmt.Sprintf("key %.100q is set twice with different values, on %s; keep one", key, b.bothLines(first, keyNode)))
		}
		fields[key] = value
	}
	return fields
}

func (b *treeBuilder) bothLines(first int, second *yaml.Node) string {
	return fmt.Sprintf("line %d and line %d", b.doc.at(first).Line, b.doc.at(second.Line).Line)
}

// merge applies a << key. As in kubectl and krane, it overrides the keys above it.
func (b *treeBuilder) merge(fields map[string]any, lines map[string]int, at *yaml.Node, value any) {
	sources, isList := value.([]any)
	if !isList {
		sources = []any{value}
	}
	overrides := false
	for _, source := range slices.Backward(sources) {
		merged, ok := source.(map[string]any)
		if !ok && !b.overLimit {
			b.fail(at, "<< takes a mapping or a list of mappings")
		}
		for key, value := range merged {
			overrides = overrides || lines[key] != 0 && !reflect.DeepEqual(fields[key], value)
			fields[key] = value
		}
	}
	if overrides {
		b.warn(at, "this << overrides a key above it, as it does in kubectl; move << first to keep that key")
	}
}

// child returns the key and value nodes of a mapping's entry, or nils.
func child(node *yaml.Node, key string) (keyNode, valueNode *yaml.Node) {
	if node == nil || node.Kind != yaml.MappingNode {
		return nil, nil
	}
	for i := 0; i+1 < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return node.Content[i], node.Content[i+1]
		}
	}
	return nil, nil
}

// lineOf returns the line of the field at path, or of its nearest parent that is written out.
func lineOf(node *yaml.Node, path []string) int {
	line := node.Line
	for _, key := range path {
		var keyNode *yaml.Node
		if keyNode, node = child(node, key); keyNode == nil {
			break
		}
		line = keyNode.Line
	}
	return line
}

// secondObjectLine returns where a mapping starts over as another object, or 0.
func secondObjectLine(root *yaml.Node) int {
	line := 0
	count := map[string]int{}
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		key := root.Content[i]
		if count[key.Value]++; count[key.Value] > 1 && line == 0 {
			line = key.Line
		}
	}
	if count["kind"] > 1 && count["metadata"] > 1 {
		return line
	}
	return 0
}
