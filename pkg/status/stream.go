package status

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/report"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

const (
	// lastWords is how long a container that outlives its verdict is still followed.
	lastWords     = 100 * time.Millisecond
	drainAttempts = 4
)

var errKubeletSilent = errors.New("the kubelet did not answer in time")

type streamID struct {
	pod       types.UID
	container string
}

// stream emits the whole log of one container, through restarts and lost connections.
type stream struct {
	t      *Tracker
	entry  *entry
	pod    *corev1.Pod
	status corev1.ContainerStatus // the latest, under the tracker's lock

	changed  chan struct{} // the container has started or ended
	heard    chan struct{} // the kubelet has sent something
	draining chan struct{} // closed at the verdict
	done     chan struct{}
	cancel   context.CancelCauseFunc

	cursor   cursor
	mayShow  func() bool // waits for the pod's Secrets, the first time
	withheld bool        // they could not be read, which has been announced
}

// streamLogs follows every container that has started.
func (t *Tracker) streamLogs(e *entry, pods []resources.Pod) {
	if !e.StreamLogs {
		return
	}
	for _, pod := range pods {
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			id := streamID{pod.UID, status.Name}
			if s := e.logs.streams[id]; s != nil {
				if runOf(status) != runOf(s.status) {
					signal(s.changed)
				}
				s.status = status
			} else if status.State.Waiting == nil || status.LastTerminationState.Terminated != nil {
				if e.logs.streams == nil {
					e.logs.streams = map[streamID]*stream{}
				}
				e.logs.streams[id] = t.newStream(e, pod.Pod, status)
			}
		}
	}
}

// run identifies a stretch of a container's life in which its log only grows.
type run struct {
	restarts int32
	running  bool
}

func runOf(status corev1.ContainerStatus) run {
	return run{status.RestartCount, status.State.Running != nil}
}

func (t *Tracker) newStream(e *entry, pod *corev1.Pod, status corev1.ContainerStatus) *stream {
	ctx, cancel := context.WithCancelCause(t.ctx)
	s := &stream{
		t: t, entry: e, pod: pod, status: status, cancel: cancel,
		changed: make(chan struct{}, 1), heard: make(chan struct{}, 1), draining: make(chan struct{}), done: make(chan struct{}),
	}
	s.mayShow = sync.OnceValue(func() bool { return t.maskSecretsOf(ctx, pod) })
	go func() {
		defer close(s.done)
		if err := s.follow(ctx); err != nil && !s.withheld && !errors.Is(context.Cause(ctx), context.Canceled) {
			t.locked(func() { t.skipLogs(err) })
		}
	}()
	return s
}

func (s *stream) stop() { s.cancel(nil) }

// drain returns when the rest of the log has been emitted, or the kubelet has gone quiet.
func (s *stream) drain() {
	close(s.draining)
	for {
		select {
		case <-s.done:
			return
		case <-s.heard:
		case <-time.After(evidenceLimit):
			s.cancel(errKubeletSilent)
		}
	}
}

func (s *stream) current() (now run) {
	s.t.locked(func() { now = runOf(s.status) })
	return now
}

func (s *stream) follow(ctx context.Context) error {
	var restarts int32
	finished := run{restarts: -1} // the last that was read to its end
	for failures, lastTries := 0, 0; ; {
		last, now := isClosed(s.draining), s.current()
		if now.restarts > restarts {
			restarts = now.restarts
			_ = s.read(ctx, corev1.PodLogOptions{Previous: true}) // a kubelet soon removes it, and then there is no more to do
		}
		var err error
		if now != finished {
			err = s.read(ctx, corev1.PodLogOptions{Follow: now.running && !last})
		}
		if last {
			lastTries++
		}
		var again <-chan time.Time
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case apierrors.IsForbidden(err), apierrors.IsNotFound(err), last && (err == nil || lastTries == drainAttempts):
			return err
		case err == nil && !now.running:
			finished, failures = now, 0
		default: // cut off, or ended before its status says so
			failures++
			again = time.After(kube.Backoff(failures))
		}
		draining := s.draining
		if last {
			draining, again = nil, time.After(kube.Backoff(lastTries))
		}
		select {
		case <-again:
		case <-s.changed:
		case <-draining:
		case <-ctx.Done():
		}
	}
}

// read emits what one request brings beyond the cursor.
func (s *stream) read(ctx context.Context, options corev1.PodLogOptions) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if options.Follow {
		go s.cutAtVerdict(ctx, cancel)
	}
	s.t.locked(func() { options.Container = s.status.Name })
	options.Timestamps = true
	if !s.cursor.at.IsZero() {
		options.SinceTime = &metav1.Time{Time: s.cursor.at}
	}
	body, err := s.t.client.Logs(ctx, s.pod.Namespace, s.pod.Name, options)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()

	s.cursor.rewind()
	reader := bufio.NewReaderSize(body, 32<<10)
	var lines []string
	for {
		line, err := reader.ReadString('\n')
		signal(s.heard)
		// A line that the connection cut short comes again whole.
		if err == nil || errors.Is(err, io.EOF) && line != "" {
			if text, fresh := s.cursor.advance(line); fresh {
				lines = append(lines, text)
			}
		}
		if buffered, _ := reader.Peek(reader.Buffered()); len(lines) > 0 && (err != nil || !slices.Contains(buffered, '\n')) {
			s.emit(options.Container, lines)
			lines = nil
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// cutAtVerdict ends a follow that would not end by itself: that of a sidecar,
// or on a dead connection. A plain read then fetches what is left.
func (s *stream) cutAtVerdict(ctx context.Context, cut context.CancelFunc) {
	select {
	case <-ctx.Done():
		return
	case <-s.draining:
	}
	patience := evidenceLimit / 2
	if s.current().running {
		patience = lastWords
	}
	_ = kube.Pause(ctx, patience) // either way the request is over
	cut()
}

func (s *stream) emit(container string, lines []string) {
	if s.withheld = !s.mayShow(); s.withheld {
		s.stop()
		return
	}
	s.t.locked(func() {
		if s.entry.phase != settled {
			s.t.emit(report.Logged{ID: s.entry.id, Log: report.Log{Pod: s.pod.Name, Container: container, Lines: lines}})
		}
	})
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
