package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// looksLikeJSON tells JSON from YAML's flow style, whose keys are rarely quoted.
func looksLikeJSON(text []byte) bool {
	rest, found := bytes.CutPrefix(bytes.TrimSpace(text), []byte("{"))
	rest = bytes.TrimSpace(rest)
	return found && len(rest) > 0 && (rest[0] == '"' || rest[0] == '}')
}

// parseJSON reads concatenated JSON values into YAML's nodes, so that both
// formats share every later check. YAML's own parser refuses some valid JSON,
// such as \/ and surrogate pairs.
func (d document) parseJSON() ([]*yaml.Node, error) {
	r := jsonReader{text: d.text, decoder: json.NewDecoder(bytes.NewReader(d.text)), line: 1}
	r.decoder.UseNumber()
	var roots []*yaml.Node
	for end := len(bytes.TrimRight(d.text, " \t\r\n")); r.offset < end; {
		root, err := r.value(0)
		if errors.Is(err, errTooDeep) {
			return nil, d.problem(r.line, err.Error())
		} else if err != nil {
			r.advance()
			// The decoder's own message quotes the input.
			return nil, d.problem(r.line, "invalid JSON: check the commas, quotes and brackets here")
		}
		if !isEmpty(root) {
			roots = append(roots, root)
		}
	}
	return roots, nil
}

type jsonReader struct {
	text         []byte
	decoder      *json.Decoder
	offset, line int
}

func (r *jsonReader) advance() {
	offset := int(r.decoder.InputOffset())
	r.line += bytes.Count(r.text[r.offset:offset], []byte("\n"))
	r.offset = offset
}

func (r *jsonReader) value(depth int) (*yaml.Node, error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	token, err := r.decoder.Token()
	if err != nil {
		return nil, err
	}
	r.advance()
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch token := token.(type) {
	case string:
		node.Tag, node.Value, node.Style = "!!str", token, yaml.DoubleQuotedStyle
	case json.Number:
		node.Tag, node.Value = "!!float", token.String()
	case bool:
		node.Tag, node.Value = "!!bool", strconv.FormatBool(token)
	case nil:
		node.Tag = "!!null"
	case json.Delim:
		return node, r.collection(node, token, depth)
	}
	return node, nil
}

func (r *jsonReader) collection(node *yaml.Node, opening json.Delim, depth int) error {
	node.Kind = yaml.SequenceNode
	if opening == '{' {
		node.Kind = yaml.MappingNode
	}
	for r.decoder.More() {
		child, err := r.value(depth + 1)
		if err != nil {
			return err
		}
		node.Content = append(node.Content, child)
	}
	_, err := r.decoder.Token()
	r.advance()
	return err
}

// isOtherJSON says whether a file is plainly something else than Kubernetes
// objects, such as bindings. A broken or incomplete object is not.
func isOtherJSON(file File) bool {
	if !bytes.Contains(file.Data, []byte("apiVersion")) && !bytes.Contains(file.Data, []byte("metadata")) {
		return true
	}
	var top map[string]json.RawMessage
	if json.Unmarshal(file.Data, &top) != nil {
		return !bytes.Contains(file.Data, []byte("kind"))
	}
	signs := 0
	for _, key := range []string{"apiVersion", "kind", "metadata", "items"} {
		if top[key] != nil {
			signs++
		}
	}
	return signs < 2
}
