// Package manifest turns bytes into objects that know their file and line.
package manifest

import (
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Object is one Kubernetes object of the input.
type Object struct {
	// Unstructured is the object as kubectl would read it, without status and
	// server-set metadata, and with a Secret's stringData folded into data.
	*unstructured.Unstructured
	Source   Source
	Settings Settings

	// id repeats four of the fields, since a large run asks for them a million times.
	id ID
}

// Wrap makes an Object of fields as they are, with no checks and no settings.
func Wrap(fields map[string]any) *Object {
	u := &unstructured.Unstructured{Object: fields}
	return &Object{Unstructured: u, id: IDOf(u.GroupVersionKind().GroupKind(), u.GetNamespace(), u.GetName())}
}

// ID returns the object's identity.
func (o *Object) ID() ID { return o.id }

// GetName returns the object's name.
func (o *Object) GetName() string { return o.id.Name }

// GetNamespace returns the object's namespace.
func (o *Object) GetNamespace() string { return o.id.Namespace }

// SetName changes the object's name, and so its identity.
func (o *Object) SetName(name string) {
	o.id.Name = name
	o.Unstructured.SetName(name)
}

// SetNamespace changes the object's namespace, and so its identity.
func (o *Object) SetNamespace(namespace string) {
	o.id.Namespace = namespace
	o.Unstructured.SetNamespace(namespace)
}

// ID identifies an object whatever its API version.
type ID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// IDOf returns the identity of an object of some kind.
func IDOf(kind schema.GroupKind, namespace, name string) ID {
	return ID{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
}

// String returns "Kind/name".
func (id ID) String() string { return id.Kind + "/" + id.Name }

// GroupKind returns the group and kind, which together choose a checker.
func (id ID) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: id.Group, Kind: id.Kind}
}

// Source is a place in the input. Line is 0 when there is none.
type Source struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// String returns "file:line".
func (s Source) String() string {
	if s.Line == 0 {
		return s.File
	}
	return s.File + ":" + strconv.Itoa(s.Line)
}
