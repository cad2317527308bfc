package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rollwatch/rollwatch/internal/sandbox/proxy"
)

// runEveryCommand takes a release through every command, calling arm before each.
func runEveryCommand(e *Env, image string, arm func()) {
	run := func(args ...string) *Result {
		e.T.Helper()
		arm()
		return e.Run(args...)
	}
	census := newJobCensus(e)
	web, settings, old := Deployment("web", image), ConfigMap("settings", "mode", "fast"), ConfigMap("old")
	hook := Job("migrate", "sim/ok").Annotate("helm.sh/hook", "pre-install").Label("run", "hook")
	e.Apply(taskTemplate("task", "task-runner", "sim/exit"))

	e.Write("app.yaml", web, settings, old, hook)
	run("plan", "--name", "app", "-f", "app.yaml", "--exit-code").Exits(2).Says("Deployment/web")
	run("deploy", "--name", "app", "-f", "app.yaml").Exits(0)
	e.WantField(web, ".status.availableReplicas", "1")

	run("restart", "--deployments", "web").Exits(0)
	e.WantField(web, ".status.observedGeneration", "2")

	run("run", "--template", "task").Exits(0).Says("leaving with status 0")
	if pods := e.Pods("task"); len(pods) != 1 {
		e.T.Errorf("run made %d pods, want 1", len(pods))
	}

	e.Write("app.yaml", web.Image("sim/missing"), settings, hook)
	run("deploy", "--name", "app", "-f", "app.yaml").Exits(1).Says("Deployment/web", "sim/missing")
	run("watch", "deployment/web").Exits(1).Says("sim/missing")
	e.WantPresent(old)
	releaseNamed(e, "app").wantUnlocked()

	run("delete", "--name", "app").Exits(0)
	e.WantAbsent(web, settings, old, hook, ConfigMap("rollwatch.app"))
	if runs := census.runs()["hook"]; runs != 1 {
		e.T.Errorf("the hook ran %d times, want 1", runs)
	}
}

func TestF01EveryCommandOutlastsFaults(t *testing.T) {
	t.Parallel()
	codes := []int{500, 502, 503, 504}
	var served atomic.Int64
	serverError := func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		proxy.Status(codes[int(served.Add(1))%len(codes)])(w, r, forward)
	}
	for name, hook := range map[string]func() proxy.Hook{
		"429":          func() proxy.Hook { return proxy.First(3, proxy.Any, proxy.Throttle(1)) },
		"5xx":          func() proxy.Hook { return faultOnce(proxy.Any, serverError) },
		"410":          func() proxy.Hook { return faultOnce(proxy.Request.IsWatch, proxy.ExpireWatch) },
		"lost answers": func() proxy.Hook { return faultOnce(notAWatch, proxy.CommitThen(proxy.Drop)) },
	} {
		t.Run(name, func(t *testing.T) {
			e := NewEnv(t)
			p := e.Proxy()
			runEveryCommand(e, "sim/ok", func() { p.Intercept(hook()) })
		})
	}
}

func TestF01ConnectionsAreCut(t *testing.T) {
	e := NewEnv(t)
	e.Proxy().CutEvery(1500 * time.Millisecond)
	runEveryCommand(e, "sim/ok/ready-2s", func() {})
}

func TestF01TokenExpires(t *testing.T) {
	e := NewEnv(t)
	account := e.UseRoles("edit")
	p := e.Proxy()
	first := e.Access.Token
	e.WriteFile("token", first)
	useCredentialPlugin(e, `printf '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"%s"}}' "$(cat token)"`)

	deploy := e.Start("deploy", "--name", "app", "--grace", "5m", "-f", e.Write("app.yaml", gatedDeployment("web"))).WaitFor("gate")
	e.WriteFile("token", e.Token(account))
	p.Intercept(proxy.Every(func(r proxy.Request) bool { return r.Header.Get("Authorization") == "Bearer "+first }, proxy.Status(401)))
	p.CutConnections()
	awaitRequest(e, p, "a 401", func(r proxy.Request) bool { return r.Status == 401 })
	e.Apply(gateSecret())
	deploy.Wait().Exits(0).NeverSays(first)
	releaseNamed(e, "app").wantUnlocked()

	p.Intercept(proxy.Every(proxy.Any, proxy.Status(401)))
	e.Run("deploy", "-f", "app.yaml").Exits(1).Says("refused the credentials")
}

// useCredentialPlugin has rollwatch get its credentials from a shell script.
func useCredentialPlugin(e *Env, script string) {
	e.WriteFile("plugin", "#!/bin/sh\n"+script+"\n")
	e.Kubectl("config", "--kubeconfig", e.Kubeconfig, "unset", "users.sandbox.token")
	e.Kubectl("config", "--kubeconfig", e.Kubeconfig, "set-credentials", "sandbox", "--exec-command", e.Dir+"/plugin",
		"--exec-api-version", "client.authentication.k8s.io/v1", "--exec-interactive-mode", "Never")
}

// The two share a test because each needs a cluster of its own.
func TestF01APIServerRestartsAndF03AggregatedAPIIsDown(t *testing.T) {
	e := NewPrivateEnv(t)
	dead := Named("apiregistration.k8s.io/v1", "APIService", "v1.dead.example.test").Spec(`
		{group: dead.example.test, version: v1, groupPriorityMinimum: 100, versionPriority: 100,
		 insecureSkipTLSVerify: true, service: {namespace: %s, name: absent}}`, e.Namespace)
	e.Apply(dead)
	e.AwaitField(dead, ".status.conditions[0].reason", "ServiceNotFound")
	e.UseRoles("edit")

	web, old := gatedDeployment("web"), Named("coordination.k8s.io/v1", "Lease", "old")
	e.Run("deploy", "--name", "app", "-f", e.Write("app.yaml", ConfigMap("settings"), old)).Exits(0).NeverSays("dead.example.test")
	e.Run("watch", "lease/old").Exits(0)
	e.Run("deploy", "--progress-timeout", "1s", "-f", e.Write("needs.yaml", Named("dead.example.test/v1", "Thing", "one"))).
		Exits(70).Says("apiservice v1.dead.example.test", "Nothing was changed")

	deploy := e.Start("deploy", "--name", "app", "--grace", "5m", "--rollback-on-failure", "-f", e.Write("app.yaml", ConfigMap("settings"), web))
	deploy.WaitFor("gate")
	e.Must(e.Cluster.RestartAPIServer(e.Ctx))
	e.Apply(gateSecret())
	deploy.Wait().Exits(0)
	e.WantField(web, ".status.availableReplicas", "1")
	e.WantAbsent(old)
	e.Run("delete", "--name", "app").Exits(0)
	e.WantAbsent(web)
}

func TestFaultRestartedServerDeniesUntilReady(t *testing.T) {
	e := NewEnv(t)
	p := e.Proxy()
	deploy := e.Start("deploy", "--grace", "5m", "-f", e.Write("app.yaml", gatedDeployment("web"))).WaitFor("gate")
	p.Intercept(func(r proxy.Request) proxy.Fault {
		if r.Path == "/readyz" {
			return proxy.Status(500)
		}
		return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.WriteHeader(http.StatusForbidden)
			_, _ = fmt.Fprint(w, `{"status":"Failure","reason":"Forbidden","message":"User \"ci\" cannot watch resource \"pods\""}`)
		}
	})
	p.CutConnections()
	awaitRequest(e, p, "a question about readiness", func(r proxy.Request) bool { return r.Path == "/readyz" })
	p.Intercept(nil)
	e.Apply(gateSecret())
	deploy.Wait().Exits(0)
}

func TestFaultDiscoveryTrailsANewCRD(t *testing.T) {
	e := NewEnv(t)
	e.Deploy(e.CRD("Widget")).Exits(0)
	p, app := e.Proxy(), releaseNamed(e, "app")
	discovery := func(r proxy.Request) bool { return strings.HasSuffix(r.Path, ".example.test/v1") }
	for stale := 1; stale <= 3; stale++ {
		widget := e.Custom("Widget", fmt.Sprint("after-", stale))
		p.Intercept(proxy.First(stale, discovery, proxy.Status(http.StatusNotFound)))
		app.deploy(widget).Exits(0)
		e.WantPresent(widget)

		p.Intercept(proxy.First(stale, discovery, proxy.Status(http.StatusNotFound)))
		app.delete().Exits(0)
		e.WantAbsent(widget)
	}
	e.Deploy(e.Custom("Wigdet", "typo")).Exits(1).Says("has no kind Wigdet", "Nothing was changed")
}

func TestFaultSilentWatch(t *testing.T) {
	t.Parallel()
	// A watch that stays silent is replaced; one that is silent at a limit is read again.
	for name, limit := range map[string][]string{"no limit": nil, "timeout": {"--timeout", "8s"}, "progress": {"--progress-timeout", "8s"}} {
		t.Run(name, func(t *testing.T) {
			e := NewEnv(t)
			widget := e.Custom("Widget", "one")
			e.Apply(e.CRD("Widget"), widget)
			e.SetStatus(widget, `conditions: [{type: Ready, status: "False", message: warming up}]`)
			p := e.Proxy()
			p.Intercept(proxy.Every(proxy.Request.IsWatch, proxy.SilenceAfter(0)))
			watch := e.Start(append([]string{"watch", "-f", e.Write("app.yaml", widget)}, limit...)...).WaitFor("warming up")
			awaitRequest(e, p, "the watch", func(r proxy.Request) bool { return r.IsWatch() && r.Resource() == "widgets" })
			e.SetStatus(widget, `conditions: [{type: Ready, status: "True"}]`)
			watch.Wait().Exits(0).Says("1 succeeded")
		})
	}
}

func TestFaultConnectionDiesWithoutClosing(t *testing.T) {
	e := NewEnv(t)
	relay := newDeafRelay(e)
	// With this --request-timeout, only a ping can find the dead connection.
	deploy := e.Start("deploy", "--name", "app", "--grace", "5m", "--request-timeout", "1h", "-v", "-f", e.Write("app.yaml", gatedDeployment("web")))
	deploy.WaitFor("gate")
	relay.deafen()
	e.Apply(gateSecret())
	deploy.Wait().Exits(0).Says("connection lost")
	releaseNamed(e, "app").wantUnlocked()
}

func TestFaultRetryAfterIsHonoured(t *testing.T) {
	e := NewEnv(t)
	p := e.Proxy()
	p.Intercept(proxy.Every(proxy.Request.IsWrite, proxy.Throttle(3600)))
	e.Run("deploy", "--timeout", "8s", "-f", e.Write("app.yaml", ConfigMap("settings"))).Exits(70).Says("outcome unknown", "configmaps/settings")
	if writes := p.Writes(); len(writes) != 1 {
		t.Errorf("want one write, got:\n%s", writes)
	}
}

func TestFaultWriteTimesOutButCommits(t *testing.T) {
	e := NewEnv(t)
	p, census := e.Proxy(), newJobCensus(e)
	generated := Job("generated", "sim/ok").With("metadata: {name: null, generateName: generated-}").Label("run", "generated")
	hook := Job("hook", "sim/ok").Annotate("helm.sh/hook", "pre-install").Label("run", "hook")
	created := Job("created", "sim/ok").Annotate("rollwatch.io/deploy-method-override", "create").Label("run", "created")
	p.Intercept(faultOnce(writeOf("jobs"), proxy.CommitThen(proxy.Hang)))
	e.Run("deploy", "--name", "app", "--request-timeout", "2s", "-f", e.Write("app.yaml", generated, hook, created)).Exits(0)
	if runs := census.runs(); runs["generated"] != 1 || runs["hook"] != 1 || runs["created"] != 1 {
		t.Errorf("want one run of each, got %v", runs)
	}
}

func TestFaultLostCreationIsNotMistakenForAnothers(t *testing.T) {
	e := NewEnv(t)
	p, settings, theirs := e.Proxy(), ConfigMap("settings", "mode", "ours"), make(chan struct{})
	p.Intercept(proxy.First(1, proxy.Request.IsWrite, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		proxy.HoldUntil(theirs)(w, r, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { proxy.Drop(w, r, nil) }))
	}))
	deploy := e.Start("deploy", "-f", e.Write("app.yaml", settings))
	awaitRequest(e, p, "the write", proxy.Request.IsWrite)
	e.Apply(ConfigMap("settings", "mode", "theirs"))
	close(theirs)
	deploy.Wait().Exits(0)
	e.WantField(settings, ".data.mode", "ours")
}

func TestFaultJobRunsAndVanishesInAnOutage(t *testing.T) {
	t.Parallel()
	job := func(image string) Object {
		return Job("once", image).Spec("ttlSecondsAfterFinished: 0").Label("run", "once")
	}
	for name, c := range map[string]struct {
		job     Object
		watches proxy.Fault
		code    int
		says    string
	}{
		"it succeeded":        {job("sim/exit/after-1s"), nil, 0, "Job/once"},
		"as a hook":           {job("sim/exit/after-1s").Annotate("helm.sh/hook", "pre-install"), nil, 0, "Job/once"},
		"it failed":           {job("sim/exit/after-1s/code-3"), nil, 1, "Job/once"},
		"its history is lost": {job("sim/exit/after-1s"), proxy.ExpireWatch, 70, "it may have run"},
	} {
		t.Run(name, func(t *testing.T) {
			e := NewEnv(t)
			p, census := e.Proxy(), newJobCensus(e)
			p.Intercept(proxy.First(1, writeOf("jobs"), func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
				p.GoDark()
				forward.ServeHTTP(w, r.WithContext(e.Ctx))
			}))
			deploy := e.Start("deploy", "-f", e.Write("app.yaml", c.job))
			e.Eventually("the Job to be created", func() bool { return census.runs()["once"] > 0 })
			e.AwaitGone(c.job)
			// The watch that was open before the outage comes back last, so it is of no help.
			p.Intercept(func(r proxy.Request) proxy.Fault {
				if r.IsWatch() && r.Query.Has("allowWatchBookmarks") {
					return proxy.Status(503)
				} else if r.IsWatch() {
					return c.watches
				}
				return nil
			})
			p.ComeBack()
			deploy.WaitFor(c.says)
			p.Intercept(nil)
			deploy.Wait().Exits(c.code)
			if runs := census.runs()["once"]; runs != 1 {
				t.Errorf("the Job ran %d times", runs)
			}
		})
	}
}
