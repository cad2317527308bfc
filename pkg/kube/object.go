package kube

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// Object is a live object of any kind. It stays JSON until someone needs its
// fields, which takes a tenth of the memory of a tree of maps.
type Object struct {
	metav1.ObjectMeta
	Raw jsontext.Value
}

// trusting skips checks that the server's JSON does not need.
var trusting = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// UnmarshalJSON reads the metadata and keeps the bytes. It leaves managedFields
// out of those, as they are half of most objects and the metadata has them.
func (o *Object) UnmarshalJSON(data []byte) error {
	var head struct {
		Metadata struct {
			metav1.ObjectMeta
			ManagedFields jsontext.Value `json:"managedFields"`
		} `json:"metadata"`
	}
	if err := json.Unmarshal(data, &head, trusting); err != nil {
		return err
	}
	o.ObjectMeta = head.Metadata.ObjectMeta
	managed := head.Metadata.ManagedFields
	if len(managed) <= len("null") {
		o.Raw = bytes.Clone(data)
		return nil
	}
	o.Raw = bytes.Replace(data, managed, []byte("null"), 1)
	return json.Unmarshal(managed, &o.ManagedFields, trusting)
}

// Decode fills a typed object.
func (o *Object) Decode(into any) error { return json.Unmarshal(o.Raw, into, trusting) }

// Fields returns a fresh tree of the object's fields. Items of a list of a
// built-in kind have no apiVersion or kind.
func (o *Object) Fields() map[string]any {
	var fields map[string]any
	_ = kjson.Unmarshal(o.Raw, &fields) // Raw was parsed as an object when it was read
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
