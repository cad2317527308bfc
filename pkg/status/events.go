package status

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

// events holds a namespace's events by the object that they are about. All are
// kept, since an event may arrive before the pod that it concerns.
type events struct {
	*feed
	about map[types.UID][]resources.Event
	quotes
}

func (t *Tracker) warningsIn(namespace string) *events {
	return t.watchEvents(t.feeds.warnings, namespace, "type=Warning")
}

func (t *Tracker) claimEventsIn(namespace string) *events {
	return t.watchEvents(t.feeds.claimEvents, namespace, "involvedObject.kind="+kube.Claims.Kind)
}

func (t *Tracker) watchEvents(feeds map[string]*events, namespace, fields string) *events {
	if feeds[namespace] != nil {
		return feeds[namespace]
	}
	e := &events{about: map[types.UID][]resources.Event{}, quotes: quotes{withheld: map[types.UID]map[types.UID]string{}}}
	e.feed = newFeed(t, kube.EventCodec, kube.Events.In(namespace), kube.Selector{Fields: fields}, kube.Handler[*corev1.Event]{
		Changed: func(event *corev1.Event) { e.put(event, time.Now(), false) },
		Deleted: func(*corev1.Event) {},
		Listed: func(events []*corev1.Event) {
			now := t.now()
			for _, event := range events {
				e.put(event, now.Local(lastOccurrence(event)), true)
			}
		},
	})
	e.optional = "events"
	e.ensure()
	feeds[namespace] = e
	return e
}

func (e *events) put(event *corev1.Event, seen time.Time, listed bool) {
	object := event.InvolvedObject
	others := slices.DeleteFunc(e.about[object.UID], func(other resources.Event) bool { return other.UID == event.UID })
	e.about[object.UID] = append(others, resources.Event{
		UID: event.UID, Reason: event.Reason, Message: e.censor(event), FieldPath: object.FieldPath, Seen: seen, Listed: listed,
	})
	e.t.touch(object.UID)
}

func (e *events) byObject() map[types.UID][]resources.Event {
	if e == nil {
		return nil
	}
	return e.about
}

func lastOccurrence(event *corev1.Event) time.Time {
	last := resources.Latest(event.CreationTimestamp.Time, event.LastTimestamp.Time, event.EventTime.Time)
	if event.Series != nil {
		return resources.Latest(last, event.Series.LastObservedTime.Time)
	}
	return last
}
