package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/rollwatch/rollwatch/internal/sandbox/proxy"
)

func TestFaultOutOfSightIsUnknown(t *testing.T) {
	t.Parallel()
	stuck := Deployment("web", "sim/unready")
	deploy := []string{"deploy", "--name", "app", "-f", "app.yaml", "--rollback-on-failure"}
	for name, c := range map[string]struct {
		args  []string
		after string // the resource whose first write is the last that the cluster gets
	}{
		"deploy --timeout":          {append([]string{"--timeout", "8s"}, deploy...), "deployments"},
		"deploy --progress-timeout": {append([]string{"--progress-timeout", "3s"}, deploy...), "deployments"},
		"restart":                   {[]string{"restart", "--deployments", "web", "--timeout", "8s"}, "deployments"},
		"run":                       {[]string{"run", "--template", "task", "--timeout", "8s"}, "pods"},
	} {
		t.Run(name, func(t *testing.T) {
			e := NewEnv(t)
			e.Apply(stuck, taskTemplate("task", "task-runner", "sim/exit"))
			e.Write("app.yaml", stuck.Image("sim/unready:v2"))
			p := e.Proxy()
			p.Intercept(proxy.First(1, writeOf(c.after), proxy.CommitThen(func(http.ResponseWriter, *http.Request, http.Handler) { p.GoDark() })))
			e.Run(c.args...).Exits(70).Says("outcome unknown").NeverSays("Rolling back", "FAILURE")
		})
	}
}

func TestFaultOutageDuringTheWaitIsUnknown(t *testing.T) {
	e := NewEnv(t)
	web := Deployment("web", "sim/unready").With("metadata: {finalizers: [example.test/hold]}")
	p := e.Proxy()
	darkAt := func(text string, args ...string) {
		t.Helper()
		p.ComeBack()
		run := e.Start(append(args, "--progress-timeout", "6s")...).WaitFor(text)
		p.GoDark()
		run.Wait().Exits(70).Says("outcome unknown").NeverSays("Rolling back", "FAILURE")
	}
	darkAt("Deployment/web", "deploy", "--name", "app", "--lock-lease", "2s", "--rollback-on-failure", "-f", e.Write("app.yaml", web))
	e.WantPresent(web)
	darkAt("Deployment/web", "delete", "--name", "app")
	e.Patch(web, "metadata: {finalizers: null}")
}

func TestFaultUnansweredWriteIsNotRolledBack(t *testing.T) {
	e := NewEnv(t)
	settings := ConfigMap("settings")
	e.Proxy().Intercept(proxy.Every(writeOf("deployments"), proxy.Hang))
	e.Run("deploy", "--timeout", "8s", "--rollback-on-failure", "-f", e.Write("app.yaml", settings, Deployment("web", "sim/ok"))).
		Exits(70).Says("outcome unknown", "deployments/web").NeverSays("Rolling back")
	e.WantPresent(settings)
}

func TestFaultAtTheDeadlineHidesNoVerdict(t *testing.T) {
	e := NewEnv(t)
	web := Pod("web", "sim/unready")
	e.Apply(web)
	e.AwaitField(web, ".status.phase", "Running")
	p := e.Proxy()
	watch := e.Start("watch", "pod/web", "--timeout", "6s").WaitFor("readiness probe")
	p.Intercept(faultOnce(notAWatch, proxy.Status(503)))
	watch.Wait().Exits(70).Says("readiness probe", "starting app").NeverSays("outcome unknown")
}

func TestFaultClusterIsNeverReached(t *testing.T) {
	e := NewEnv(t)
	e.Proxy().GoDark()
	e.Run("plan", "--progress-timeout", "1s", "-f", e.Write("app.yaml", ConfigMap("settings"))).
		Exits(1).Says("cannot reach the cluster", strings.TrimPrefix(e.Access.Server, "https://"))
}
