package e2e

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// resultDocument is -o json as a pipeline would declare it, apart from the product's own types.
type resultDocument struct {
	SchemaVersion       int
	Outcome             string
	ExitCode            int
	Changed             bool
	Resources, Problems []resultEntry
	Plan                struct{ Changes []resultEntry }
}

type resultEntry struct {
	Kind, Name, File               string
	Line                           int
	Action, Verdict, Message, Diff string
	DurationSeconds                float64
	Logs                           []struct{ Lines []string }
}

// parseResult requires stdout to be one document that agrees with the exit code and the Result line.
func parseResult(e *Env, r *Result, outcome, resultLine string) resultDocument {
	e.T.Helper()
	var document resultDocument
	e.Must(json.Unmarshal([]byte(r.Stdout), &document))
	if document.SchemaVersion != 1 || document.Outcome != outcome || document.ExitCode != r.Code {
		e.T.Errorf("got %+v, want version 1, outcome %s and exit code %d", document, outcome, r.Code)
	}
	if last := lastLine(r.Stderr); !strings.HasPrefix(last, resultLine) {
		e.T.Errorf("the last line is %q, want %q", last, resultLine)
	}
	return document
}

func lastLine(text string) string {
	text = strings.TrimRight(text, "\r\n")
	return text[strings.LastIndexByte(text, '\n')+1:]
}

func (d resultDocument) want(t *testing.T, name, action, verdict string) resultEntry {
	t.Helper()
	i := slices.IndexFunc(d.Resources, func(r resultEntry) bool { return r.Name == name })
	if i < 0 || d.Resources[i].Action != action || d.Resources[i].Verdict != verdict {
		t.Fatalf("want %s to be %s and %s in %+v", name, action, verdict, d.Resources)
	}
	return d.Resources[i]
}

func TestOutputJSONOnSuccess(t *testing.T) {
	e := NewEnv(t)
	e.Write("app.yaml", Deployment("web", "sim/ok"), ConfigMap("settings", "mode", "fast"))

	first := parseResult(e, e.Run("deploy", "-f", "app.yaml", "-o", "json").Exits(0), "success", "Result: SUCCESS")
	first.want(t, "settings", "created", "succeeded")
	if web := first.want(t, "web", "created", "succeeded"); !first.Changed || web.File != "app.yaml" || web.Line != 1 || web.DurationSeconds == 0 {
		t.Errorf("got %+v", first)
	}

	again := parseResult(e, e.Run("deploy", "-f", "app.yaml", "-o", "json").Exits(0).Says("Nothing was changed."), "success", "Result: SUCCESS")
	again.want(t, "web", "unchanged", "succeeded")
	if again.Changed {
		t.Error("an unchanged deploy reports a change")
	}
}

func TestOutputJSONOnFailure(t *testing.T) {
	e := NewEnv(t)
	e.Write("app.yaml", Deployment("web", "sim/crash").Logs("no database"))
	document := parseResult(e, e.Run("deploy", "-f", "app.yaml", "-o", "json").Exits(1), "failure", "Result: FAILURE")
	web := document.want(t, "web", "created", "failed")
	if !strings.Contains(web.Message, "crashed") || len(web.Logs) == 0 || !slices.Contains(web.Logs[0].Lines, "no database") {
		t.Errorf("got %+v", web)
	}
}

func TestOutputJSONOnTimeout(t *testing.T) {
	e := NewEnv(t)
	e.Write("app.yaml", Deployment("web", "sim/unready").Annotate("rollwatch.io/timeout-override", "3s"))
	document := parseResult(e, e.Run("deploy", "-f", "app.yaml", "-o", "json").Exits(70), "timeout", "Result: TIMED OUT")
	if document.want(t, "web", "created", "timed-out").Message == "" {
		t.Error("the timeout has no cause")
	}
}

func TestOutputJSONOnRefusal(t *testing.T) {
	e := NewEnv(t)
	e.Write("app.yaml", Deployment("web", "sim/ok").Replicas(-1))
	document := parseResult(e, e.Run("deploy", "-f", "app.yaml", "-o", "json").Exits(1), "failure", "Result: FAILURE")
	if p := document.Problems; document.Changed || len(p) != 1 || p[0].File != "app.yaml" || p[0].Line == 0 || !strings.Contains(p[0].Message, "replicas") {
		t.Errorf("got %+v", document)
	}
}

func TestOutputJSONOnUsageError(t *testing.T) {
	e := NewEnv(t)
	for _, args := range [][]string{
		{"deploy", "-o", "json"},
		{"deploy", "-o", "json", "--no-such-flag"},
		{"deploy", "--no-such-flag", "--output=json"},
	} {
		if document := parseResult(e, e.Run(args...).Exits(1), "failure", "Result: FAILURE"); len(document.Problems) == 0 {
			t.Errorf("%q gave no problem", args)
		}
	}
}

func TestOutputJSONOnInterrupt(t *testing.T) {
	e := NewEnv(t)
	e.Write("app.yaml", Deployment("web", "sim/unready"))
	result := e.Start("deploy", "-f", "app.yaml", "-o", "json").WaitFor("waiting   Deployment/web").Signal(os.Interrupt).Wait()
	result.Exits(130).Says("Applied before the run ended:\n  Deployment/web: created", "Still rolling when the run ended:\n  Deployment/web")
	parseResult(e, result, "interrupted", "Result: INTERRUPTED").want(t, "web", "created", "unfinished")
}

func TestOutputPlanAsTextAndData(t *testing.T) {
	e := NewEnv(t)
	e.Deploy(ConfigMap("settings", "mode", "fast")).Exits(0)
	if stdout := e.Run("plan", "-f", "app.yaml").Exits(0).Stdout; stdout != "No changes.\n" {
		t.Errorf("got %q", stdout)
	}

	const change = "-  mode: fast\n+  mode: safe\n"
	e.Write("app.yaml", ConfigMap("settings", "mode", "safe"))
	if stdout := e.Run("plan", "-f", "app.yaml").Exits(0).Stdout; !strings.Contains(stdout, change) {
		t.Errorf("got %q", stdout)
	}
	changes := parseResult(e, e.Run("plan", "-f", "app.yaml", "-o", "json", "--exit-code").Exits(2), "success", "Result: SUCCESS").Plan.Changes
	if len(changes) != 1 || changes[0].Action != "updated" || !strings.Contains(changes[0].Diff, change) {
		t.Errorf("got %+v", changes)
	}
}

func TestOutputJSONLines(t *testing.T) {
	e := NewEnv(t)
	e.Write("app.yaml", Deployment("web", "sim/ok/ready-1s"))
	var types []string
	for line := range strings.Lines(e.Run("deploy", "-f", "app.yaml", "-o", "jsonl").Exits(0).Stdout) {
		var event struct {
			SchemaVersion int
			Type          string
			Time          time.Time
		}
		e.Must(json.Unmarshal([]byte(line), &event))
		if event.SchemaVersion != 1 || event.Time.IsZero() {
			t.Errorf("no version or time in %s", line)
		}
		types = append(types, event.Type)
	}
	if got := strings.Join(types, " "); !regexp.MustCompile(`^started .*stage .*action .*verdict .*result$`).MatchString(got) {
		t.Errorf("the events came as: %s", got)
	}
}

func TestOutputJUnit(t *testing.T) {
	e := NewEnv(t)
	web := Deployment("web", "sim/crash").Logs("no <database>")
	e.Write("app.yaml", web, ConfigMap("settings"))
	e.Run("deploy", "-f", "app.yaml", "--junit", "missing/junit.xml").Exits(1).Says("missing/junit.xml", "Result: FAILURE")
	e.WantAbsent(web)

	e.Run("deploy", "-f", "app.yaml", "--junit", "junit.xml").Exits(1)
	var report struct {
		Cases []struct {
			Name    string `xml:"name,attr"`
			Failure string `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	e.Must(xml.Unmarshal([]byte(e.ReadFile("junit.xml")), &report))
	failures := map[string]string{}
	for _, c := range report.Cases {
		failures[c.Name] = c.Failure
	}
	if len(failures) != 2 || failures["ConfigMap/settings"] != "" || !strings.Contains(failures["Deployment/web"], "no <database>") {
		t.Errorf("got %q", failures)
	}
}

func TestOutputAfterARollback(t *testing.T) {
	e := NewEnv(t)
	web := Deployment("web", "sim/ok")
	e.Run("deploy", "--name", "app", "-f", e.Write("app.yaml", web)).Exits(0)
	result := e.Run("deploy", "--name", "app", "-f", e.Write("app.yaml", web.Image("sim/no-exec")), "--rollback-on-failure", "-o", "json")
	result.Exits(1).Says("Rollback:\n  Deployment/web: restored, succeeded", "1 failed. The rollback succeeded.")
	parseResult(e, result, "failure", "Result: FAILURE").want(t, "web", "updated", "failed")
}
