//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rollwatch/rollwatch/internal/sandbox/proxy"
)

// startSlowDeploy starts a deploy that holds the lock until finish gives its Service an address.
func startSlowDeploy(app releaseCLI, documents ...Document) (holder *Process, finish func()) {
	gate := Service("gate").Spec("type: LoadBalancer")
	holder = app.command("deploy", append(documents, gate.Annotate("sandbox.test/withhold", "true"))...).Start()
	app.e.AwaitPresent(gate)
	return holder, func() { app.e.Patch(gate, "metadata: {annotations: {sandbox.test/withhold: null}}") }
}

func heldBy(p *Process) string {
	return fmt.Sprintf("held by process %d ", p.cmd.Process.Pid)
}

func TestR06RerunAfterAKill(t *testing.T) {
	e := NewEnv(t)
	e.UseRoles("edit")
	app, base := releaseNamed(e, "app"), ConfigMap("base")
	holder, _ := startSlowDeploy(app, base)
	holder.Kill()

	p := e.Proxy()
	app.deploy(base).Exits(0).Says(heldBy(holder))
	e.WantAbsent(Service("gate"))
	app.wantRecorded(base)
	if writes := p.Writes(); !bytes.Contains(writes[0].Body, []byte(`\"seconds\":12,`)) {
		t.Errorf("the default lease would not end within 15 s of a kill: %s", writes[0].Body)
	}
}

func TestR06DeploysTakeTurns(t *testing.T) {
	e := NewEnv(t)
	app, base := releaseNamed(e, "app"), ConfigMap("base")
	holder, finish := startSlowDeploy(app, base)
	app.with("--timeout", "3s").deploy(base).Exits(70).Says("time limit")
	app.command("plan", base).Run().Exits(0).Says("locked by")

	var waiters []*Process
	for i := range 4 {
		name := fmt.Sprint("only-", i)
		waiters = append(waiters, app.command("deploy", ConfigMap("base", "last", name), ConfigMap(name)).Start())
	}
	for _, waiter := range waiters {
		waiter.WaitFor(heldBy(holder))
	}
	e.WantField(base, ".data", "")
	finish()
	for _, process := range append(waiters, holder) {
		process.Wait().Exits(0)
	}
	last := e.Get(base).Field(".data.last")
	app.wantRecorded(base, ConfigMap(last))
	for i := range waiters {
		if name := fmt.Sprint("only-", i); name != last {
			e.WantAbsent(ConfigMap(name))
		}
	}
}

func TestReleaseFirstDeploysRace(t *testing.T) {
	e := NewEnv(t)
	app, base := releaseNamed(e, "app"), ConfigMap("base")
	p, resume := e.Proxy(), make(chan struct{})
	p.Intercept(proxy.First(1, proxy.Request.IsWrite, proxy.HoldUntil(resume)))
	late := app.command("deploy", ConfigMap("base", "by", "late"), ConfigMap("late")).Start()
	e.Eventually("the first write", func() bool { return len(p.Writes()) > 0 })
	app.deploy(ConfigMap("base", "by", "early"), ConfigMap("early")).Exits(0)
	close(resume)
	late.Wait().Exits(0)
	e.WantField(base, ".data.by", "late")
	e.WantAbsent(ConfigMap("early"))
	app.wantRecorded(base, ConfigMap("late"))
}

func TestReleaseStoppedHolderWritesNothingMore(t *testing.T) {
	e := NewEnv(t)
	app := releaseNamed(e, "app", "--lock-lease", "1s", "--rollback-on-failure")
	base, gate := ConfigMap("base", "by", "holder"), Service("gate").Spec("type: LoadBalancer")
	after := Deployment("after", "sim/ok").Annotate("rollwatch.io/depends-on", "Service/gate")
	holder, finish := startSlowDeploy(app, base, after)
	holder.Signal(syscall.SIGSTOP)

	next := []Document{ConfigMap("base", "by", "successor"), gate.Annotate("note", "1")}
	app.with("--no-verify-result").deploy(next...).Exits(0)
	finish()
	holder.Signal(syscall.SIGCONT).Wait().Exits(1).Says("lost the release's lock").NeverSays("expire by itself")
	e.WantAbsent(after)
	e.WantField(base, ".data.by", "successor")
	app.wantRecorded(next...)
}

type fastClock struct{ http.ResponseWriter }

func (w fastClock) WriteHeader(code int) {
	w.Header().Set("Date", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat))
	w.ResponseWriter.WriteHeader(code)
}

func (w fastClock) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func TestReleaseLockSurvivesAGatewayWithAFastClock(t *testing.T) {
	e := NewEnv(t)
	app, base := releaseNamed(e, "app", "--lock-lease", "24s"), ConfigMap("base")
	e.Proxy().Intercept(proxy.Every(proxy.Any, func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		forward.ServeHTTP(fastClock{w}, r)
	}))
	holder, finish := startSlowDeploy(app, base)
	waiter := app.command("deploy", base).Start().WaitFor(heldBy(holder))
	version := e.Get(app.record()).GetResourceVersion()
	e.Eventually("a write to the record", func() bool { return e.Get(app.record()).GetResourceVersion() != version })
	e.WantPresent(Service("gate"))
	finish()
	holder.Wait().Exits(0)
	waiter.Wait().Exits(0)
}

func TestReleaseRecordEditedUnderTheLockIsPutRight(t *testing.T) {
	e := NewEnv(t)
	app, web := releaseNamed(e, "app"), Deployment("web", "sim/ok")
	app.deploy(web).Exits(0)
	holder := app.command("deploy", gatedDeployment("web")).Start().WaitFor("Deployment/web")
	e.Patch(app.record(), "binaryData: {record.json.gz: AAAA}")
	e.Apply(gateSecret())
	holder.Wait().Exits(0)
	app.wantRecorded(web)
}

func TestReleaseLeaseShorterThanARoundTrip(t *testing.T) {
	e := NewEnv(t)
	app := releaseNamed(e, "app", "--lock-lease", "1ms")
	app.deploy(ConfigMap("base")).Exits(0)
	app.wantRecorded(ConfigMap("base"))
}

// upgrade is a deploy that makes every kind of write.
type upgrade struct {
	app           releaseCLI
	before, after []Document
	theirs        map[string]string // name to resourceVersion
}

func prepareUpgrade(e *Env) upgrade {
	db := StatefulSet("db", "sim/ok/ready-0s").Annotate("rollwatch.io/on-immutable", "recreate")
	job := Job("migrate", "sim/exit/after-0s")
	u := upgrade{
		app:    releaseNamed(e, "app", "--lock-lease", "1s", "--allow-mass-prune"),
		before: []Document{ConfigMap("updated", "v", "1", "dropped", "1"), db, job, ConfigMap("pruned")},
		after: []Document{
			ConfigMap("updated", "v", "2"), db.Spec("serviceName: other"), job.Env("V", "2"), ConfigMap("created"), ConfigMap("taken", "v", "2"),
		},
		theirs: map[string]string{},
	}
	e.Apply(ConfigMap("theirs"), ConfigMap("lookalike").Label("rollwatch.io/release", "app").Label("rollwatch.io/release-namespace", e.Namespace))
	for _, name := range []string{"theirs", "lookalike"} {
		u.theirs[name] = e.Get(ConfigMap(name)).GetResourceVersion()
	}
	e.Kubectl("apply", "-f", e.Write("taken.yaml", ConfigMap("taken", "v", "1", "dropped", "1")))
	u.app.deploy(u.before...).Exits(0)
	return u
}

// isStep says whether a request is a write other than a renewal of the lock.
func isStep(r proxy.Request) bool {
	return r.IsWrite() && (!strings.HasSuffix(r.Path, "/rollwatch.app") || bytes.Contains(r.Body, []byte("binaryData")))
}

// killAfter lets n writes reach the cluster, and kills the deploy before it hears of the last.
func (u upgrade) killAfter(n int) {
	e := u.app.e
	p, committed := e.Proxy(), make(chan struct{})
	p.Intercept(func(r proxy.Request) proxy.Fault {
		if !isStep(r) {
			return nil
		}
		switch n--; {
		case n > 0:
			return nil
		case n < 0:
			return proxy.Hang
		}
		return proxy.CommitThen(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			close(committed)
			proxy.Hang(w, r, forward)
		})
	})
	process := u.app.command("deploy", u.after...).Start()
	select {
	case <-committed:
	case <-process.child.Done():
		e.T.Fatal("the deploy ended before that write")
	}
	process.Kill()
	p.Intercept(nil)
}

func (u upgrade) wantConverged(wanted []Document) {
	e := u.app.e
	u.app.wantRecorded(wanted...)
	names := map[string]bool{}
	for _, document := range wanted {
		o := document.(Object)
		names[o.GetName()] = true
		for _, path := range []string{".data", ".spec.serviceName", ".spec.template.spec.containers[0].env"} {
			e.WantField(o, path, o.Field(path))
		}
	}
	for _, document := range slices.Concat(u.before, u.after) {
		o := document.(Object)
		if live, found := e.Lookup(o); found && !names[o.GetName()] && live.GetLabels()["rollwatch.io/release"] != "" {
			e.T.Errorf("%s/%s is an orphan", o.GetKind(), o.GetName())
		}
	}
	for _, workload := range []string{"db", "migrate"} {
		if !names[workload] {
			e.Eventually("the pods of "+workload+" to go", func() bool { return len(e.Pods(workload)) == 0 })
		}
	}
	for name, version := range u.theirs {
		e.WantField(ConfigMap(name), ".metadata.resourceVersion", version)
	}
}

func TestR06KillAfterEachWrite(t *testing.T) {
	e := NewEnv(t)
	whole := prepareUpgrade(e)
	p := e.Proxy()
	whole.app.deploy(whole.after...).Exits(0)
	whole.wantConverged(whole.after)

	const seed = 4
	// A write that met a conflict was repeated, which another run may not have to do.
	for i := range p.Requests().Where(func(r proxy.Request) bool { return isStep(r) && r.Status < http.StatusBadRequest }) {
		t.Run(fmt.Sprintf("write %d, same manifests", i+1), func(t *testing.T) {
			e := NewEnv(t)
			u := prepareUpgrade(e)
			pods := e.PodUIDs("db")
			u.killAfter(i + 1)
			u.app.deploy(u.after...).Exits(0)
			u.wantConverged(u.after)
			e.wantSamePods("db", pods)
		})
		t.Run(fmt.Sprintf("write %d, other manifests", i+1), func(t *testing.T) {
			u := prepareUpgrade(NewEnv(t))
			u.killAfter(i + 1)
			// The StatefulSet always leaves, as its pods are the easiest thing to orphan.
			random := rand.New(rand.NewPCG(seed, uint64(i)))
			other := []Document{ConfigMap("updated", "v", "3")}
			for _, candidate := range slices.Concat(u.before[2:], u.after[3:]) {
				if random.IntN(2) == 0 {
					other = append(other, candidate)
				}
			}
			u.app.deploy(other...).Exits(0)
			u.wantConverged(other)
		})
	}
}
