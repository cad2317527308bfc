package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/rollwatch/rollwatch/internal/sandbox/proxy"
)

func wantPodImages(e *Env, app string, want ...string) {
	e.T.Helper()
	var got []string
	for _, pod := range e.Pods(app) {
		got = append(got, pod.Spec.Containers[0].Image)
	}
	if !slices.Equal(got, want) {
		e.T.Errorf("the pods of %s run %v, want %v", app, got, want)
	}
}

func TestReleaseRollbackRestoresAnUpdate(t *testing.T) {
	e := NewEnv(t)
	e.UseRoles("edit")
	app := releaseNamed(e, "app", "--rollback-on-failure")
	web, settings, secret, leaving := Deployment("web", "sim/ok"), ConfigMap("settings", "v", "1"), Secret("token", "key", "first-value"), ConfigMap("leaving")
	app.deploy(web, settings, secret, leaving).Exits(0)
	pods, added, existing := e.PodUIDs("web"), ConfigMap("added"), ConfigMap("existing", "by", "colleague")
	e.Apply(existing)

	app.deploy(web.Image("sim/crash/backoff-200ms").Logs("no database"), ConfigMap("settings", "v", "2", "extra", "2"),
		Secret("token", "key", "second-value"), added, ConfigMap("existing", "by", "us")).
		Exits(1).Says("no database", "Rolling back").NeverSays("first-value", "second-value")
	e.WantField(web, appImage, "sim/ok")
	e.WantField(settings, ".data", `{"v":"1"}`)
	e.WantField(secret, ".data.key", "Zmlyc3QtdmFsdWU=")
	e.WantField(existing, ".data.by", "colleague")
	e.WantAbsent(added)
	e.WantPresent(leaving)

	app.deploy(web, settings, secret, leaving).Exits(0)
	e.WantPresent(existing)
	e.wantSamePods("web", pods)
	app.wantReadOnly(web, settings, secret, leaving)
	app.deploy(web.Image("sim/ok:v2"), ConfigMap("settings", "w", "1"), secret).Exits(0)
	e.WantField(settings, ".data", `{"w":"1"}`)
	app.wantRecorded(web, settings, secret)
}

func TestReleaseRollbackOfAFirstInstallKeepsData(t *testing.T) {
	e := NewEnv(t)
	app := releaseNamed(e, "app", "--rollback-on-failure")
	settings, claim := ConfigMap("settings"), Claim("files")
	web := usingConfig(Deployment("web", "sim/missing"), settings)
	app.deploy(web, settings, claim).Exits(1).Says("it holds data")
	e.WantAbsent(web, settings)
	app.wantRecorded(claim)
	app.deploy(web.Image("sim/ok"), settings, claim).Exits(0)
}

func TestReleaseRollbackAfterATimeoutWithoutARelease(t *testing.T) {
	e := NewEnv(t)
	web, added := Deployment("web", "sim/ok"), ConfigMap("added")
	e.Deploy(web).Exits(0)
	e.Run("deploy", "-f", e.Write("app.yaml", web.Image("sim/unready"), added), "--rollback-on-failure", "--timeout", "8s").Exits(70).Says("Rolling back")
	e.WantField(web, appImage, "sim/ok")
	wantPodImages(e, "web", "sim/ok")
	e.WantAbsent(added)
}

func TestReleaseRollbackLooksAtWhatAFailedWriteDid(t *testing.T) {
	e := NewEnv(t)
	app := releaseNamed(e, "app", "--rollback-on-failure")
	settings := ConfigMap("settings", "v", "1").With("immutable: true").Annotate("rollwatch.io/on-immutable", "recreate")
	plain := ConfigMap("plain", "v", "1")
	app.deploy(settings, plain).Exits(0)
	uid := string(e.Get(settings).GetUID())
	object := func(r proxy.Request) bool { return r.IsWrite() && !strings.HasSuffix(r.Path, "/rollwatch.app") }

	p := e.Proxy()
	p.Intercept(proxy.First(1, object, proxy.CommitThen(proxy.Status(http.StatusBadRequest))))
	app.deploy(settings, ConfigMap("plain", "v", "2")).Exits(1).Says("The rollback succeeded")
	e.WantField(plain, ".data.v", "1")

	p.Intercept(proxy.First(1, func(r proxy.Request) bool { return object(r) && r.Method == http.MethodDelete }, proxy.Status(http.StatusForbidden)))
	app.deploy(settings.With(`data: {v: "2"}`), plain).Exits(1)
	e.WantField(settings, ".metadata.uid", uid)
}

func TestReleaseRollbackOfRecreations(t *testing.T) {
	e := NewEnv(t)
	app := releaseNamed(e, "app", "--rollback-on-failure")
	db, job := StatefulSet("db", "sim/ok").Annotate("rollwatch.io/on-immutable", "recreate"), Job("migrate", "sim/ok")
	fixed := func(value string) Object {
		return ConfigMap("fixed", "v", value).With("immutable: true").Annotate("rollwatch.io/on-immutable", "recreate")
	}
	app.deploy(db, job, fixed("1")).Exits(0)
	pods := e.PodUIDs("db")

	app.deploy(db.Spec("serviceName: other"), job.Image("sim/exit/code-1"), fixed("2")).Exits(1).Says("Job/migrate", "not rolled back")
	e.WantField(db, ".spec.serviceName", "db")
	e.WantField(fixed("1"), ".data.v", "1")
	app.wantRecorded(db, job, fixed("1"))
	app.deploy(db, job, fixed("1")).Exits(0)
	e.wantSamePods("db", pods)
}

func TestReleaseRollbackOfStatefulSets(t *testing.T) {
	const key = "rollwatch.io/replace-pods"
	db := StatefulSet("db", "sim/ok").Replicas(2)
	for name, c := range map[string]struct{ before, after Object }{
		"stuck":                 {db, db},
		"OnDelete":              {db.OnDelete().Annotate(key, "one-by-one"), db.OnDelete().Annotate(key, "one-by-one")},
		"OnDelete, newly moved": {db.OnDelete(), db.OnDelete().Annotate(key, "together")},
	} {
		t.Run(name, func(t *testing.T) {
			e := NewEnv(t)
			app := releaseNamed(e, "app", "--rollback-on-failure")
			app.deploy(c.before).Exits(0)
			app.deploy(c.after.Image("sim/missing")).Exits(1).Says("Rolling back")
			wantPodImages(e, "db", "sim/ok", "sim/ok")
			e.WantField(db, ".status.availableReplicas", "2")
		})
	}
}

func TestReleaseRollbackGoesOnPastWhatCannotGoBack(t *testing.T) {
	e := NewEnv(t)
	app := releaseNamed(e, "app", "--rollback-on-failure")
	web, sealed := Deployment("web", "sim/ok"), ConfigMap("sealed", "v", "1")
	app.deploy(web, sealed).Exits(0)
	app.deploy(web.Image("sim/missing"), sealed.With("immutable: true")).Exits(1).Says("ConfigMap/sealed", "not rolled back")
	wantPodImages(e, "web", "sim/ok")
}

func TestReleaseRollbackHookGetsWhatItUses(t *testing.T) {
	e := NewEnv(t)
	app := releaseNamed(e, "app", "--rollback-on-failure")
	settings, account := ConfigMap("settings", "v", "1"), ServiceAccount("undo")
	app.deploy(settings).Exits(0)
	check := usingConfig(Job("check", "sim/exit/code-1"), settings).Annotate("helm.sh/hook", "pre-upgrade")
	undo := Job("undo", "sim/ok").PodSpec("serviceAccountName: undo").Annotate("helm.sh/hook", "pre-rollback")
	app.deploy(ConfigMap("settings", "v", "2"), account, check, undo).Exits(1)
	e.WantField(undo, ".status.succeeded", "1")
	e.WantField(settings, ".data.v", "1")
	e.WantAbsent(account)
	app.wantRecorded(settings, check, undo)
}
