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
}

// ID returns the object's identity.
func (o *Object) ID() ID {
	gvk := o.GroupVersionKind()
	return ID{Group: gvk.Group, Kind: gvk.Kind, Namespace: o.GetNamespace(), Name: o.GetName()}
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
