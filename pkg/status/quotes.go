package status

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/pkg/resources"
)

// quotes holds back what probes and lifecycle hooks printed. Like a log, it may
// quote a Secret, and so waits until the report knows those of its pod.
type quotes struct {
	withheld      map[types.UID]map[types.UID]string // whole messages, by pod and event
	asked, masked set[types.UID]                     // pods
}

var (
	quotingReasons = []string{"Unhealthy", "ProbeWarning", "FailedPostStartHook", "FailedPreStopHook"}
	// Most healthy pods fail a few such probes as they start, which is no reason to read their Secrets.
	kubeletsOwnWords = regexp.MustCompile(`^\w+ probe failed: ?(Get "[^"]*": [^\n"]*|dial tcp [^\n]*|HTTP probe failed with statuscode: \d+)?$`)
)

// censor returns as much of an event's message as may be shown now.
func (q *quotes) censor(event *corev1.Event) string {
	pod := event.InvolvedObject.UID
	if !slices.Contains(quotingReasons, event.Reason) || q.masked.has(pod) {
		return event.Message
	}
	if delete(q.withheld[pod], event.UID); kubeletsOwnWords.MatchString(event.Message) {
		return event.Message
	}
	if q.withheld[pod] == nil {
		q.withheld[pod] = map[types.UID]string{}
	}
	q.withheld[pod][event.UID] = event.Message
	heading, _, _ := strings.Cut(event.Message, ":")
	return heading
}

// revealQuotes starts to reveal what is withheld about any of these pods.
func (t *Tracker) revealQuotes(pods []resources.Pod) {
	for _, pod := range pods {
		if e := t.feeds.warnings[pod.Namespace]; e != nil && len(e.withheld[pod.UID]) > 0 && e.asked.put(pod.UID, true) {
			go e.reveal(t.ctx, pod.Pod)
		}
	}
}

// reveal puts back the whole messages about a pod, once its Secrets have been read.
func (e *events) reveal(ctx context.Context, pod *corev1.Pod) {
	var due bool
	if e.t.locked(func() { due = len(e.withheld[pod.UID]) > 0 }); !due || !e.t.maskSecretsOf(ctx, pod) {
		return
	}
	e.t.locked(func() {
		for i, event := range e.about[pod.UID] {
			e.about[pod.UID][i].Message = cmp.Or(e.withheld[pod.UID][event.UID], event.Message)
		}
		delete(e.withheld, pod.UID)
		e.masked.add(pod.UID)
		e.t.touch(pod.UID)
	})
}
