package kube

import (
	"bytes"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// Object is a live object of any kind. It stays JSON until someone needs its
// fields, which takes a tenth of the memory of a tree of maps.
type Object struct {
	metav1.ObjectMeta
	Raw json.RawMessage
}

// UnmarshalJSON reads the metadata and keeps the bytes. It leaves managedFields
// out of those, as they are half of most objects and the metadata has them.
func (o *Object) UnmarshalJSON(data []byte) error {
	var head struct {
		Metadata struct {
			metav1.ObjectMeta
			ManagedFields json.RawMessage `json:"managedFields"`
		} `json:"metadata"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return err
	}
	o.ObjectMeta = head.Metadata.ObjectMeta
	managed := head.Metadata.ManagedFields
	if len(managed) <= len("null") {
		o.Raw = bytes.Clone(data)
		return nil
	}
	o.Raw = bytes.Replace(data, managed, []byte("null"), 1)
	return json.Unmarshal(managed, &o.ManagedFields)
}

// Decode fills a typed object.
func (o *Object) Decode(into any) error { return kjson.Unmarshal(o.Raw, into) }

// Fields returns a fresh tree of the object's fields. Items of a list of a
// built-in kind have no apiVersion or kind.
func (o *Object) Fields() map[string]any {
	var fields map[string]any
	_ = o.Decode(&fields) // Raw was parsed as an object when it was read
	return fields
}

func parseObject(data []byte) (*Object, error) {
	object := &Object{}
	return object, object.UnmarshalJSON(data)
}

// Convert fills a typed object from a tree of fields.
func Convert(fields map[string]any, into any) error {
	return runtime.DefaultUnstructuredConverter.FromUnstructured(fields, into)
}
