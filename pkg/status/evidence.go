package status

import (
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/pkg/report"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

const (
	// evidenceLimit bounds what a kubelet that does not answer can add to a verdict.
	evidenceLimit   = 2 * time.Second
	defaultLogLines = 25
	maxTailBytes    = 1 << 20
	maxEvents       = 6
	// logRemoved is how a kubelet that has already sent its 200 says that a run's log is gone.
	logRemoved = "unable to retrieve container logs"
)

var errLogRemoved = errors.New("the log has been removed")

// logs is what an entry keeps of its containers' output.
type logs struct {
	streams   map[streamID]*stream
	owedSince time.Time

	crash     crash       // the latest whose log was asked for
	fetching  bool        // and that request is under way
	lastCrash *report.Log // kept because a failed Job deletes the pods that it restarted in place
}

type crash struct {
	streamID
	number int
}

// noteCrash keeps the log of each new crash, and shows the first.
func (t *Tracker) noteCrash(e *entry, culprit *resources.Culprit) {
	if t.options.NoLogs || culprit == nil || culprit.Crashes == 0 || e.logs.fetching {
		return
	}
	latest := crash{streamID{culprit.Pod.UID, culprit.Container}, culprit.Crashes}
	if latest == e.logs.crash {
		return
	}
	e.logs.crash, e.logs.fetching = latest, true
	go func() {
		ctx, cancel := context.WithTimeout(t.ctx, evidenceLimit)
		defer cancel()
		log := t.tail(ctx, culprit)
		t.locked(func() {
			e.logs.fetching = false
			t.mark(e)
			if log == nil {
				return
			}
			if e.logs.lastCrash == nil && e.phase == watching && !e.StreamLogs {
				t.emit(report.Logged{ID: e.id, Log: *log})
			}
			e.logs.lastCrash = log
		})
	}()
}

func (t *Tracker) gatherLog(ctx context.Context, e *entry, culprit *resources.Culprit) {
	if t.options.NoLogs {
		return
	}
	var log *report.Log
	if culprit != nil && culprit.Container != "" {
		log = t.tail(ctx, culprit)
	}
	t.locked(func() {
		if log == nil && (culprit == nil || culprit.Container != "") {
			log = e.logs.lastCrash
		}
		if log != nil {
			e.result.Logs = []report.Log{*log}
		}
	})
}

// tail returns the end of a culprit's log, or nil if there is none to be had.
func (t *Tracker) tail(ctx context.Context, culprit *resources.Culprit) *report.Log {
	lines, err := t.readTail(ctx, culprit, culprit.Previous)
	// The container may have moved on since its status. If it has restarted, what
	// was just read is the new run, and the crashed one is now the previous.
	if restarts(culprit) && (err != nil || !culprit.Previous) && ctx.Err() == nil && !apierrors.IsForbidden(err) {
		if other, otherErr := t.readTail(ctx, culprit, !culprit.Previous); err != nil || otherErr == nil && len(other) > 0 {
			lines, err = other, otherErr
		}
	}
	if err != nil {
		t.locked(func() { t.skipLogs(err) })
	}
	if len(lines) == 0 || !t.maskSecretsOf(ctx, culprit.Pod) {
		return nil
	}
	return &report.Log{Pod: culprit.Pod.Name, Container: culprit.Container, Previous: restarts(culprit), Lines: lines}
}

// skipLogs announces a failure to read a log, unless there was just none to read.
func (t *Tracker) skipLogs(err error) {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		t.skip("container logs", errKubeletSilent)
	case !apierrors.IsNotFound(err) && !apierrors.IsBadRequest(err) && !errors.Is(err, errLogRemoved):
		t.skip("container logs", err)
	}
}

func restarts(culprit *resources.Culprit) bool {
	return culprit.Crashes > 0 && culprit.Pod.Spec.RestartPolicy != corev1.RestartPolicyNever
}

func (t *Tracker) readTail(ctx context.Context, culprit *resources.Culprit, previous bool) ([]string, error) {
	body, err := t.client.Logs(ctx, culprit.Pod.Namespace, culprit.Pod.Name, corev1.PodLogOptions{
		Container: culprit.Container, Previous: previous, TailLines: new(int64(cmp.Or(max(t.options.LogLines, 0), defaultLogLines))),
	})
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	data, err := io.ReadAll(io.LimitReader(body, maxTailBytes))
	text := strings.TrimRight(string(data), "\n")
	switch {
	case strings.HasPrefix(text, logRemoved):
		return nil, errLogRemoved
	case text == "":
		return nil, err
	case (err != nil || len(data) == maxTailBytes) && data[len(data)-1] != '\n':
		text += "…" // by which the report knows to mask the start of a value
	}
	return strings.Split(text, "\n"), err
}

func (t *Tracker) gatherEvents(ctx context.Context, e *entry, v resources.Verdict) {
	if t.options.NoEvents || e.id.Namespace == "" {
		return
	}
	var warnings *events
	t.locked(func() { warnings = t.warningsIn(e.id.Namespace) })
	if warnings.await(ctx, time.Time{}) != nil {
		return // the feed announces a refusal, and a slow list is not worth a later verdict
	}
	if v.Culprit != nil {
		warnings.reveal(ctx, v.Culprit.Pod)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var found []resources.Event
	for _, uid := range append([]types.UID{e.uid}, v.Related...) {
		for _, event := range warnings.about[uid] {
			if event.Seen.After(e.trackedAt.Add(-watchLag)) {
				found = append(found, event)
			}
		}
	}
	if v.Culprit != nil {
		found = append(found, warnings.about[v.Culprit.Pod.UID]...)
	}
	e.result.Events = summarise(found)
}

// refusedPod is the part that differs between a controller's attempts to create the same pod.
var refusedPod = regexp.MustCompile(`^\(combined from similar events\): |pods "[^"]+" is forbidden: `)

// summarise returns the latest events that say different things.
func summarise(events []resources.Event) []string {
	slices.SortStableFunc(events, func(a, b resources.Event) int { return a.Seen.Compare(b.Seen) })
	var lines []string
	for _, event := range events {
		line := event.Reason + ": " + strings.Join(strings.Fields(refusedPod.ReplaceAllString(event.Message, "")), " ")
		// These two only repeat the event that gives the cause.
		if event.Message != "Error: ErrImagePull" && event.Message != "Error: ImagePullBackOff" && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines[max(len(lines)-maxEvents, 0):]
}

// more returns the kubectl command that shows the most about a failure.
func (t *Tracker) more(e *entry, culprit *resources.Culprit) []string {
	if e.fate != resources.Exists {
		return nil
	}
	words := []string{"kubectl"}
	if t.options.KubeContext != "" {
		words = append(words, "--context", t.options.KubeContext)
	}
	if e.id.Namespace != "" {
		words = append(words, "-n", e.id.Namespace)
	}
	switch {
	case culprit == nil && builtin.HasGroup(e.id.Group):
		return append(words, "describe", strings.ToLower(e.id.Kind), e.id.Name)
	case culprit == nil:
		return append(words, "describe", e.Resource.CRDName(), e.id.Name)
	case culprit.Container == "":
		return append(words, "describe", "pod", culprit.Pod.Name)
	case restarts(culprit):
		return append(words, "logs", culprit.Pod.Name, "-c", culprit.Container, "--previous")
	}
	return append(words, "logs", culprit.Pod.Name, "-c", culprit.Container)
}
