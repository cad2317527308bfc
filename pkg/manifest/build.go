package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/internal/tree"
)

// New checks and cleans up an object that was made in memory or read from the
// cluster, like one from a file. It leaves fields unchanged. The error is Problems.
func New(fields map[string]any, source Source) (*Object, error) {
	b := objectBuilder{locate: func([]string) Source { return source }}
	// The round trip copies the tree, and turns Go's other types into JSON's.
	data, err := json.Marshal(fields)
	if err != nil || kjson.Unmarshal(data, &b.fields) != nil {
		return nil, Problems{{Source: source, Message: "the object holds a value that JSON cannot"}}
	}
	return b.build(), b.problems.Err()
}

// objectBuilder makes an Object of a tree, which it changes in place.
type objectBuilder struct {
	fields map[string]any
	locate func(path []string) Source

	id                 ID
	problems, warnings Problems
}

func (b *objectBuilder) fail(message string, path ...string) {
	if len(b.problems) < maxNotes {
		b.problems = append(b.problems, Problem{Source: b.locate(path), ID: b.id, Message: message})
	}
}

func (b *objectBuilder) warn(message string, path ...string) {
	if len(b.warnings) < maxNotes {
		b.warnings = append(b.warnings, Problem{Source: b.locate(path), ID: b.id, Message: message})
	}
}

// build returns nil if there are problems.
func (b *objectBuilder) build() *Object {
	if b.checkIdentity(); len(b.problems) > 0 {
		return nil
	}
	object := Wrap(b.fields)
	object.Source = b.locate(nil)
	b.id = object.ID()
	b.id.Name = cmp.Or(b.id.Name, object.GetGenerateName())
	b.dropServerFields()
	b.checkMetadata()
	b.checkWorkload()
	switch b.id.GroupKind() {
	case builtin.Secret:
		b.foldSecret()
	case builtin.ConfigMap:
		b.stringMap("data")
	case builtin.Service:
		b.labels("spec", "selector")
	}
	object.Settings = parseSettings(object.Unstructured, func(key, message string) {
		b.fail(message, "metadata", "annotations", key)
	})
	if len(b.problems) > 0 {
		return nil
	}
	return object
}

var (
	apiVersionPattern = regexp.MustCompile(`^([a-zA-Z0-9][a-zA-Z0-9.-]*/)?[a-zA-Z0-9][a-zA-Z0-9-]*$`)
	kindPattern       = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9-]*$`)
)

// checkIdentity checks the fields that end up in a request's path.
func (b *objectBuilder) checkIdentity() {
	apiVersion, ok := b.identityField("apiVersion")
	switch {
	case !ok:
	case apiVersion == "":
		b.fail("apiVersion is missing")
	case !apiVersionPattern.MatchString(apiVersion):
		b.fail("apiVersion must be VERSION or GROUP/VERSION, such as v1 or apps/v1", "apiVersion")
	case strings.HasPrefix(apiVersion, "kustomize.config.k8s.io/"):
		b.fail(kustomizationMessage)
		return
	}
	if kind, ok := b.identityField("kind"); ok && kind == "" {
		b.fail("kind is missing")
	} else if ok && !kindPattern.MatchString(kind) {
		b.fail("kind must be one word, such as Deployment", "kind")
	}
	if metadata := b.fields["metadata"]; metadata != nil && tree.MapAt(b.fields, "metadata") == nil {
		b.fail("metadata is "+typeName(metadata)+", not a mapping", "metadata")
		return
	}
	hasName, hasPrefix := b.checkPathSegment("name"), b.checkPathSegment("generateName")
	if !hasName && !hasPrefix {
		b.fail("metadata.name is missing", "metadata")
	}
	b.checkPathSegment("namespace")
}

// identityField returns the string at path, "" if it is unset, or false after reporting it.
func (b *objectBuilder) identityField(path ...string) (string, bool) {
	value := tree.At(b.fields, path...)
	text, isString := value.(string)
	if value != nil && !isString {
		b.fail(notAString(strings.Join(path, "."), value), path...)
		return "", false
	}
	return text, b.checkRendered(text, strings.Join(path, "."), path...)
}

// checkPathSegment returns whether the metadata field is set.
func (b *objectBuilder) checkPathSegment(field string) bool {
	text, ok := b.identityField("metadata", field)
	switch {
	case !ok:
	case text == "":
		delete(tree.MapAt(b.fields, "metadata"), field)
		return false
	case text == "." || text == "..":
		b.fail("metadata."+field+" cannot be . or ..", "metadata", field)
	case strings.ContainsAny(text, "/%") || strings.ContainsFunc(text, unicode.IsControl):
		b.fail("metadata."+field+" cannot contain /, % or a control character", "metadata", field)
	}
	return true
}

// checkRendered is for fields where a template marker can never be meant literally.
func (b *objectBuilder) checkRendered(value any, what string, path ...string) bool {
	text, _ := value.(string)
	message := templateMessage(text)
	if message != "" {
		b.fail(what+" holds "+message, path...)
	}
	return message == ""
}

func (b *objectBuilder) checkMetadata(parent ...string) {
	b.labels(extend(parent, "metadata", "labels")...)
	b.stringMap(extend(parent, "metadata", "annotations")...)
}

func (b *objectBuilder) checkWorkload() {
	template, isWorkload := builtin.PodTemplatePath(b.id.GroupKind())
	if !isWorkload {
		return
	}
	if len(template) > 0 {
		b.checkMetadata(template...)
		b.checkMisplacedSettings(extend(template, "metadata", "annotations"))
	}
	b.labels("spec", "selector", "matchLabels")
	b.checkRendered(tree.At(b.fields, "spec", "replicas"), "spec.replicas", "spec", "replicas")
	for _, list := range []string{"initContainers", "containers"} {
		path := extend(template, "spec", list)
		for _, container := range tree.MapsAt(b.fields, path...) {
			b.checkRendered(container["image"], "a container's image", path...)
			b.dropOverriddenVariables(container, path)
		}
	}
}

func (b *objectBuilder) checkMisplacedSettings(path []string) {
	for _, key := range slices.Sorted(maps.Keys(tree.MapAt(b.fields, path...))) {
		if strings.HasPrefix(key, ownPrefix) && tree.At(b.fields, "metadata", "annotations", key) == nil {
			b.warn(key+" has no effect on a pod template; move it to the object's own metadata.annotations", extend(path, key)...)
		}
	}
}

func (b *objectBuilder) labels(path ...string) {
	labels := b.stringMap(path...)
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if text, _ := labels[key].(string); templateMessage(text) != "" {
			b.checkRendered(text, entryName(path, key), extend(path, key)...)
		}
	}
}

// stringMap checks and returns a map of strings. As in kubectl, a null value is the empty string.
func (b *objectBuilder) stringMap(path ...string) map[string]any {
	value := tree.At(b.fields, path...)
	entries, isMap := value.(map[string]any)
	if value == nil {
		removeAt(b.fields, path...)
	} else if !isMap {
		b.fail(strings.Join(path, ".")+" is "+typeName(value)+", not a mapping of keys to strings", path...)
	}
	var wrong []string
	for key, value := range entries {
		if value == nil {
			entries[key] = ""
		} else if _, isString := value.(string); !isString {
			wrong = append(wrong, key)
		}
	}
	slices.Sort(wrong)
	for _, key := range wrong {
		b.fail(notAString(entryName(path, key), entries[key]), extend(path, key)...)
	}
	return entries
}

func entryName(path []string, key string) string {
	return fmt.Sprintf("%s key %.100q", strings.Join(path, "."), key)
}

func notAString(what string, value any) string {
	return what + " is " + typeName(value) + ", not a string; put the value in quotes"
}
