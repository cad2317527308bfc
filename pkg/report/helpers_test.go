package report

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

var (
	started   = Started{Command: "deploy", Context: "prod", Namespace: "shop", Release: "app"}
	succeeded = Finished{Outcome: Success, Duration: 2 * time.Second, Changed: true}
	failed    = Finished{Outcome: Failure, ExitCode: 1, Duration: 18900 * time.Millisecond, Changed: true}
	web       = deployment("web")
	webSource = manifest.Source{File: "deploy/web.yaml", Line: 1}
	crash     = Settled{
		ID: web, Source: webSource, Verdict: Failed, Duration: 18 * time.Second,
		Message: `Container "app" crashed 3 times (exit 1).`,
		Events:  []string{"BackOff: restarting failed container"},
		Logs:    []Log{{Pod: "web-x2k7p", Container: "app", Previous: true, Lines: []string{"panic: DATABASE_URL is not set"}}},
		Hint:    "Fix the crash.",
		More:    []string{"kubectl", "--context", "my prod", "logs", "web-x2k7p"},
	}
)

func deployment(name string) manifest.ID {
	return manifest.ID{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: name}
}

func env(values map[string]string) func(string) string {
	return func(name string) string { return values[name] }
}

// pause stands between events for time that passes, inside a synctest bubble.
type pause time.Duration

func (pause) event() {}

// play runs the events through a new Reporter and returns what it printed.
func play(t *testing.T, o Options, events ...Event) (stdout, stderr string) {
	t.Helper()
	var out, errOut strings.Builder
	o.Stdout, o.Stderr = &out, &errOut
	reporter, err := New(o)
	if err != nil {
		t.Fatal(err)
	}
	for _, event := range events {
		if d, ok := event.(pause); ok {
			time.Sleep(time.Duration(d))
		} else {
			reporter.Emit(event)
		}
	}
	if err := reporter.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String(), errOut.String()
}

// wantText ignores the newline that starts a raw string.
func wantText(t *testing.T, got, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.TrimPrefix(want, "\n"), got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func wantParts(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("missing %q in:\n%s", part, got)
		}
	}
}

func contents(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
