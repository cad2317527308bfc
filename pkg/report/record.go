package report

import (
	"time"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

// record is what the events so far add up to. Every output reads it; only read writes it.
type record struct {
	version   string
	began     time.Time
	start     Started
	resources []*resource // in order of first mention
	byID      map[manifest.ID]*resource
	waiting   int // how many resources are being waited for
	warnings  []Notice
	rollback  RolledBack // zero if there was none
	plan      *Planned
	end       Finished
	finished  bool
}

// resource is the story of one object in a run.
type resource struct {
	id         manifest.ID
	source     manifest.Source
	action     Action
	reason     string
	afterwards Action // what undid the action: a rollback, or a hook's clean-up
	progress   Progress
	since      time.Time // when the latest wait began; zero if there was none
	waiting    bool
	verdict    Settled
	rollback   Settled
}

func newRecord(version string) *record {
	return &record{version: version, began: time.Now(), byID: map[manifest.ID]*resource{}}
}

func (r *record) read(event Event) {
	switch e := event.(type) {
	case Started:
		r.start = e
	case Acted:
		res := r.resource(e.ID, e.Source)
		res.act(e)
		r.setWaiting(res, false) // it was waiting to be written, and may get no verdict
	case Progress:
		res := r.resource(e.ID, manifest.Source{})
		res.progress = e
		r.setWaiting(res, true)
	case Notice:
		if e.Level == Warning {
			r.warnings = append(r.warnings, e)
		}
	case Settled:
		r.settle(e)
	case RolledBack:
		r.rollback = e
	case Planned:
		r.plan = &e
	case Finished:
		r.end, r.finished = e, true
		for _, res := range r.unfinished() {
			r.settle(Settled{ID: res.id, Verdict: Unfinished, Duration: time.Since(res.since), Rollback: res.afterwards == Restored})
		}
	}
}

func (r *record) resource(id manifest.ID, source manifest.Source) *resource {
	res := r.byID[id]
	if res == nil {
		res = &resource{id: id}
		r.byID[id] = res
		r.resources = append(r.resources, res)
	}
	if res.source.File == "" {
		res.source = source
	}
	return res
}

func (res *resource) act(e Acted) {
	if e.Action == Restored || written(res.action) && (e.Action == Deleted || e.Action == Deleting || e.Action == Kept) {
		res.afterwards = e.Action
		return
	}
	res.action, res.reason = e.Action, e.Reason
}

// written says whether an action leaves a new or changed object in the cluster.
func written(action Action) bool {
	return action == Created || action == Updated || action == Recreated || action == Restarted
}

func (r *record) settle(e Settled) {
	res := r.resource(e.ID, e.Source)
	r.setWaiting(res, false)
	e.Source = res.source
	if e.Verdict == Unfinished && e.Message == "" {
		e.Message = res.progress.Waiting
	}
	if e.Rollback {
		res.rollback = e
	} else {
		res.verdict = e
	}
}

func (r *record) setWaiting(res *resource, waiting bool) {
	switch {
	case waiting && !res.waiting:
		r.waiting++
		res.since = time.Now()
	case !waiting && res.waiting:
		r.waiting--
	}
	res.waiting = waiting
}

func (r *record) unfinished() []*resource {
	return r.where(func(res *resource) bool { return res.waiting })
}

func (r *record) where(matches func(*resource) bool) []*resource {
	var found []*resource
	for _, res := range r.resources {
		if matches(res) {
			found = append(found, res)
		}
	}
	return found
}

// counts sums up a run.
type counts struct {
	Succeeded  int `json:"succeeded"`
	Failed     int `json:"failed"`
	TimedOut   int `json:"timedOut"`
	Unfinished int `json:"unfinished"`
	Pruned     int `json:"pruned"`
	Deleted    int `json:"deleted"`
	Kept       int `json:"kept"`
}

func (r *record) counts() counts {
	verdicts, actions := map[Verdict]int{}, map[Action]int{}
	for _, res := range r.resources {
		verdicts[res.verdict.Verdict]++
		actions[res.action]++
	}
	return counts{
		Succeeded: verdicts[Succeeded], Failed: verdicts[Failed], TimedOut: verdicts[TimedOut], Unfinished: verdicts[Unfinished],
		Pruned: actions[Pruned], Deleted: actions[Deleted], Kept: actions[Kept],
	}
}

// name returns "Kind/name", with the namespace if it is not the run's own, or "" for no object.
func (r *record) name(id manifest.ID) string {
	switch {
	case id.Kind == "":
		return ""
	case id.Namespace == "" || id.Namespace == r.start.Namespace:
		return id.String()
	}
	return id.String() + " [" + id.Namespace + "]"
}

// place returns "Kind/name  (file:line)", or as much of it as is known.
func (r *record) place(id manifest.ID, source manifest.Source) string {
	if id.Kind == "" {
		return source.String()
	}
	return r.name(id) + wrapped("  (", source.String(), ")")
}

// title returns "rollwatch deploy: release app, namespace shop, context prod".
func (r *record) title() string {
	s := r.start
	return joined(": ", joined(" ", "rollwatch", s.Command),
		joined(", ", wrapped("release ", s.Release, ""), wrapped("namespace ", s.Namespace, ""), wrapped("context ", s.Context, "")))
}

func (r *record) deploying() bool {
	return r.start.Command == "deploy" || r.start.Command == "global-deploy"
}
