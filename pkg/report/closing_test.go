package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

func TestFailureReport(t *testing.T) {
	same, other := crash, crash
	same.ID, same.Source.Line = deployment("api"), 40
	other.ID, other.Source.Line = deployment("jobs"), 80
	other.Events, other.Logs = nil, []Log{{Pod: "jobs-1", Container: "app", Lines: []string{"no queue"}}}
	_, stderr := play(t, Options{Verbosity: Quiet}, started,
		Settled{ID: deployment("slow"), Verdict: TimedOut, Message: "No node fits."},
		Settled{ID: deployment("fine"), Verdict: Succeeded, Message: "paused"},
		crash, same, other, failed)
	wantText(t, stderr, `
FAILED  Deployment/web  (deploy/web.yaml:1)
FAILED  Deployment/api  (deploy/web.yaml:40)
FAILED  Deployment/jobs  (deploy/web.yaml:80)
  Container "app" crashed 3 times (exit 1).
  Events:
    BackOff: restarting failed container
  Log of web-x2k7p, last run:
    panic: DATABASE_URL is not set
  Log of jobs-1:
    no queue
  Hint: Fix the crash.
  More: kubectl --context 'my prod' logs web-x2k7p

TIMED OUT  Deployment/slow
  No node fits.

Result: FAILURE in 18.9s. 1 succeeded, 3 failed, 1 timed out. Nothing was pruned.
`)
}

func TestEndings(t *testing.T) {
	updated, rolling := Acted{ID: web, Action: Updated}, Progress{ID: web, Waiting: "1 of 2 pods"}
	restored := Acted{ID: web, Action: Restored}
	ended := func(outcome Outcome) Finished {
		return Finished{Outcome: outcome, Duration: 90 * time.Second, Changed: true}
	}
	refused := func(problems ...manifest.Problem) Finished { return Finished{Outcome: Failure, Problems: problems} }
	for name, c := range map[string]struct {
		events []Event
		want   string
	}{
		"usage error": {
			[]Event{refused(manifest.Problem{Message: "unknown flag\nsee --help"})},
			"ERROR  unknown flag\n  see --help\n\nResult: FAILURE in 0.0s. Nothing was changed.\n",
		},
		"refusal": {
			[]Event{started, refused(
				manifest.Problem{ID: web, Source: webSource, Message: "bad field"},
				manifest.Problem{Source: manifest.Source{File: "b.yaml", Line: 7}, Message: "bad YAML"})},
			"ERROR  Deployment/web  (deploy/web.yaml:1)\n  bad field\n\nERROR  b.yaml:7\n  bad YAML\n\nResult: FAILURE in 0.0s. Nothing was changed.\n",
		},
		"interrupted": {
			[]Event{started, updated, rolling, ended(Interrupted)},
			"Applied before the run ended:\n  Deployment/web: updated\n\nStill rolling when the run ended:\n  Deployment/web: 1 of 2 pods\n\n" +
				"Result: INTERRUPTED in 1m30s. 1 still rolling. Nothing was pruned.\n",
		},
		"out of sight": {
			[]Event{started, ended(Unknown)},
			"\nResult: TIMED OUT in 1m30s. The cluster was out of sight: outcome unknown. Nothing was pruned.\n",
		},
		"rolled back": {
			[]Event{started, updated, crash, restored, rolling, Settled{ID: web, Verdict: Succeeded, Rollback: true}, RolledBack{Verdict: Succeeded}, failed},
			"Rollback:\n  Deployment/web: restored, succeeded\n\nResult: FAILURE in 18.9s. 1 failed. The rollback succeeded. Nothing was pruned.\n",
		},
		"rollback failed": {
			[]Event{started, updated, crash, restored, Settled{ID: web, Verdict: Failed, Message: "Still crashing.", Rollback: true}, RolledBack{Verdict: Failed}, failed},
			"ROLLBACK FAILED  Deployment/web  (deploy/web.yaml:1)\n  Still crashing.\n\nRollback:\n  Deployment/web: restored, failed\n\n" +
				"Result: FAILURE in 18.9s. 1 failed. The rollback failed. Nothing was pruned.\n",
		},
		"rollback refused halfway": {
			[]Event{started, updated, crash, restored, RolledBack{Verdict: Failed, Message: "forbidden"}, failed},
			"Rollback:\n  It did not succeed: forbidden\n  Deployment/web: restored\n\nResult: FAILURE in 18.9s. 1 failed. The rollback failed. Nothing was pruned.\n",
		},
		"written after a wait, and not watched": {
			[]Event{started, rolling, updated, succeeded},
			"Deployment/web\n\nResult: SUCCESS in 2.0s.\n",
		},
		"nothing follows the result": {
			[]Event{Started{Command: "watch"}, Finished{Outcome: Success}, Notice{Level: Warning, Message: "late"}, failed},
			"\nResult: SUCCESS in 0.0s.\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if _, stderr := play(t, Options{}, c.events...); !strings.HasSuffix(stderr, c.want) {
				t.Errorf("got:\n%s\nwant it to end with:\n%s", stderr, c.want)
			}
		})
	}
}

func massFailure(n int) []Event {
	events := []Event{started}
	for i := range n {
		e := crash
		e.ID = deployment(fmt.Sprint("web-", i))
		events = append(events, e)
	}
	return append(events, failed)
}

func TestOneCauseIsExplainedOnce(t *testing.T) {
	_, stderr := play(t, Options{}, massFailure(2000)...)
	wantParts(t, stderr, "and 1980 more", "2000 failed")
	if strings.Count(stderr, "panic:") != 1 || strings.Count(stderr, "\n") > 60 {
		t.Errorf("too long:\n%s", stderr)
	}
}
