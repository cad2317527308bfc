package release

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

// Format is the version of the record that this program writes; docs/releases.md describes it.
const Format = 1

const (
	formatKey = "format"
	recordKey = "record.json.gz"

	maxPacked   = 1<<20 - 1<<10 // a ConfigMap holds 1 MiB
	maxUnpacked = 32 << 20
	// The bytes that an entry can gain during a run, most of them its UID.
	packedGrowth   = 32
	unpackedGrowth = 64
)

// Record lists the objects that a release may have in the cluster.
type Record struct {
	// Installed says that the next deploy is an upgrade.
	Installed bool
	// DeleteHooks says that the manifests have pre-delete or post-delete hooks.
	DeleteHooks bool
	Entries     map[manifest.ID]Entry
}

// Entry is one object of a record.
type Entry struct {
	manifest.ID
	Version string `json:"version"`
	// UID is empty from just before the object is created until the run ends.
	UID types.UID `json:"uid,omitempty"`
	// Counted objects are those that the mass-prune guard counts.
	Counted bool `json:"counted,omitempty"`
	// Unfinished marks a hook whose event has not succeeded.
	Unfinished bool `json:"unfinished,omitempty"`
	// Depth is the length of the object's longest depends-on chain.
	Depth int `json:"depth,omitempty"`
	// Replicas is the live count of a workload that is being recreated.
	Replicas json.Number `json:"replicas,omitempty"`
	// Pods selects the pods of a StatefulSet that is being recreated, which have no owner meanwhile.
	Pods string `json:"pods,omitempty"`
}

type document struct {
	Installed   bool    `json:"installed"`
	DeleteHooks bool    `json:"deleteHooks,omitempty"`
	Objects     []Entry `json:"objects"`
}

// Clone returns a copy whose entries can be changed.
func (r Record) Clone() Record {
	entries := make(map[manifest.ID]Entry, len(r.Entries))
	maps.Copy(entries, r.Entries)
	r.Entries = entries
	return r
}

// Equal says whether two records say the same.
func (r Record) Equal(other Record) bool {
	return r.Installed == other.Installed && r.DeleteHooks == other.DeleteHooks && maps.Equal(r.Entries, other.Entries)
}

// Sorted returns the entries in a fixed order.
func (r Record) Sorted() []Entry {
	return slices.SortedFunc(maps.Values(r.Entries), func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}

// Contents are the fields of the ConfigMap that hold a record.
type Contents struct {
	Data       map[string]string `json:"data,omitempty"`
	BinaryData map[string][]byte `json:"binaryData,omitempty"`
}

// Encode packs a record. It refuses one that would not fit once its UIDs are filled in.
func (r Record) Encode() (Contents, error) {
	text, err := json.Marshal(document{Installed: r.Installed, DeleteHooks: r.DeleteHooks, Objects: r.Sorted()})
	if err != nil {
		return Contents{}, err
	}
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, err = zip.Write(text)
	if err := errors.Join(err, zip.Close()); err != nil {
		return Contents{}, err
	}
	size := packed.Len()
	for _, entry := range r.Entries {
		if entry.UID == "" {
			size += packedGrowth
		}
	}
	if size > maxPacked || len(text)+len(r.Entries)*unpackedGrowth > maxUnpacked {
		return Contents{}, fmt.Errorf("a record of %d objects does not fit in a ConfigMap; split the release", len(r.Entries))
	}
	return Contents{
		Data:       map[string]string{formatKey: strconv.Itoa(Format)},
		BinaryData: map[string][]byte{recordKey: packed.Bytes()},
	}, nil
}

// Decode opens the record in a ConfigMap.
func Decode(stored *corev1.ConfigMap) (Record, error) {
	format, err := strconv.Atoi(stored.Data[formatKey])
	if err != nil || format < 1 {
		return Record{}, fmt.Errorf("ConfigMap/%s is not a release record; choose another release name", stored.Name)
	}
	if format > Format {
		return Record{}, fmt.Errorf("the release record ConfigMap/%s has format %d, and this rollwatch reads up to format %d; "+
			"upgrade rollwatch", stored.Name, format, Format)
	}
	record, err := unpack(stored.BinaryData[recordKey])
	if err != nil {
		return Record{}, fmt.Errorf("the release record ConfigMap/%s is damaged (%w); "+
			"delete it and the next deploy starts a new one, pruning nothing", stored.Name, err)
	}
	return record, nil
}

func unpack(packed []byte) (Record, error) {
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return Record{}, err
	}
	data, err := io.ReadAll(io.LimitReader(zip, maxUnpacked))
	if err != nil {
		return Record{}, err
	}
	var doc document
	if err := json.Unmarshal(data, &doc); err != nil {
		return Record{}, err
	}
	record := Record{Installed: doc.Installed, DeleteHooks: doc.DeleteHooks, Entries: make(map[manifest.ID]Entry, len(doc.Objects))}
	for _, entry := range doc.Objects {
		if !entry.addressable() {
			return Record{}, errors.New("an entry does not name an object")
		}
		record.Entries[entry.ID] = entry
	}
	return record, nil
}

// addressable keeps a damaged entry from pointing at a collection or another path.
func (e Entry) addressable() bool {
	for _, segment := range []string{e.Group, e.Version, e.Namespace, e.Name} {
		if len(content.IsPathSegmentName(segment)) > 0 {
			return false
		}
	}
	return e.Kind != "" && e.Name != "" && e.Version != ""
}
