package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

func TestLogOfASmallDeploy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := manifest.ID{Kind: "ConfigMap", Namespace: "shop", Name: "settings"}
		stdout, stderr := play(t, Options{},
			started, StageStarted{Name: "workloads", Count: 2},
			Acted{ID: config, Action: Unchanged}, Settled{ID: config, Verdict: Succeeded},
			Acted{ID: web, Source: webSource, Action: Updated},
			Notice{Level: Debug, Message: "hidden"},
			Progress{ID: web, Waiting: "not seen yet"}, Progress{ID: web, Waiting: "0 of 3"}, pause(1050*time.Millisecond),
			Progress{ID: web, Waiting: "1 of 3"}, Progress{ID: web, Waiting: "2 of 3"}, pause(3*time.Second),
			Notice{Level: Warning, ID: web, Source: webSource, Message: "slow\nindeed"},
			Logged{ID: web, Log: Log{Pod: "web-1", Container: "app", Lines: []string{"one", "two"}}},
			Settled{ID: web, Verdict: Succeeded, Duration: 4 * time.Second},
			StageStarted{Name: "prune"},
			Acted{ID: manifest.ID{Kind: "Service", Namespace: "other", Name: "old"}, Action: Pruned},
			Acted{ID: manifest.ID{Kind: "PersistentVolume", Name: "data"}, Action: Kept, Reason: "it holds data"},
			succeeded)
		wantText(t, stdout, "")
		wantText(t, stderr, `
00:00:00 rollwatch deploy: release app, namespace shop, context prod
00:00:00 == workloads (2 objects)
00:00:00 updated   Deployment/web
00:00:00 waiting   Deployment/web: 0 of 3
00:00:03 waiting   Deployment/web: 2 of 3
00:00:04 warning   Deployment/web  (deploy/web.yaml:1): slow
00:00:04           indeed
00:00:04 web-1/app | one
00:00:04 web-1/app | two
00:00:04 ok        Deployment/web after 4.0s
00:00:04 ...       1 unchanged
00:00:04 == prune
00:00:04 pruned    Service/old [other]
00:00:04 kept      PersistentVolume/data: it holds data

Result: SUCCESS in 2.0s. 2 succeeded, 1 pruned, 1 kept.
`)
	})
}

func TestLogIsNeverSilentFor30Seconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, stderr := play(t, Options{}, started, pause(2*time.Minute), Progress{ID: web, Waiting: "no node fits"}, pause(5*time.Minute))
		var last time.Time
		for line := range strings.Lines(stderr + "00:07:00 end\n") {
			at, err := time.Parse(time.TimeOnly, line[:len(time.TimeOnly)])
			if err != nil || !last.IsZero() && at.Sub(last) >= 30*time.Second {
				t.Fatalf("%q came after %v (%v)", line, last, err)
			}
			last = at
		}
		wantParts(t, stderr, "still running (20s so far)", "00:06:40 waiting   Deployment/web: no node fits")
	})
}

func largeDeploy(n int) []Event {
	var applies, waits, verdicts []Event
	for i := range n {
		id := deployment(fmt.Sprint("web-", i))
		applies = append(applies, Acted{ID: id, Action: Created})
		waits = append(waits, Progress{ID: id, Waiting: "0 of 1 pods"})
		verdicts = append(verdicts, Settled{ID: id, Verdict: Succeeded})
	}
	return slices.Concat([]Event{started}, applies, waits, []Event{pause(25 * time.Second)}, verdicts,
		[]Event{Settled{ID: web, Verdict: Succeeded, Message: "paused"}, succeeded})
}

func TestLogOfALargeDeploy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, normal := play(t, Options{}, largeDeploy(2000)...)
		wantParts(t, normal, "1980 more created", "for 2000 resources", "1980 more ok", "Deployment/web: paused", "2001 succeeded")
		if lines := strings.Count(normal, "\n"); lines > 100 {
			t.Errorf("%d lines:\n%s", lines, normal)
		}
		_, verbose := play(t, Options{Verbosity: Verbose}, largeDeploy(2000)...)
		wantParts(t, verbose, "created   Deployment/web-1999", "waiting   Deployment/web-1999", "ok        Deployment/web-1999")
	})
}

func TestRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		events := []Event{started}
		for range 15 {
			events = append(events, Retried{Request: "GET pods", Cause: "refused"}, pause(time.Second))
		}
		for verbosity, want := range map[Verbosity]int{Quiet: 0, Normal: 2, Verbose: 15} {
			_, stderr := play(t, Options{Verbosity: verbosity}, events...)
			if got := strings.Count(stderr, "retrying  GET pods: refused"); got != want {
				t.Errorf("verbosity %d gave %d lines, want %d", verbosity, got, want)
			}
		}
	})
}

func TestPrefix(t *testing.T) {
	_, stderr := play(t, Options{Prefix: true}, started, Acted{ID: web, Action: Created}, succeeded)
	wantParts(t, stderr, " [prod][shop] created   Deployment/web\n", "\nResult: SUCCESS")
}
