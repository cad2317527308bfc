package manifest

import (
	"fmt"
	"strings"
	"sync/atomic"

	"go.yaml.in/yaml/v3"

	"github.com/rollwatch/rollwatch/internal/parallel"
	"github.com/rollwatch/rollwatch/internal/tree"
)

// Set is everything that the input holds.
type Set struct {
	Objects  []*Object
	Warnings Problems
	EJSON    []File // still encrypted
}

// result is what came of a document, a file or the whole input.
type result struct {
	objects            []*Object
	warnings, problems Problems
	overLimit          bool
}

func (r *result) add(other result) {
	r.objects = append(r.objects, other.objects...)
	r.warnings = append(r.warnings, other.warnings...)
	r.problems = append(r.problems, other.problems...)
}

func (r *result) set() (Set, error) {
	if len(r.problems) > 0 {
		return Set{Warnings: r.warnings}, r.problems
	}
	return Set{Objects: r.objects, Warnings: r.warnings}, nil
}

// parseFiles returns one result for each file, or an error if a limit is passed.
func parseFiles(files []File) ([]result, error) {
	var docs []document
	var fileOf []int
	values := 0
	for i, file := range files {
		if values += estimateValues(file.Data); values > MaxValues {
			return nil, Problems{fileProblem(file.Path, errTooManyValues)}
		}
		for doc := range documents(file) {
			if len(docs) == MaxObjects {
				return nil, Problems{doc.problem(1, errTooManyObjects.Error())}
			}
			docs, fileOf = append(docs, doc), append(fileOf, i)
		}
	}
	results := make([]result, len(files))
	for i, r := range parseDocuments(docs) {
		if r.overLimit {
			return nil, r.problems
		}
		results[fileOf[i]].add(r)
	}
	return results, nil
}

func parseDocuments(docs []document) []result {
	var p parser
	var overLimit atomic.Bool
	results := make([]result, len(docs))
	parallel.Compute(docs, func(i int, doc document) {
		if overLimit.Load() {
			return
		}
		if results[i] = p.document(doc); results[i].overLimit {
			overLimit.Store(true)
		}
	})
	return results
}

// parser holds what the documents of one run share.
type parser struct {
	budget  budget
	scalars scalars
}

func (p *parser) document(doc document) result {
	var r result
	roots, err := doc.parse()
	if err != nil {
		r.problems = Problems{fileProblem(doc.start.File, err)}
	}
	for _, root := range roots {
		builder := treeBuilder{doc: doc, budget: &p.budget, scalars: &p.scalars}
		value := builder.value(root, 0)
		switch {
		case builder.overLimit:
			return result{problems: builder.problems, overLimit: true}
		case len(builder.problems) > 0:
			r.addExplained(doc, root, builder.problems)
		default:
			r.warnings = append(r.warnings, builder.warnings...)
			p.collect(&r, doc, root, value)
		}
		if r.overLimit {
			break
		}
	}
	return r
}

// addExplained adds the problems or, if they are only symptoms, their cause.
func (r *result) addExplained(doc document, root *yaml.Node, problems Problems) {
	if line := secondObjectLine(root); line != 0 {
		message := fmt.Sprintf("a second object starts here, inside that of line %d; put a line with --- between them", doc.at(root.Line).Line)
		problems = Problems{doc.problem(line, message)}
	} else if len(r.problems) == 0 && !looksLikeJSON(doc.text) { // searching once a document keeps the time linear
		if problem, found := doc.findTemplate(); found {
			problems = Problems{problem}
		}
	}
	r.problems = append(r.problems, problems...)
}

// collect adds the object, or the items of the list, that value is.
func (p *parser) collect(r *result, doc document, node *yaml.Node, value any) {
	if p.budget.objects.Add(1) > MaxObjects {
		*r = result{problems: Problems{doc.problem(node.Line, errTooManyObjects.Error())}, overLimit: true}
		return
	}
	fields, isMapping := value.(map[string]any)
	switch {
	case isList(fields):
		p.budget.objects.Add(-1)
		p.collectItems(r, doc, node, fields)
	case !isMapping || fields["kind"] == nil && fields["apiVersion"] == nil:
		r.addExplained(doc, node, Problems{doc.problem(node.Line, notAnObject(value))})
	default:
		b := objectBuilder{fields: fields, locate: func(path []string) Source { return doc.at(lineOf(node, path)) }}
		if object := b.build(); object != nil {
			r.objects = append(r.objects, object)
		}
		r.add(result{warnings: b.warnings, problems: b.problems})
	}
}

func notAnObject(value any) string {
	switch value.(type) {
	case map[string]any:
		return "this is not a Kubernetes object: it has no apiVersion and no kind"
	case []any:
		return "this is a list, not a Kubernetes object; separate objects with ---, or put them in the items of a `kind: List`"
	}
	return "this is " + typeName(value) + ", not a Kubernetes object"
}

// isList tells a list of objects from a custom resource with a kind such as AllowList, which has a name.
func isList(fields map[string]any) bool {
	kind, _ := fields["kind"].(string)
	_, hasItems := fields["items"]
	metadata := tree.MapAt(fields, "metadata")
	named := metadata["name"] != nil || metadata["generateName"] != nil
	return kind == "List" && (hasItems || fields["apiVersion"] == "v1") || strings.HasSuffix(kind, "List") && hasItems && !named
}

func (p *parser) collectItems(r *result, doc document, node *yaml.Node, list map[string]any) {
	written, present := list["items"]
	items, ok := written.([]any)
	if !present || !ok && written != nil {
		r.problems = append(r.problems, doc.problem(lineOf(node, []string{"items"}), "a List needs items, as a list of objects"))
		return
	}
	kind, _ := list["kind"].(string)
	_, itemsNode := child(node, "items")
	for i, item := range items {
		if item == nil {
			continue
		}
		// The API server leaves the type out of the items of a typed list.
		if fields, ok := item.(map[string]any); ok && kind != "List" && fields["kind"] == nil && fields["apiVersion"] == nil {
			fields["kind"], fields["apiVersion"] = strings.TrimSuffix(kind, "List"), list["apiVersion"]
		}
		itemNode := &yaml.Node{Line: node.Line} // for items that come from an alias
		if itemsNode != nil && len(itemsNode.Content) == len(items) {
			itemNode = itemsNode.Content[i]
		}
		if p.collect(r, doc, itemNode, item); r.overLimit {
			return
		}
	}
}
