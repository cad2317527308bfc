package report

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

func onGitHub(workspace, summary string) Options {
	return Options{Getenv: env(map[string]string{"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": workspace, "GITHUB_STEP_SUMMARY": summary})}
}

func TestAnnotationsAndSummary(t *testing.T) {
	workspace := t.TempDir()
	summary := filepath.Join(workspace, "summary.md")
	t.Chdir(workspace)
	for _, name := range []string{"a,b.yaml", "summary.md"} {
		if err := os.WriteFile(name, []byte("earlier\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	fromFile := crash
	fromFile.Source = manifest.Source{File: "a,b.yaml", Line: 12}
	fromStdin := Settled{ID: deployment("slow"), Source: manifest.Source{File: "<stdin>", Line: 3}, Verdict: TimedOut, Message: "50% done"}

	_, stderr := play(t, onGitHub(filepath.Dir(workspace), summary), started, Notice{Level: Warning, Message: "careful"}, fromFile, fromStdin, failed)
	wantParts(t, stderr,
		"\n::warning title=rollwatch::careful\n",
		"\n::error file="+filepath.Base(workspace)+`/a%2Cb.yaml,line=12,title=FAILED Deployment/web::Container "app" crashed 3 times (exit 1).%0AEvents:`,
		"\n::error title=TIMED OUT Deployment/slow::50%25 done\n")
	wantParts(t, contents(t, summary), "earlier\n", "<b>Result: FAILURE in 18.9s.", "panic: DATABASE_URL", "<td>Deployment/slow</td><td></td><td>timed out</td>")
}

func TestGitHubOutputIsBounded(t *testing.T) {
	events := []Event{started}
	for i := range 2000 {
		events = append(events, Settled{ID: deployment(fmt.Sprint(i, strings.Repeat("&", 400))), Verdict: Failed, Message: fmt.Sprint(i, strings.Repeat("&", 900))})
	}
	summary := filepath.Join(t.TempDir(), "summary.md")
	_, stderr := play(t, onGitHub("", summary), append(events, failed)...)
	if size := len(contents(t, summary)); size > 1<<19 {
		t.Errorf("the summary has %d bytes", size)
	}
	if n := strings.Count(stderr, "\n::error "); n != mostAnnotations {
		t.Errorf("%d annotations", n)
	}
}

func TestUnwritableSummaryIsAWarning(t *testing.T) {
	_, stderr := play(t, onGitHub("", t.TempDir()), started, succeeded)
	wantParts(t, stderr, "cannot write the step summary", "\nResult: SUCCESS")
}
