package report

import (
	"path/filepath"
	"testing"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

func TestJUnit(t *testing.T) {
	for name, c := range map[string]struct {
		events []Event
		want   []string
	}{
		"failure": {
			[]Event{started, crash, Settled{ID: deployment("fine"), Verdict: Succeeded}, Progress{ID: deployment("slow"), Waiting: "0 of 1"}, failed},
			[]string{
				`tests="3" failures="1" errors="0" skipped="1" time="18.9"`,
				`<testcase name="Deployment/web" classname="shop" file="deploy/web.yaml" line="1" time="18">`,
				`<failure message="Container &#34;app&#34; crashed 3 times (exit 1)." type="failed">`, "panic: DATABASE_URL",
				`<skipped message="still rolling: 0 of 1">`,
			},
		},
		"refusal": {
			[]Event{Finished{Outcome: Failure, Problems: manifest.Problems{{Source: webSource, Message: "bad YAML"}}}},
			[]string{`tests="1" failures="0" errors="1"`, `<error message="bad YAML"`},
		},
		"an interrupted run is not green": {
			[]Event{started, Settled{ID: web, Verdict: Succeeded}, Finished{Outcome: Interrupted}},
			[]string{`errors="1"`, `type="interrupted"`},
		},
		"never empty": {[]Event{started, succeeded}, []string{`tests="1" failures="0" errors="0"`}},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "junit.xml")
			play(t, Options{JUnitFile: path}, c.events...)
			wantParts(t, contents(t, path), c.want...)
		})
	}
}
