package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/rollwatch/rollwatch/internal/sandbox/proxy"
)

func readsSecret(r proxy.Request) bool { return strings.Contains(r.Path, "/secrets/") }

// leaky prints the password from a Secret that is in the cluster but not in the input.
func leaky(e *Env, o Object) Object {
	e.Apply(Secret("db", "url", "postgres://app:swordfish@db.example.com/orders"))
	return o.Logs("login swordfish at db.example.com").EnvFromSecret("URL", "db", "url")
}

func TestOutputMasksSecretsOutsideTheInput(t *testing.T) {
	e := NewEnv(t)
	p := e.Proxy()
	wantReads := func(want int) {
		t.Helper()
		if reads := p.Requests().Where(readsSecret); len(reads) != want {
			t.Errorf("want %d reads of Secrets, got:\n%s", want, reads)
		}
		p.Forget()
	}
	e.Deploy(leaky(e, Deployment("fine", "sim/ok"))).Exits(0)
	wantReads(0)
	e.Deploy(leaky(e, Deployment("web", "sim/crash").Replicas(2))).Exits(1).Says("login *** at db.example.com").NeverSays("swordfish")
	wantReads(1)
	e.Deploy(leaky(e, RunOncePod("task", "sim/exit"))).Exits(0).Says("login *** at db.example.com").NeverSays("swordfish")
	wantReads(1)
}

func TestOutputMasksWhatAProbePrints(t *testing.T) {
	e := NewEnv(t)
	p, unready := e.Proxy(), leaky(e, Deployment("web", "sim/unready/backoff-200ms"))
	e.startDeploy("-v", unready).WaitFor("statuscode: 503").Kill()
	if reads := p.Requests().Where(readsSecret); len(reads) > 0 {
		t.Errorf("the kubelet's own words need no masking:\n%s", reads)
	}
	printing := unready.Container("readinessProbe: {httpGet: null, exec: {command: [check]}}")
	deploy := e.startDeploy("-v", printing).WaitFor("(running check): login *** at db.example.com")
	deploy.Signal(os.Interrupt).Wait().NeverSays("swordfish")

	p.Intercept(proxy.Every(readsSecret, proxy.Status(http.StatusInternalServerError)))
	e.deployWith("-v --progress-timeout 4s", printing).Exits(70).Says("Unhealthy: Readiness probe failed").NeverSays("swordfish")
}

func TestOutputWhenAPodsSecretCannotBeRead(t *testing.T) {
	const withheld = "without logs that could not be masked: Secret/db cannot be read"
	for name, c := range map[string]struct {
		fault  proxy.Fault
		notice string
		shown  bool
	}{
		"forbidden": {proxy.Status(http.StatusForbidden), "without masking the Secrets that pods use", true},
		"broken":    {proxy.Status(http.StatusInternalServerError), withheld, false},
		"silent":    {proxy.Hang, withheld, false},
	} {
		for code, workload := range []Object{RunOncePod("task", "sim/exit"), Deployment("web", "sim/crash")} {
			t.Run(name+"/"+workload.GetKind(), func(t *testing.T) {
				e := NewEnv(t)
				leaky := leaky(e, workload)
				e.Proxy().Intercept(proxy.Every(readsSecret, c.fault))
				result := e.Deploy(leaky).Exits(code).NeverSays("kubelet did not answer")
				output := result.Stdout + result.Stderr
				if strings.Count(output, c.notice) != 1 || strings.Contains(output, "swordfish") != c.shown {
					t.Errorf("want one notice %q, and log shown: %t\n%s", c.notice, c.shown, output)
				}
			})
		}
	}
}

func TestOutputMasksValuesInShortenedMessages(t *testing.T) {
	e := NewEnv(t)
	const token, spaced = "swordfish-and-marlin-and-barracuda", "two  spaces pw"
	e.Apply(e.CRD("Widget"))
	widget := e.Custom("Widget", "w")
	e.Apply(widget)
	e.SetStatus(widget, "{observedGeneration: 1, conditions: [{type: Stalled, status: 'True', reason: Bad, message: %q}]}",
		spaced+" "+strings.Repeat("x", 560)+token)
	e.Deploy(Secret("db", "token", token, "password", spaced), widget).Exits(1).Says("*** xxx", "x***…").NeverSays("swordfish", "spaces pw")
}

func TestOutputResultOfRemovals(t *testing.T) {
	e := NewEnv(t)
	held, kept := ConfigMap("held").With("metadata: {finalizers: [example.test/hold]}"), ConfigMap("kept")
	e.Run("deploy", "--name", "app", "-f", e.Write("app.yaml", held, kept)).Exits(0)
	e.Run("deploy", "--name", "app", "--prune-wait", "200ms", "-f", e.Write("app.yaml", kept)).
		Says("still being deleted").NeverSays("1 pruned", "Nothing was")
	e.Patch(held, "metadata: {finalizers: null}")
	e.AwaitGone(held)
	e.Delete(kept)
	e.Run("delete", "--name", "app").Exits(0).NeverSays("Nothing was changed")
}
