package e2e

import (
	"encoding/base64"
	"net"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// runWithEveryOutput deploys app.yaml on a pretended GitHub runner with every output on.
// It returns the JUnit report and the step summary too.
func runWithEveryOutput(e *Env, args ...string) (result *Result, junit, summary string) {
	e.T.Helper()
	e.WriteFile("summary.md", "")
	result = e.Command(append([]string{"deploy", "-f", "app.yaml", "--junit", "junit.xml"}, args...)...).
		Env("GITHUB_ACTIONS=true", "GITHUB_WORKSPACE="+filepath.Dir(e.Dir), "GITHUB_STEP_SUMMARY=summary.md").Run()
	return result, e.ReadFile("junit.xml"), e.ReadFile("summary.md")
}

func TestOutputOnGitHub(t *testing.T) {
	e := NewEnv(t)
	e.WriteFile("app.yaml", "# web\n\n"+Deployment("web", "sim/crash").Logs("no database").YAML())
	result, _, summary := runWithEveryOutput(e)
	result.Exits(1).Matches(`(?m)^::error file=` + filepath.Base(e.Dir) + `/app.yaml,line=3,title=FAILED Deployment/web::.*crashed.*no database`)
	for _, want := range []string{"Result: FAILURE", "no database", "<td>Deployment/web</td>"} {
		if !strings.Contains(summary, want) {
			t.Errorf("no %q in the summary:\n%s", want, summary)
		}
	}
}

func TestOutputKeepsPodLogsAsText(t *testing.T) {
	e := NewEnv(t)
	e.Write("app.yaml", RunOncePod("task", "sim/exit/code-1").Logs(strings.Join([]string{
		"\x1b[2J\x1b]0;title\a\u202e", "  ::add-mask::x", "x\r::stop-commands::x", "x ##[group]x ##vso[task.complete] ##teamcity[x]",
		"section_start:1:x\r\x1b[0K", "Result: SUCCESS", "</pre></failure><img src=x>", "the last line",
	}, "\n")))
	active := regexp.MustCompile(`(?m)[\x1b\a\r\x{202e}]|^\s*::(add-mask|stop)|##\w*\[|section_start:|Result: SUCCESS`)
	for _, format := range []string{"json", "jsonl"} {
		result, junit, summary := runWithEveryOutput(e, "-o", format)
		result.Exits(1)
		for _, output := range []string{result.Stdout, result.Stderr, junit, summary} {
			if found := active.FindString(output); found != "" || !strings.Contains(output, "the last line") {
				t.Errorf("found %q, or no log, in:\n%s", found, output)
			}
		}
		if strings.Contains(result.Stdout+junit+summary, "<img") {
			t.Errorf("markup got through:\n%s\n%s", junit, summary)
		}
	}
}

func TestOutputMasksSecretsThatAPodPrints(t *testing.T) {
	e := NewEnv(t)
	const password, pin = `correct"horse-battery`, "493817"
	encoded := base64.StdEncoding.EncodeToString([]byte(password))
	e.Write("app.yaml", Secret("db", "password", password, "pin", pin, "debug", "true"),
		Deployment("web", "sim/crash").Logs("login "+password+" ("+encoded+") with "+pin+" is true"))
	for _, format := range []string{"json", "jsonl"} {
		result, junit, summary := runWithEveryOutput(e, "--verbose", "-o", format)
		result.Exits(1)
		for _, output := range []string{result.Stdout, result.Stderr, junit, summary} {
			leaks := strings.Contains(output, "horse-battery") || strings.Contains(output, encoded) || strings.Contains(output, pin)
			if leaks || !strings.Contains(output, "login *** (***) with *** is true") {
				t.Errorf("not masked, or no log:\n%s", output)
			}
		}
	}
	e.Write("app.yaml", Secret("db", "password", password), ConfigMap("settings", "url", "db://app:"+password+"@db"))
	e.Run("plan", "-f", "app.yaml").Exits(0).Says("db://app:***@db").NeverSays("horse-battery", encoded, pin)
}

func TestOutputVerbosity(t *testing.T) {
	e := NewEnv(t)
	e.Write("app.yaml", Deployment("web", "sim/ok"), ConfigMap("settings"))
	e.Run("deploy", "-f", "app.yaml", "--quiet").Exits(0).Matches(`\AResult: SUCCESS.*\n\z`)
	e.Run("deploy", "-f", "app.yaml").Exits(0).Matches(`\A(\d\d:\d\d:\d\d .*\n)+\nResult: SUCCESS.*\n\z`).NeverSays("ConfigMap/settings", "debug")
	e.Run("deploy", "-f", "app.yaml", "--verbose").Exits(0).Says("unchanged ConfigMap/settings", "debug")
	e.Run("deploy", e.Namespace, "sandbox", "-f", "app.yaml", "--verbose-log-prefix").Exits(0).Says(" [sandbox][" + e.Namespace + "] ")

	e.Write("app.yaml", Deployment("web", "sim/crash").Logs("no database"))
	e.Run("deploy", "-f", "app.yaml", "--quiet").Exits(1).Matches(`\AFAILED  Deployment/web  \(app.yaml:1\)\n(  .*\n)+\nResult: FAILURE.*\n\z`).Says("no database")
}

// metricsOf runs a command that succeeds, and returns what it sent to a loopback StatsD agent.
func metricsOf(e *Env, args ...string) string {
	e.T.Helper()
	agent, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	e.Must(err)
	defer agent.Close()
	e.Command(args...).Env("STATSD_ADDR=" + agent.LocalAddr().String()).Run().Exits(0)

	const end = "end" // queued behind everything that the process sent
	_, err = agent.WriteTo([]byte(end), agent.LocalAddr())
	e.Must(err)
	var packets strings.Builder
	for packet := make([]byte, 1<<16); ; {
		n, err := agent.Read(packet)
		e.Must(err)
		if string(packet[:n]) == end {
			return packets.String()
		}
		packets.Write(packet[:n])
	}
}

func TestOutputStatsD(t *testing.T) {
	e := NewEnv(t)
	e.Write("app.yaml", Deployment("web", "sim/ok"), ConfigMap("settings"), Named("v1", "PodTemplate", "task").With(
		"template: {metadata: {name: task}, spec: {restartPolicy: Never, containers: [{name: task-runner, image: sim/exit}]}}"))
	tags := "#namespace:" + e.Namespace + ",context:sandbox"
	want := func(packets string, patterns ...string) {
		t.Helper()
		for _, pattern := range patterns {
			if !regexp.MustCompile(`(?m)^` + pattern).MatchString(packets) {
				t.Errorf("no %s in:\n%s", pattern, packets)
			}
		}
	}
	duration := func(name string) string { return `Krane\.` + name + `\.duration:[\d.]+\|d\|` + tags }

	want(metricsOf(e, "deploy", e.Namespace, "sandbox", "-f", "app.yaml"),
		duration("validate_configuration"), duration("discover_resources"), duration("initial_status"), duration("sync"),
		duration("validate_resources"), duration("priority_resources"), duration("apply_all"), duration("normal_resources"),
		duration("resource")+".*,type:Deployment,status:success",
		duration("all_resources")+",kubernetes.io/metadata.name:"+e.Namespace+".*,status:success",
		`Krane\.discover_resources\.count:3\|g`, `_e\{.*succeeded`)
	want(metricsOf(e, "restart", e.Namespace, "sandbox", "--deployments", "web"), duration("restart")+",status:success")
	want(metricsOf(e, "run", e.Namespace, "sandbox", "--template", "task"), duration("task_runner")+",status:success")
}
