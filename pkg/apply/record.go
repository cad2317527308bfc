package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/release"
)

// encoded is a record with the form in which it is stored.
type encoded struct {
	release.Record
	contents release.Contents
}

// Expect encodes ahead of time the record that the run is likely to end with.
// That only saves time, so it does not wait for a renewal, and leaves errors to Close.
func (l *Ledger) Expect(final release.Record) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	default:
		return
	}
	if !l.release.Named() || l.says(final) {
		return
	}
	if contents, err := final.Encode(); err == nil {
		l.expected = &encoded{final, contents}
	}
}

func (l *Ledger) says(record release.Record) bool {
	return l.recorded != nil && l.recorded.Equal(record)
}

// contentsFor returns what has to be sent to store a record, which is often nothing.
func (l *Ledger) contentsFor(record *release.Record) (release.Contents, error) {
	switch {
	case record == nil || l.says(*record):
		return release.Contents{}, nil
	case l.expected != nil && l.expected.Equal(*record):
		return l.expected.contents, nil
	}
	return record.Encode()
}

// save writes the lock, and the record unless that is nil, if nobody else has. A conflict with
// a write of our own, whose answer was lost, is no reason to stop. It notes when it last sent.
func (l *Ledger) save(ctx context.Context, record *release.Record, lock *release.Lock, sent *time.Time) error {
	retried := false
	options := kube.WriteOptions{Urgent: true, MetadataOnly: true, Before: func(_ context.Context, retry bool) error {
		*sent, retried = time.Now(), retried || retry
		return nil
	}}
	for {
		contents, err := l.contentsFor(record)
		if err != nil {
			return err
		}
		l.sent = l.sent || lock != nil
		saved, err := l.send(ctx, contents, lock, options)
		if err == nil {
			l.current, l.recorded = saved, cmp.Or(record, l.recorded)
			return nil
		}
		l.recorded = nil // the write may have been committed, or someone else's
		if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) && (!apierrors.IsNotFound(err) || l.current == nil) {
			if _, refused := kube.Status(err); refused && !l.held && !errors.Is(err, kube.ErrOutOfSight) {
				l.sent = false
			}
			return fmt.Errorf("cannot write the record of %s: %w", l.release, err)
		}
		found, err := l.client.GetUrgently(ctx, l.release.Ref())
		if err != nil {
			return err
		}
		switch holder := release.LockOf(found); {
		case holder != nil && holder.Token == l.lock.Token:
			l.current = found
		case found == nil && l.current == nil: // the conflict was over a quota's counter
		case lock == nil && retried:
			return nil
		default:
			if l.failure = ErrOvertaken; l.held {
				l.failure = ErrLockLost
			}
			l.safeUntil.Store(nil)
			return l.failure
		}
	}
}

// recordBody serves as a whole ConfigMap and as a merge patch.
type recordBody struct {
	metav1.TypeMeta
	Metadata struct {
		Name            string             `json:"name"`
		ResourceVersion string             `json:"resourceVersion,omitempty"`
		Labels          map[string]string  `json:"labels"`
		Annotations     map[string]*string `json:"annotations,omitempty"` // null removes one
	} `json:"metadata"`
	release.Contents
}

func (l *Ledger) send(ctx context.Context, contents release.Contents, lock *release.Lock, options kube.WriteOptions) (*kube.Object, error) {
	body := recordBody{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kube.ConfigMaps.Kind}, Contents: contents}
	body.Metadata.Name, body.Metadata.Labels = l.release.Ref().Name, map[string]string{release.RecordLabel: l.release.Name}
	if lock != nil {
		text, err := json.Marshal(lock)
		if err != nil {
			return nil, err
		}
		body.Metadata.Annotations = map[string]*string{release.LockAnnotation: new(string(text))}
	} else if l.current != nil {
		body.Metadata.Annotations = map[string]*string{release.LockAnnotation: nil}
	}
	if l.current == nil {
		return l.client.Create(ctx, l.release.Ref(), body, options)
	}
	body.Metadata.ResourceVersion = l.current.ResourceVersion
	return l.client.StrategicMerge(ctx, l.release.Ref(), body, options)
}
