package manifest

import (
	"bytes"
	"errors"
	"io"
	"iter"

	"go.yaml.in/yaml/v3"
)

// document is the text between two separators. It is the unit of parallel work.
type document struct {
	start Source
	text  []byte
}

// at turns a line of the document into a place in its file.
func (d document) at(line int) Source {
	return Source{File: d.start.File, Line: d.start.Line + line - 1}
}

func (d document) problem(line int, message string) Problem {
	return Problem{Source: d.at(line), Message: message}
}

// documents yields a file's documents, leaving out those that hold only comments.
func documents(file File) iter.Seq[document] {
	return func(yield func(document) bool) {
		text := file.Data
		if !bytes.HasSuffix(text, []byte("\n")) {
			// As in kubectl, a block scalar at the very end keeps its line break.
			text = append(text[:len(text):len(text)], '\n')
		}
		const none = -1
		start, startLine := none, 0
		offset, number := 0, 0
		for whole := range bytes.Lines(text) {
			number++
			end := offset + len(whole)
			// Files joined by cat bring their byte-order marks along.
			line := bytes.TrimPrefix(whole, []byte("\ufeff"))
			rest, separates := cutSeparator(line)
			if separates && start != none {
				if !yield(document{Source{file.Path, startLine}, text[start:offset]}) {
					return
				}
				start = none
			}
			if start == none && hasContent(rest) {
				start, startLine = end-len(line), number
			}
			offset = end
		}
		if start != none {
			yield(document{Source{file.Path, startLine}, text[start:]})
		}
	}
}

// cutSeparator returns what follows a leading "---" or "...", else the whole line.
func cutSeparator(line []byte) (rest []byte, found bool) {
	if len(line) > 3 && (string(line[:3]) == "---" || string(line[:3]) == "...") && (line[3] <= ' ' || line[3] == '#') {
		return line[3:], true
	}
	return line, false
}

func hasContent(line []byte) bool {
	// YAML also ends a line, and so a comment, at a lone carriage return.
	for part := range bytes.SplitSeq(line, []byte("\r")) {
		part = bytes.TrimSpace(part)
		if len(part) > 0 && part[0] != '#' && !bytes.HasPrefix(part, []byte("%YAML ")) {
			return true
		}
	}
	return false
}

// parse returns the document's top-level values: several, if it is concatenated
// JSON. The error is a Problem.
func (d document) parse() ([]*yaml.Node, error) {
	var jsonErr error
	if looksLikeJSON(d.text) {
		var roots []*yaml.Node
		if roots, jsonErr = d.parseJSON(); jsonErr == nil {
			return roots, nil
		}
	}
	roots, err := d.parseYAML()
	if err == nil {
		return roots, nil
	}
	if problem, found := d.findTemplate(); found {
		return nil, problem
	}
	if jsonErr != nil {
		return nil, jsonErr
	}
	return nil, d.syntaxProblem(err)
}

func (d document) parseYAML() ([]*yaml.Node, error) {
	var roots []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(d.text))
	for {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		for _, root := range node.Content {
			if !isEmpty(root) {
				roots = append(roots, root)
			}
		}
	}
}

// isEmpty recognises what templates print for "nothing here": null, {} and [].
func isEmpty(node *yaml.Node) bool {
	if node.Kind == yaml.ScalarNode {
		return node.Tag == "!!null"
	}
	return len(node.Content) == 0
}

// CheckSyntax reports the documents of a file that are not YAML or JSON mappings.
// Its messages hold nothing from the file.
func CheckSyntax(file File) Problems {
	if estimateValues(file.Data) > MaxValues {
		return Problems{fileProblem(file.Path, errTooManyValues)}
	}
	var problems Problems
	for doc := range documents(file) {
		roots, err := doc.parse()
		if err != nil {
			problems = append(problems, fileProblem(file.Path, err))
		}
		for _, root := range roots {
			if root.Kind != yaml.MappingNode {
				problems = append(problems, doc.problem(root.Line, "this document is not a mapping of keys to values"))
			}
		}
	}
	return problems
}
