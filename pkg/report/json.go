package report

import (
	"encoding/json"
	"time"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

// schemaVersion rises when a field of the JSON formats is removed or changes its meaning.
const schemaVersion = 1

type jsonRun struct {
	RollwatchVersion string `json:"rollwatchVersion,omitempty"`
	Command          string `json:"command,omitempty"`
	Context          string `json:"context,omitempty"`
	Namespace        string `json:"namespace,omitempty"`
	Release          string `json:"release,omitempty"`
}

type jsonResult struct {
	jsonRun
	Outcome   Outcome        `json:"outcome"`
	ExitCode  int            `json:"exitCode"`
	Changed   bool           `json:"changed"`
	StartedAt time.Time      `json:"startedAt"`
	Seconds   float64        `json:"durationSeconds"`
	Counts    counts         `json:"counts"`
	Rollback  jsonRollback   `json:"rollback,omitzero"`
	Resources []jsonResource `json:"resources"`
	Problems  []jsonMessage  `json:"problems"`
	Warnings  []jsonMessage  `json:"warnings"`
	Plan      *jsonPlan      `json:"plan,omitempty"`
}

// jsonPlace is an object and where it was written; either may be absent.
type jsonPlace struct {
	*manifest.ID
	manifest.Source
}

type jsonResource struct {
	jsonPlace
	Action     Action `json:"action,omitempty"`
	Reason     string `json:"reason,omitempty"`
	Afterwards Action `json:"afterwards,omitempty"`
	*jsonVerdict
	Rollback *jsonVerdict `json:"rollback,omitempty"`
}

type jsonVerdict struct {
	Verdict  Verdict  `json:"verdict"`
	Message  string   `json:"message,omitempty"`
	Seconds  float64  `json:"durationSeconds"`
	ExitCode *int32   `json:"exitCode,omitempty"`
	Events   []string `json:"events,omitempty"`
	Logs     []Log    `json:"logs,omitempty"`
	Hint     string   `json:"hint,omitempty"`
	More     []string `json:"more,omitempty"`
}

type jsonRollback struct {
	Verdict Verdict `json:"verdict"`
	Message string  `json:"message,omitempty"`
}

type jsonMessage struct {
	jsonPlace
	Message string `json:"message"`
}

type jsonPlan struct {
	Summary string       `json:"summary"`
	Changes []jsonChange `json:"changes"`
}

type jsonChange struct {
	jsonPlace
	Action Action    `json:"action"`
	Stage  string    `json:"stage,omitempty"`
	Hook   *jsonHook `json:"hook,omitempty"`
	Notes  []string  `json:"notes,omitempty"`
	Diff   string    `json:"diff,omitempty"`
}

type jsonHook struct {
	Event  manifest.HookEvent `json:"event"`
	Weight int                `json:"weight"`
}

func writeJSON(to *stream, run *record) {
	to.encoded(json.MarshalIndent(struct {
		SchemaVersion int `json:"schemaVersion"`
		jsonResult
	}{schemaVersion, resultOf(run)}, "", "  "))
}

func resultOf(run *record) jsonResult {
	return jsonResult{
		jsonRun:   runOf(run),
		Outcome:   run.end.Outcome,
		ExitCode:  run.end.ExitCode,
		Changed:   run.end.Changed,
		StartedAt: timestamp(run.began),
		Seconds:   seconds(run.end.Duration),
		Counts:    run.counts(),
		Rollback:  jsonRollback(run.rollback),
		Resources: array(run.resources, resourceOf),
		Problems: array(run.end.Problems, func(p manifest.Problem) jsonMessage {
			return jsonMessage{placeOf(p.ID, p.Source), p.Message}
		}),
		Warnings: array(run.warnings, messageOf),
		Plan:     planOf(run.plan),
	}
}

func runOf(run *record) jsonRun {
	s := run.start
	return jsonRun{RollwatchVersion: run.version, Command: s.Command, Context: s.Context, Namespace: s.Namespace, Release: s.Release}
}

func placeOf(id manifest.ID, source manifest.Source) jsonPlace {
	if id.Kind == "" {
		return jsonPlace{Source: source}
	}
	return jsonPlace{ID: &id, Source: source}
}

func messageOf(n Notice) jsonMessage { return jsonMessage{placeOf(n.ID, n.Source), n.Message} }

func resourceOf(res *resource) jsonResource {
	return jsonResource{
		jsonPlace: placeOf(res.id, res.source), Action: res.action, Reason: res.reason, Afterwards: res.afterwards,
		jsonVerdict: verdictOf(res.verdict), Rollback: verdictOf(res.rollback),
	}
}

func verdictOf(e Settled) *jsonVerdict {
	if e.Verdict == "" {
		return nil
	}
	return &jsonVerdict{
		Verdict: e.Verdict, Message: e.Message, Seconds: seconds(e.Duration), ExitCode: e.ExitCode,
		Events: e.Events, Logs: e.Logs, Hint: e.Hint, More: e.More,
	}
}

func planOf(plan *Planned) *jsonPlan {
	if plan == nil {
		return nil
	}
	return &jsonPlan{Summary: planSummary(*plan), Changes: array(plan.Changes, func(c Change) jsonChange {
		change := jsonChange{jsonPlace: placeOf(c.ID, c.Source), Action: c.Action, Stage: c.Stage, Notes: c.Notes, Diff: c.diff()}
		if c.Hook != "" {
			change.Hook = &jsonHook{Event: c.Hook, Weight: c.Weight}
		}
		return change
	})}
}

// array is each for a field that must be [] rather than null.
func array[T, U any](items []T, convert func(T) U) []U { return append([]U{}, each(items, convert)...) }

func timestamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
