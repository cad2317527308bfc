package manifest

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rollwatch/rollwatch/internal/tree"
)

const (
	ownPrefix   = "rollwatch.io/"
	kranePrefix = "krane.shopify.io/"
)

// annotation is one setting, which has the same name under both prefixes.
type annotation struct {
	name  string
	parse func(settings *Settings, value string, on target) error
}

var annotations = []annotation{
	{"timeout-override", parseTimeout},
	{"required-rollout", parseRollout},
	{"replace-pods", parseReplacePods},
	{"deploy-method-override", parseMethod},
	{"on-immutable", parseOnImmutable},
	{"restart-on-config-change", parseRestartOnConfigChange},
	{"skip-endpoint-validation", parseSkipEndpointValidation},
	{"keep", parseKeep},
	{"depends-on", parseDependsOn},
	{"ready-when", parseReadyWhen},
	{"failed-when", parseFailedWhen},
	{"predeployed", parsePredeployed},
	{"instance-timeout", parseInstanceTimeout},
	{"instance-rollout-conditions", parseInstanceConditions},
	{"prunable", parsePrunable},
}

// target is the object that an annotation is on.
type target struct {
	kind     schema.GroupKind
	fields   map[string]any
	viaKrane bool // the annotation has krane's prefix
}

func (t target) is(kinds ...schema.GroupKind) bool { return slices.Contains(kinds, t.kind) }

// errIgnored marks an annotation that krane accepted and ignored, so that
// manifests which worked there still work.
var errIgnored = errors.New("ignored")

// misplaced is the error for one of krane's annotations where it means nothing.
func (t target) misplaced(message string) error {
	if t.viaKrane {
		return errIgnored
	}
	return errors.New(message)
}

// ParseSettings reads an object's annotations. It returns the settings of the
// good ones, and a message for each bad one.
func ParseSettings(object *unstructured.Unstructured) (Settings, []string) {
	var messages []string
	settings := parseSettings(object, func(_, message string) { messages = append(messages, message) })
	return settings, messages
}

func parseSettings(object *unstructured.Unstructured, report func(key, message string)) Settings {
	r := settingsReader{
		on:      target{kind: object.GroupVersionKind().GroupKind(), fields: object.Object},
		written: tree.MapAt(object.Object, annotationsPath...),
		report:  report,
	}
	if len(r.written) == 0 {
		return Settings{}
	}
	for _, a := range annotations {
		r.read(a)
	}
	r.checkUnknownKeys()
	r.readHook()
	if strings.EqualFold(r.value("helm.sh/resource-policy"), "keep") {
		r.settings.Keep = true
	}
	return r.settings
}

type settingsReader struct {
	on       target
	written  map[string]any
	report   func(key, message string)
	settings Settings
}

// value returns "" for an absent annotation too: charts write empty values for "unset".
func (r *settingsReader) value(key string) string {
	text, _ := r.written[key].(string)
	return strings.TrimSpace(text)
}

func (r *settingsReader) fail(key, message string) { r.report(key, "annotation "+key+": "+message) }

func (r *settingsReader) read(a annotation) {
	fromKrane, hasKrane := r.parse(a, kranePrefix)
	own, hasOwn := r.parse(a, ownPrefix)
	if hasKrane && hasOwn && !reflect.DeepEqual(fromKrane, own) {
		r.fail(ownPrefix+a.name, "conflicts with "+kranePrefix+a.name+"; keep one")
	}
	if hasOwn {
		r.settings = own
	} else if hasKrane {
		r.settings = fromKrane
	}
}

// parse returns the settings so far plus this annotation, if it is there and good.
func (r *settingsReader) parse(a annotation, prefix string) (Settings, bool) {
	value := r.value(prefix + a.name)
	if value == "" {
		return Settings{}, false
	}
	settings, on := r.settings, r.on
	on.viaKrane = prefix == kranePrefix
	err := a.parse(&settings, value, on)
	if err != nil && !errors.Is(err, errIgnored) {
		r.fail(prefix+a.name, err.Error())
	}
	return settings, err == nil
}

func (r *settingsReader) checkUnknownKeys() {
	for _, key := range slices.Sorted(maps.Keys(r.written)) {
		name, isOwn := strings.CutPrefix(key, ownPrefix)
		known := func(a annotation) bool { return a.name == name }
		if !isOwn || slices.Contains(serverAnnotations, key) || key == ConfigDigestAnnotation || slices.ContainsFunc(annotations, known) {
			continue
		}
		names := make([]string, len(annotations))
		for i, a := range annotations {
			names[i] = a.name
		}
		r.fail(key, "unknown name; "+didYouMean(name, names...))
	}
}

// oneOf checks that value is among the choices.
func oneOf[T ~string](value string, choices ...T) (T, error) {
	if slices.Contains(choices, T(value)) {
		return T(value), nil
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return "", fmt.Errorf("unknown value %q; %s", value, didYouMean(value, names...))
}

func parseBool(value string) (bool, error) {
	word, err := oneOf(value, "true", "false")
	return word == "true", err
}
