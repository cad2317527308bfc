package release

import (
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/rollwatch/rollwatch/pkg/kube"
)

// LockAnnotation holds the Lock on the record's ConfigMap. Sharing one object
// makes taking the lock and recording intent a single compare-and-swap, and
// keeps a run that has lost the lock from writing the record.
const LockAnnotation = "rollwatch.io/lock"

// Lock says who is writing to a release.
type Lock struct {
	Holder  string  `json:"holder"` // for people
	Token   string  `json:"token"`  // unique to a run
	Seconds float64 `json:"seconds"`
	Renewal int     `json:"renewal"`
}

// Lease is how long the lock lasts without a renewal.
func (l Lock) Lease() time.Duration { return time.Duration(l.Seconds * float64(time.Second)) }

// RenewEvery is the pause between a holder's renewals.
func (l Lock) RenewEvery() time.Duration { return l.Lease() / 4 }

// Remaining returns how long to watch a record's lock for a renewal before it
// counts as expired. The lock's age shortens that, but the age comes from two
// clocks that may disagree, so a live holder always gets time for one renewal.
func (l Lock) Remaining(record *kube.Object, serverTime time.Time) time.Duration {
	var renewed time.Time
	for _, entry := range record.ManagedFields {
		if entry.Manager == kube.Manager && entry.Time != nil && entry.Time.After(renewed) {
			renewed = entry.Time.Time
		}
	}
	if renewed.IsZero() {
		return l.Lease()
	}
	const rounding = time.Second
	age := max(serverTime.Sub(renewed)-rounding, 0)
	return max(l.Lease()-age, l.Lease()/3)
}

// LockOf returns the lock on a record's ConfigMap, or nil.
func LockOf(object *kube.Object) *Lock {
	var lock Lock
	if object == nil || json.Unmarshal([]byte(object.Annotations[LockAnnotation]), &lock) != nil {
		return nil
	}
	return &lock
}

// Stored is a record as it was read.
type Stored struct {
	Record
	// Object is nil if the release has no record.
	Object *kube.Object
}

// Open reads a record's ConfigMap, which may be nil.
func Open(object *kube.Object) (Stored, error) {
	if object == nil {
		return Stored{}, nil
	}
	var configMap corev1.ConfigMap
	if err := object.Decode(&configMap); err != nil {
		return Stored{}, err
	}
	record, err := Decode(&configMap)
	return Stored{Record: record, Object: object}, err
}

// Version returns the record's resourceVersion, or nothing if there is no record.
func (s Stored) Version() string {
	if s.Object == nil {
		return ""
	}
	return s.Object.ResourceVersion
}
