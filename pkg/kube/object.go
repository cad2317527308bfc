package kube

import (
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

// UnmarshalJSON keeps the bytes and reads the metadata.
func (o *Object) UnmarshalJSON(data []byte) error {
	var head struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return err
	}
	o.ObjectMeta, o.Raw = head.Metadata, append([]byte(nil), data...)
	return nil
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

// FromFields is the inverse of Fields.
func FromFields(fields map[string]any) (*Object, error) {
	data, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	return parseObject(data)
}

func parseObject(data []byte) (*Object, error) {
	object := &Object{}
	return object, object.UnmarshalJSON(data)
}

// Convert fills a typed object from a tree of fields.
func Convert(fields map[string]any, into any) error {
	return runtime.DefaultUnstructuredConverter.FromUnstructured(fields, into)
}
