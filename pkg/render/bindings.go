package render

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

// bindings are the words of --bindings, read twice over: as text, for Ruby to
// parse by its own rules, and as far as is certain without Ruby.
type bindings struct {
	layers []layer
	// printed has an entry for each name: what Ruby prints for it, or nil if only Ruby can tell.
	printed map[string]*string
	// opaque is set when only Ruby can tell which names there are.
	opaque bool
}

// layer is one word, which deep-merges over those before it.
type layer struct {
	Name string `json:"name"`
	YAML bool   `json:"yaml"` // else JSON
	Text string `json:"text"`
}

func (r *renderer) readBindings(words []string) *bindings {
	b := &bindings{printed: map[string]*string{}}
	for i, word := range words {
		// A word is named by its position, since any part of it may be a secret.
		name := fmt.Sprintf("word %d of --bindings", i+1)
		var err error
		switch {
		case !utf8.ValidString(word):
			err = errors.New("it is not UTF-8 text")
		case strings.HasPrefix(word, "@"):
			name = word[1:]
			err = b.addFile(name)
		case strings.HasPrefix(strings.TrimSpace(word), "{"):
			err = b.addJSON(name, word)
		default:
			var hasBareKey bool
			if hasBareKey, err = b.addCSV(name, word); hasBareKey {
				r.warn(name, `a part without = is a variable set to nil; write "k=a,b", with the quotes, to keep a comma in a value`)
			}
		}
		if problem, ok := errors.AsType[manifest.Problem](err); ok {
			r.problems = append(r.problems, problem)
		} else if err != nil {
			r.fail(manifest.Source{File: name}, err.Error())
		}
	}
	return b
}

func (b *bindings) addFile(path string) error {
	extension := strings.ToLower(filepath.Ext(path))
	if extension != ".json" && extension != ".yaml" && extension != ".yml" {
		return errors.New("a bindings file must end in .json, .yaml or .yml")
	}
	file, err := manifest.ReadFile(path)
	switch {
	case err != nil:
		return err
	case extension == ".json":
		return b.addJSON(path, string(file.Data))
	}
	return b.addYAML(file)
}

func (b *bindings) addJSON(name, text string) error {
	var values map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &values) != nil || values == nil {
		return errors.New("it is not a valid JSON object")
	}
	for key, value := range values {
		if !isVariableName(key) {
			return errBadName
		}
		b.printed[key] = printedJSON(value)
	}
	b.layers = append(b.layers, layer{Name: name, Text: text})
	return nil
}

func (b *bindings) addCSV(name, text string) (hasBareKey bool, err error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.FieldsPerRecord = -1
	records, err := reader.ReadAll()
	if err != nil {
		return false, errors.New("it is not @file, a JSON object or k=v,k2=v2; quotes go around a whole pair")
	}
	values := map[string]*string{}
	for _, record := range records {
		for _, pair := range record {
			key, value, hasValue := strings.Cut(pair, "=")
			if values[key] = &value; !hasValue {
				values[key], hasBareKey = nil, true
			}
		}
	}
	encoded, err := json.Marshal(values)
	if err != nil {
		return false, err
	}
	return hasBareKey, b.addJSON(name, string(encoded))
}

func (b *bindings) addYAML(file manifest.File) error {
	if problems := manifest.CheckSyntax(file); len(problems) > 0 {
		return problems[0]
	}
	var document yaml.Node
	if yaml.Unmarshal(file.Data, &document) != nil || len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return errors.New("a bindings file must start with a mapping")
	}
	entries := document.Content[0].Content
	for i := 0; i+1 < len(entries); i += 2 {
		switch key := entries[i]; {
		case key.Kind != yaml.ScalarNode || key.Value == "<<" || isYAMLKeyword(key.Value):
			b.opaque = true
		case !isVariableName(key.Value):
			return manifest.Problem{Source: manifest.Source{File: file.Path, Line: key.Line}, Message: errBadName.Error()}
		default:
			b.printed[key.Value] = printedYAML(entries[i+1])
		}
	}
	b.layers = append(b.layers, layer{Name: file.Path, YAML: true, Text: string(file.Data)})
	return nil
}

var errBadName = errors.New("a key is not a Ruby variable name: letters, digits and _, starting with a lower-case letter or _")

func isVariableName(name string) bool {
	first, _ := utf8.DecodeRuneInString(name)
	isForeign := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return name != "" && !unicode.IsUpper(first) && !unicode.IsDigit(first) && !strings.ContainsFunc(name, isForeign)
}
