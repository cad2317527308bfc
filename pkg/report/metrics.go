package report

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/DataDog/datadog-go/v5/statsd"

	"github.com/rollwatch/rollwatch/pkg/report/internal/plain"
)

// metrics translates a run into krane's StatsD metrics. They are all sent at
// the end, when the tags are known and no deploy step can be held up.
type metrics struct {
	run     *record
	to      *statsdTarget
	labels  map[string]string
	phases  []PhaseEnded
	retries int64
}

// newMetrics returns nil when metrics are off.
func newMetrics(run *record, out *console, getenv func(string) string) *metrics {
	to := newStatsdTarget(out, getenv)
	if to == nil {
		return nil
	}
	return &metrics{run: run, to: to}
}

func (m *metrics) read(event Event) {
	switch e := event.(type) {
	case NamespaceRead:
		m.labels = e.Labels
	case PhaseEnded:
		m.phases = append(m.phases, e)
	case Retried:
		m.retries++
	case Finished:
		m.to.send(m.write)
	}
}

var phaseMetrics = map[Phase][]string{
	PhaseConnect:  {"validate_configuration"},
	PhaseLoad:     {"discover_resources"},
	PhaseRead:     {"initial_status", "sync"},
	PhaseCheck:    {"validate_resources"},
	PhasePriority: {"priority_resources"},
	PhaseApply:    {"apply_all"},
}

// batch writes metrics that share tags. The client fails only once closed.
type batch struct {
	client *statsd.Client
	tags   []string
}

func (b batch) duration(name string, d time.Duration, tags ...string) {
	_ = b.client.Distribution(name+".duration", math.Round(d.Seconds()*10)/10, slices.Concat(b.tags, tags), 1)
}

func (m *metrics) write(client *statsd.Client) {
	run := m.run
	b := batch{client: client, tags: m.tags()}
	switch {
	case run.deploying():
		m.writePhases(b)
		m.writeDeploy(b)
	case run.start.Command == "restart":
		b.duration("restart", run.end.Duration, m.status("failure"))
	case run.start.Command == "run":
		b.duration("task_runner", run.end.Duration, m.status("failure"))
	default: // krane has no such command
		return
	}
	statuses := map[Verdict]string{Succeeded: "success", Failed: "failure", TimedOut: "timeout"}
	for _, res := range run.resources {
		if status := statuses[res.verdict.Verdict]; status != "" {
			b.duration("resource", res.verdict.Duration, tag("type", res.id.Kind), tag("status", status))
		}
	}
	if m.retries > 0 {
		_ = client.Count("kubectl.error", m.retries, b.tags, 1)
	}
}

func (m *metrics) writePhases(b batch) {
	var normal PhaseEnded // krane times the main apply and its wait together
	for _, phase := range m.phases {
		for _, name := range phaseMetrics[phase.Phase] {
			b.duration(name, phase.Duration, errorTag(phase)...)
			if phase.Phase == PhaseLoad || phase.Phase == PhasePriority {
				_ = b.client.Gauge(name+".count", float64(phase.Count), b.tags, 1)
			}
		}
		if phase.Phase == PhaseApply || phase.Phase == PhaseWait {
			normal = PhaseEnded{Phase: phase.Phase, Duration: normal.Duration + phase.Duration, Failed: normal.Failed || phase.Failed}
		}
	}
	if normal.Phase != "" {
		b.duration("normal_resources", normal.Duration, errorTag(normal)...)
	}
}

func (m *metrics) writeDeploy(b batch) {
	status := m.status("failed")
	b.duration("all_resources", m.run.end.Duration, status)
	ended, alert := "failed", statsd.Error
	switch m.run.end.Outcome {
	case Success:
		ended, alert = "succeeded", statsd.Success
	case Timeout, Unknown:
		ended = "timed out"
	case Failure, Interrupted:
	}
	_ = b.client.Event(&statsd.Event{
		Title:     joined(" ", "Deployment", wrapped("of ", plain.Tag(m.run.start.Namespace), ""), ended),
		Text:      closing{run: m.run}.totals() + " in " + elapsed(m.run.end.Duration),
		AlertType: alert,
		Tags:      slices.Concat(b.tags, []string{status}),
	})
}

// status takes the word for a failure, as krane has two.
func (m *metrics) status(failure string) string {
	switch m.run.end.Outcome {
	case Success:
		return tag("status", "success")
	case Timeout, Unknown:
		return tag("status", "timeout")
	default:
		return tag("status", failure)
	}
}

func (m *metrics) tags() []string {
	var tags []string
	if m.run.start.Namespace != "" {
		tags = append(tags, tag("namespace", m.run.start.Namespace))
	}
	tags = append(tags, tag("context", m.run.start.Context))
	if m.run.deploying() {
		for _, key := range slices.Sorted(maps.Keys(m.labels)) {
			tags = append(tags, tag(key, m.labels[key]))
		}
	}
	return tags
}

func errorTag(phase PhaseEnded) []string {
	if phase.Failed {
		return []string{tag("error", "true")}
	}
	return nil
}

func tag(key, value string) string { return plain.Tag(key) + ":" + plain.Tag(value) }
