package kube

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// metadataType asks for an object's metadata alone, where the server can do that.
const metadataType = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"

// Codec reads lists and watches of one kind.
type Codec[T metav1.Object] struct {
	listType, watchType string
	list                func(data []byte) ([]T, metav1.ListMeta, error)
	// stream returns a function that reads the next event. An ERROR event is an error.
	stream func(body io.Reader) func() (watch.EventType, T, error)
}

// JSON reads any kind.
var JSON = Codec[*Object]{list: jsonList, stream: jsonStream}

// Metadata lists only the metadata of any kind.
var Metadata = Codec[*Object]{listType: "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json", list: jsonList, stream: jsonStream}

// These kinds are numerous and busy, and protobuf costs both ends a fraction
// of JSON. Their objects come without managedFields.
var (
	PodCodec        = protoCodec(func(l *corev1.PodList) []corev1.Pod { return l.Items })
	NodeCodec       = protoCodec(func(l *corev1.NodeList) []corev1.Node { return l.Items })
	EventCodec      = protoCodec(func(l *corev1.EventList) []corev1.Event { return l.Items })
	ReplicaSetCodec = protoCodec(func(l *appsv1.ReplicaSetList) []appsv1.ReplicaSet { return l.Items })
	RevisionCodec   = protoCodec(func(l *appsv1.ControllerRevisionList) []appsv1.ControllerRevision { return l.Items })
)

func jsonList(data []byte) ([]*Object, metav1.ListMeta, error) {
	var list struct {
		Metadata metav1.ListMeta `json:"metadata"`
		Items    []*Object       `json:"items"`
	}
	err := json.Unmarshal(data, &list, trusting)
	return list.Items, list.Metadata, err
}

func jsonStream(body io.Reader) func() (watch.EventType, *Object, error) {
	decoder := jsontext.NewDecoder(body, trusting)
	return func() (watch.EventType, *Object, error) {
		var event struct {
			Type   watch.EventType `json:"type"`
			Object *Object         `json:"object"`
		}
		if err := json.UnmarshalDecode(decoder, &event); err != nil {
			return "", nil, err
		}
		if event.Object == nil {
			return "", nil, errors.New("a watch event has no object")
		}
		if event.Type == watch.Error {
			var failure apierrors.StatusError
			return "", nil, errors.Join(&failure, event.Object.Decode(&failure.ErrStatus))
		}
		return event.Type, event.Object, nil
	}
}

type protoMessage interface{ Unmarshal(data []byte) error }

func protoCodec[Item, List any, I interface {
	*Item
	protoMessage
	metav1.Object
}, L interface {
	*List
	protoMessage
	metav1.ListInterface
}](itemsOf func(L) []Item) Codec[I] {
	return Codec[I]{
		listType: runtime.ContentTypeProtobuf, watchType: runtime.ContentTypeProtobuf,
		list: func(data []byte) ([]I, metav1.ListMeta, error) {
			list := L(new(List))
			err := decodeProto(data, list)
			var items []I
			for _, item := range itemsOf(list) {
				I(&item).SetManagedFields(nil)
				items = append(items, &item)
			}
			return items, metav1.ListMeta{ResourceVersion: list.GetResourceVersion(), Continue: list.GetContinue()}, err
		},
		stream: func(body io.Reader) func() (watch.EventType, I, error) {
			return func() (watch.EventType, I, error) {
				item := I(new(Item))
				kind, err := readProtoEvent(body, item)
				item.SetManagedFields(nil)
				return kind, item, err
			}
		},
	}
}

func readProtoEvent(body io.Reader, into protoMessage) (watch.EventType, error) {
	var length uint32
	if err := binary.Read(body, binary.BigEndian, &length); err != nil {
		return "", err
	}
	if length > 16<<20 {
		return "", errNotProtobuf
	}
	frame := make([]byte, length)
	if _, err := io.ReadFull(body, frame); err != nil {
		return "", err
	}
	var event metav1.WatchEvent
	if err := event.Unmarshal(frame); err != nil {
		return "", err
	}
	if watch.EventType(event.Type) == watch.Error {
		var failure apierrors.StatusError
		return "", errors.Join(&failure, decodeProto(event.Object.Raw, &failure.ErrStatus))
	}
	return watch.EventType(event.Type), decodeProto(event.Object.Raw, into)
}

var errNotProtobuf = errors.New("the server's answer is not Kubernetes protobuf")

func decodeProto(data []byte, into protoMessage) error {
	data, ok := bytes.CutPrefix(data, []byte("k8s\x00"))
	if !ok {
		return errNotProtobuf
	}
	var envelope runtime.Unknown
	if err := envelope.Unmarshal(data); err != nil {
		return err
	}
	return into.Unmarshal(envelope.Raw)
}
