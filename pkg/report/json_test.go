package report

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

// compacted checks that text is nothing but JSON values, and returns one a line.
func compacted(t *testing.T, text string) string {
	t.Helper()
	var out bytes.Buffer
	for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			t.Fatalf("%v in:\n%s", err, text)
		}
		if err := json.Compact(&out, value); err != nil {
			t.Fatal(err)
		}
		out.WriteByte('\n')
	}
	return out.String()
}

func TestJSONDocument(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stdout, _ := play(t, Options{Format: "json", Version: "1.2.3"}, started,
			Acted{ID: web, Source: webSource, Action: Updated}, Notice{Level: Warning, Message: "careful"}, crash,
			Acted{ID: web, Action: Restored}, Settled{ID: web, Verdict: Succeeded, Rollback: true}, RolledBack{Verdict: Succeeded}, failed)
		wantText(t, compacted(t, stdout), compacted(t, `{
			"schemaVersion": 1, "rollwatchVersion": "1.2.3", "command": "deploy", "context": "prod", "namespace": "shop", "release": "app",
			"outcome": "failure", "exitCode": 1, "changed": true, "startedAt": "2000-01-01T00:00:00Z", "durationSeconds": 18.9,
			"counts": {"succeeded": 0, "failed": 1, "timedOut": 0, "unfinished": 0, "pruned": 0, "deleted": 0, "kept": 0},
			"rollback": {"verdict": "succeeded"},
			"resources": [{
				"group": "apps", "kind": "Deployment", "namespace": "shop", "name": "web", "file": "deploy/web.yaml", "line": 1,
				"action": "updated", "afterwards": "restored",
				"verdict": "failed", "message": "Container \"app\" crashed 3 times (exit 1).", "durationSeconds": 18,
				"events": ["BackOff: restarting failed container"],
				"logs": [{"pod": "web-x2k7p", "container": "app", "previous": true, "lines": ["panic: DATABASE_URL is not set"]}],
				"hint": "Fix the crash.", "more": ["kubectl", "--context", "my prod", "logs", "web-x2k7p"],
				"rollback": {"verdict": "succeeded", "durationSeconds": 0}
			}],
			"problems": [], "warnings": [{"message": "careful"}]
		}`))
	})
}

func TestJSONDocumentWithoutAStart(t *testing.T) {
	stdout, _ := play(t, Options{Format: "json"}, Finished{Outcome: Failure, ExitCode: 1, Problems: manifest.Problems{{Message: "unknown flag"}}})
	wantParts(t, compacted(t, stdout), `{"schemaVersion":1,"outcome":"failure"`, `"resources":[],"problems":[{"message":"unknown flag"}]`)
}

func TestJSONLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job := manifest.ID{Kind: "Job", Name: "j"}
		stdout, _ := play(t, Options{Format: "jsonl"}, Started{Command: "deploy"},
			SecretsRead{Values: []string{"hunter22"}}, NamespaceRead{},
			PhaseEnded{Phase: PhaseLoad, Count: 1}, StageStarted{Name: "workloads", Count: 1}, Acted{ID: job, Action: Created},
			Progress{ID: job, Waiting: "running", Total: 1}, Retried{Request: "GET", Cause: "refused"}, Notice{Level: Info, Message: "hello"},
			Logged{ID: job, Log: Log{Pod: "p", Container: "c", Lines: []string{"hi"}}}, Settled{ID: job, Verdict: Succeeded}, succeeded)
		lines := strings.NewReplacer(`{"schemaVersion":1,"type":`, "", `,"time":"2000-01-01T00:00:00Z",`, " ").Replace(stdout)
		events, result, _ := strings.Cut(lines, `"result" `)
		wantText(t, events, `
"started" "command":"deploy"}
"phase" "phase":"load","count":1,"durationSeconds":0,"failed":false}
"stage" "stage":"workloads","count":1}
"action" "kind":"Job","name":"j","action":"created"}
"progress" "kind":"Job","name":"j","waiting":"running","ready":0,"total":1}
"retry" "request":"GET","message":"refused"}
"notice" "level":"info","message":"hello"}
"log" "kind":"Job","name":"j","pod":"p","container":"c","lines":["hi"]}
"verdict" "kind":"Job","name":"j","verdict":"succeeded","durationSeconds":0}
`)
		wantParts(t, result, `"outcome":"success"`, `"resources":[{"kind":"Job"`)
	})
}
