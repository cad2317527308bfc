package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/yaml"

	"github.com/rollwatch/rollwatch/internal/sandbox/sim"
)

// Object is a manifest or a live object. Its editing methods return a changed
// copy, so web.Image("sim/crash") is the next version of web. A mistake in a
// test's own YAML panics.
type Object struct{ *unstructured.Unstructured }

func orPanic[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// ObjectFrom parses YAML, after formatting it with args if there are any.
func ObjectFrom(format string, args ...any) Object {
	return objectFromJSON(formatAsJSON(format, args...))
}

func formatAsJSON(format string, args ...any) []byte {
	text := YAML(format).YAML()
	if len(args) > 0 {
		text = fmt.Sprintf(text, args...)
	}
	return orPanic(yaml.YAMLToJSON([]byte(text)))
}

func objectFromJSON(data []byte) Object {
	return Object{orPanic(runtime.Decode(unstructured.UnstructuredJSONScheme, data)).(*unstructured.Unstructured)}
}

// YAML renders the object.
func (o Object) YAML() string { return string(orPanic(yaml.Marshal(o.Object))) }

// Field evaluates a JSONPath such as ".spec.replicas". A missing field is "".
func (o Object) Field(path string) string {
	parser := jsonpath.New(path).AllowMissingKeys(true)
	var out bytes.Buffer
	if err := parser.Parse("{" + path + "}"); err != nil {
		panic(err)
	}
	if err := parser.Execute(&out, o.Object); err != nil {
		panic(err)
	}
	return out.String()
}

// With merges YAML into the object. null removes a field. In built-in kinds,
// lists such as containers and env merge by name, as in kubectl patch.
func (o Object) With(format string, args ...any) Object {
	return o.merge(formatAsJSON(format, args...))
}

func (o Object) merge(patch []byte) Object {
	original := orPanic(o.MarshalJSON())
	if typed, err := scheme.Scheme.New(o.GroupVersionKind()); err == nil {
		return objectFromJSON(orPanic(strategicpatch.StrategicMergePatch(original, patch, typed)))
	}
	return objectFromJSON(orPanic(jsonpatch.MergePatch(original, patch)))
}

func (o Object) mergeAt(path []string, value any) Object {
	for i := len(path) - 1; i >= 0; i-- {
		value = map[string]any{path[i]: value}
	}
	return o.merge(orPanic(json.Marshal(value)))
}

// Spec merges YAML into the spec.
func (o Object) Spec(format string, args ...any) Object {
	return o.mergeAt([]string{"spec"}, json.RawMessage(formatAsJSON(format, args...)))
}

// PodSpec merges YAML into the pod's spec, wherever this kind keeps it.
func (o Object) PodSpec(format string, args ...any) Object {
	return o.mergeAt(o.podSpecPath(), json.RawMessage(formatAsJSON(format, args...)))
}

func (o Object) podSpecPath() []string {
	switch o.GroupVersionKind().GroupKind() {
	case schema.GroupKind{Kind: "Pod"}:
		return []string{"spec"}
	case schema.GroupKind{Group: "batch", Kind: "CronJob"}:
		return []string{"spec", "jobTemplate", "spec", "template", "spec"}
	default:
		return []string{"spec", "template", "spec"}
	}
}

// Container merges YAML into the container named "app".
func (o Object) Container(format string, args ...any) Object {
	container := map[string]json.RawMessage{"name": json.RawMessage(`"app"`)}
	if err := json.Unmarshal(formatAsJSON(format, args...), &container); err != nil {
		panic(err)
	}
	return o.mergeAt(append(o.podSpecPath(), "containers"), []any{container})
}

// Annotate sets a top-level annotation.
func (o Object) Annotate(key, value string) Object {
	return o.mergeAt([]string{"metadata", "annotations", key}, value)
}

// Label sets a top-level label.
func (o Object) Label(key, value string) Object {
	return o.mergeAt([]string{"metadata", "labels", key}, value)
}

// InNamespace sets the namespace.
func (o Object) InNamespace(name string) Object {
	return o.mergeAt([]string{"metadata", "namespace"}, name)
}

// Replicas sets the replica count.
func (o Object) Replicas(n int) Object { return o.Spec("replicas: %d", n) }

// Image sets the container's image.
func (o Object) Image(image string) Object { return o.Container("image: %q", image) }

// NoProbe removes the container's readiness probe.
func (o Object) NoProbe() Object { return o.Container("readinessProbe: null") }

// Env sets a variable of the container.
func (o Object) Env(name, value string) Object {
	return o.Container("env: [%s]", orPanic(json.Marshal(corev1.EnvVar{Name: name, Value: value})))
}

// EnvFromSecret sets a variable of the container from a Secret's key.
func (o Object) EnvFromSecret(name, secret, key string) Object {
	return o.Container("env: [{name: %q, valueFrom: {secretKeyRef: {name: %q, key: %q}}}]", name, secret, key)
}

// Logs makes the container print text when it starts.
func (o Object) Logs(text string) Object { return o.Env(sim.LogVariable, text) }

// OnDelete gives a StatefulSet or DaemonSet the OnDelete strategy.
func (o Object) OnDelete() Object { return o.Spec("updateStrategy: {type: OnDelete}") }

// OnPool puts the pods on the nodes that AddNodes made, tolerating every taint.
func (o Object) OnPool(pool string) Object {
	return o.PodSpec("{nodeSelector: {%q: %q}, tolerations: [{operator: Exists}]}", sim.PoolLabel, pool)
}
