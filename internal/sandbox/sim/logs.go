package sim

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// LogVariable is the environment variable whose value a container prints when it starts, and its exec probe when it fails.
const LogVariable = "SIM_LOG"

// run is one life of a container. It logs when it starts and when it ends.
type run struct {
	id      string
	started time.Time
	printed string // the value of LogVariable
	opening []string

	done    chan struct{} // closed after ended and closing are set
	ended   time.Time
	closing []string
}

func newRun(id string) *run { return &run{id: id, started: time.Now(), done: make(chan struct{})} }

func openingLines(container string, number, filler int, text string) []string {
	lines := []string{fmt.Sprintf("starting %s, run %d", container, number)}
	for i := range filler {
		lines = append(lines, fmt.Sprintf("line %d", i+1))
	}
	if text != "" {
		lines = append(lines, strings.Split(strings.TrimSuffix(text, "\n"), "\n")...)
	}
	return lines
}

func (r *run) end(code int) {
	r.ended = time.Now()
	if len(r.opening) > 0 {
		r.closing = []string{fmt.Sprintf("leaving with status %d", code)}
	}
	close(r.done)
}

func (r *run) hasEnded() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// errLogRemoved stands for a run older than the last dead one, which is all that a kubelet keeps.
var errLogRemoved = errors.New("unable to retrieve container logs")

func (s *Simulator) serveLogs(w http.ResponseWriter, r *http.Request) {
	p := s.findPod(r.PathValue("namespace"), r.PathValue("pod"))
	if p == nil {
		http.Error(w, fmt.Sprintf("pod %q does not exist", r.PathValue("pod")), http.StatusNotFound)
		return
	}
	if !s.kubeletRuns(p.node) {
		panic(http.ErrAbortHandler)
	}
	query := r.URL.Query()
	run, err := p.findRun(r.PathValue("pod"), r.PathValue("container"), query.Get("previous") == "true")
	if errors.Is(err, errLogRemoved) {
		// A kubelet has sent its 200 by the time it finds out.
		_, _ = io.WriteString(w, err.Error())
		return
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}

	out := newLogWriter(w, query)
	lines, ended := out.format(run.started, run.opening), run.hasEnded()
	if ended {
		lines = append(lines, out.format(run.ended, run.closing)...)
	}
	out.write(lines[max(0, len(lines)-number(query, "tailLines")):])
	if ended || query.Get("follow") != "true" || out.bytesLeft == 0 {
		return
	}
	_ = http.NewResponseController(w).Flush()
	select {
	case <-run.done:
		out.write(out.format(run.ended, run.closing))
	case <-p.ctx.Done():
	case <-r.Context().Done():
	}
}

func (s *Simulator) findPod(namespace, name string) *pod {
	object, err := s.podCache.Pods(namespace).Get(name)
	if err != nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pods[object.UID]
}

func (p *pod) findRun(podName, containerName string, previous bool) (*run, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.containers {
		if c.spec.Name != containerName {
			continue
		}
		subject := fmt.Sprintf("container %q in pod %q", containerName, podName)
		last := c.status.LastTerminationState.Terminated
		switch {
		case previous && last == nil:
			return nil, fmt.Errorf("previous terminated %s not found", subject)
		case previous && c.status.State.Terminated != nil:
			return nil, fmt.Errorf("%w for %s", errLogRemoved, last.ContainerID)
		case previous && c.status.State.Running != nil:
			return c.runs[len(c.runs)-2], nil
		case len(c.runs) > 0:
			return c.currentRun(), nil
		default:
			return nil, fmt.Errorf("%s is waiting to start: %s", subject, explainWait(c.status.State.Waiting.Reason))
		}
	}
	return nil, fmt.Errorf("container %q not found in pod %q", containerName, podName)
}

func explainWait(reason string) string {
	switch reason {
	case "ErrImagePull":
		return "image can't be pulled"
	case "ImagePullBackOff":
		return "trying and failing to pull image"
	default:
		return reason
	}
}

// logWriter applies the options of a log request, which the API server has already validated.
type logWriter struct {
	out        io.Writer
	since      time.Time
	timestamps bool
	bytesLeft  int
}

func newLogWriter(out io.Writer, query url.Values) *logWriter {
	w := &logWriter{out: out, timestamps: query.Get("timestamps") == "true", bytesLeft: number(query, "limitBytes")}
	w.since, _ = time.Parse(time.RFC3339, query.Get("sinceTime"))
	if query.Has("sinceSeconds") {
		w.since = time.Now().Add(-time.Duration(number(query, "sinceSeconds")) * time.Second)
	}
	return w
}

func (w *logWriter) format(at time.Time, texts []string) []string {
	if at.Before(w.since) {
		return nil
	}
	lines := make([]string, len(texts))
	for i, text := range texts {
		if w.timestamps {
			// Lines of a real log never share a timestamp, and a reader that resumes may rely on that.
			text = at.Add(time.Duration(i)).UTC().Format("2006-01-02T15:04:05.000000000Z ") + text
		}
		lines[i] = text + "\n"
	}
	return lines
}

func (w *logWriter) write(lines []string) {
	text := strings.Join(lines, "")
	text = text[:min(len(text), w.bytesLeft)]
	w.bytesLeft -= len(text)
	_, _ = io.WriteString(w.out, text)
}

// number reads a limit from the query; an absent one is unlimited.
func number(query url.Values, key string) int {
	if n, err := strconv.Atoi(query.Get(key)); err == nil {
		return n
	}
	return math.MaxInt
}
