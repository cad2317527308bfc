package e2e

import (
	"testing"
)

func TestHookDeletePolicies(t *testing.T) {
	cases := []struct {
		policy                         string
		staysOnSuccess, staysOnFailure bool
	}{
		{"", true, true},
		{"before-hook-creation", true, true},
		{"hook-succeeded", false, true},
		{"hook-failed", true, false},
		{"hook-succeeded,hook-failed", false, false},
	}
	for _, c := range cases {
		t.Run("policy "+c.policy, func(t *testing.T) {
			e := NewEnv(t)
			earlier := asHook(ConfigMap("earlier"), "pre-install", -1, c.policy)
			task := asHook(RunOncePod("task", "sim/exit/code-1").Logs("out of luck"), "pre-install", 0, c.policy)
			hookRun(e, "deploy", earlier, task).Exits(1).Matches(`(?s)FAILED +Pod/task.*out of luck`)
			if stays := e.Exists(task); stays != c.staysOnFailure {
				t.Errorf("the failed hook stayed: %v", stays)
			}
			first := e.Get(earlier).GetUID()

			hookRun(e, "deploy", earlier, task.Image("sim/ok")).Exits(0).Says("leaving with status 0")
			if !c.staysOnSuccess {
				e.WantAbsent(earlier, task)
				return
			}
			e.WantField(task, ".status.phase", "Succeeded")
			if same := e.Get(earlier).GetUID() == first; same != (c.policy == "hook-failed") {
				t.Errorf("the leftover ConfigMap was updated in place: %v", same)
			}
		})
	}
}

func TestHookEvidenceOutlivesATimedOutHook(t *testing.T) {
	e := NewEnv(t)
	stuck := asHook(Job("stuck", "sim/ok").PodSpec("nodeSelector: {disk: gold}"), "pre-install", 0, "hook-failed").
		Annotate("rollwatch.io/timeout-override", "3s")
	hookRun(e, "deploy", stuck).Exits(70).Says("Job/stuck", "didn't match Pod's node affinity")
	e.WantAbsent(stuck)
}

func TestHookLeftoversBlockNoRerun(t *testing.T) {
	e := NewEnv(t)
	frozen := func(value string) Object {
		return asHook(ConfigMap("frozen", "value", value).With("immutable: true"), "pre-install", 0, "hook-succeeded")
	}
	job := asHook(Job("setup", "sim/exit/code-1"), "pre-install", 1, "hook-succeeded")
	e.Apply(frozen("old"), job) // as Helm leaves them, with no sign of their release
	e.AwaitField(job, ".status.failed", "1")

	hookRun(e, "deploy", frozen("new"), job.Image("sim/ok")).Exits(0).Matches(`ok +Job/setup`)
	e.WantAbsent(frozen("new"), job)
}

func TestHookReplacesNothingThatIsNotALeftover(t *testing.T) {
	e := NewEnv(t)
	theirs, frozen := Job("backup", "sim/exit/after-1h"), ConfigMap("frozen", "value", "old").With("immutable: true")
	e.Apply(theirs, frozen)
	uid := string(e.Get(theirs).GetUID())
	hookRun(e, "deploy", asHook(theirs.Image("sim/ok"), "pre-install", 0), asHook(frozen.With("data: {value: new}"), "pre-install", 0)).
		Exits(1).Says("Job/backup", "--adopt", "ConfigMap/frozen", "immutable")
	e.WantField(theirs, ".metadata.uid", uid)
	e.WantField(frozen, ".data.value", "old")
}

func TestHookDataIsKept(t *testing.T) {
	e := NewEnv(t)
	const events = "pre-install,pre-upgrade"
	hook := func(o Object) Object { return asHook(o, events, 0, "before-hook-creation", "hook-succeeded") }
	claim, crd := hook(Claim("data")), hook(e.CRD("Widget"))
	kept := hook(Secret("password", "value", "not-for-logs")).Annotate("helm.sh/resource-policy", "keep")
	hookRun(e, "deploy", claim, crd, kept).Exits(0).Says("PersistentVolumeClaim/data", "--prune-data")
	before := []Object{e.Get(claim), e.Get(crd), e.Get(kept)}

	hookRun(e, "deploy", claim, crd, kept).Exits(0).Says("pre-upgrade hooks")
	for _, object := range before {
		e.WantField(object, ".metadata.uid", string(object.GetUID()))
	}
	e.WantPresent(claim, crd, kept)

	hookRun(e, "deploy --prune-data", claim, crd, kept).Exits(0)
	e.WantAbsent(claim, crd)
	e.WantPresent(kept)
}

func TestHookThatOwnsAClaimIsUpdatedInPlace(t *testing.T) {
	e := NewEnv(t)
	database := asHook(e.Custom("Database", "db"), "pre-install,pre-upgrade", 0)
	hookRun(e, "deploy", e.CRD("Database"), database).Exits(0)
	uid := string(e.Get(database).GetUID())
	e.Apply(Claim("data").With("metadata: {ownerReferences: [{apiVersion: %q, kind: Database, name: db, uid: %q}]}", database.GetAPIVersion(), uid))

	hookRun(e, "deploy", e.CRD("Database"), database.Spec("size: 2")).Exits(0)
	e.WantField(database, ".metadata.uid", uid)
	e.WantField(database, ".spec.size", "2")
	e.WantPresent(Claim("data"))
}

func TestHookWithoutARelease(t *testing.T) {
	e := NewEnv(t)
	settings := ConfigMap("settings")
	setup := asHook(RunOncePod("setup", "sim/exit/code-1").Container("envFrom: [{configMapRef: {name: schema}}]"), "pre-install", 0, "hook-succeeded")
	e.Deploy(settings, ConfigMap("schema"), setup).Exits(1).Says("Pod/setup")
	e.WantPresent(setup, ConfigMap("schema"))

	// What the hook needed exists by now, but nothing has been installed.
	e.Deploy(settings, ConfigMap("schema"), setup.Image("sim/ok")).Exits(0).Matches(`ok +Pod/setup`)
	e.WantPresent(settings)
	e.WantAbsent(setup)
}

func TestHookDeleteNeedsItsManifests(t *testing.T) {
	e := NewEnv(t)
	p := e.Proxy()
	settings := ConfigMap("settings")
	hookRun(e, "deploy", hookMarkers(settings)...).Exits(0)
	p.Forget()

	e.Run("delete", "--name", "app").Exits(1).Says("has delete hooks", "-f", "--no-hooks")
	hookRun(e, "delete", settings).Exits(1).Says("has delete hooks")
	e.WantPresent(settings)

	hookRun(e, "delete --no-hooks", hookMarkers(settings)...).Exits(0)
	wantHookApplies(t, p)
	e.WantAbsent(settings, ConfigMap("pre-install"))
	wantHookReleaseGone(e)
}

func TestHookFailureBeforeDeleteRemovesNothing(t *testing.T) {
	e := NewEnv(t)
	settings, drain := ConfigMap("settings"), asHook(RunOncePod("drain", "sim/exit/code-1").Logs("still busy"), "pre-delete", 0)
	hookRun(e, "deploy", hookMarkers(settings, drain)...).Exits(0)
	hookRun(e, "delete", hookMarkers(settings, drain)...).Exits(1).Says("Pod/drain", "still busy")
	e.WantPresent(settings, drain)

	hookRun(e, "deploy", hookMarkers(settings, drain)...).Exits(0).Says("pre-upgrade hooks")
	e.WantAbsent(drain)
}

func TestHookFailureAfterDeleteCanBeRetried(t *testing.T) {
	e := NewEnv(t)
	web, account := Deployment("web", "sim/ok"), ServiceAccount("sweeper")
	sweep := asHook(Job("sweep", "sim/exit/code-1").PodSpec("serviceAccountName: sweeper").Logs("bucket is locked"), "post-delete", 0)
	hookRun(e, "deploy", web, account, sweep).Exits(0)
	hookRun(e, "delete", web, account, sweep).Exits(1).Says("Job/sweep", "bucket is locked", "Run delete again")
	e.WantAbsent(web)
	e.WantPresent(account, sweep)

	hookRun(e, "delete", web, account, sweep.Image("sim/ok")).Exits(0).Matches(`(?s)ok +Job/sweep.*deleted +ServiceAccount/sweeper`)
	e.WantAbsent(account, sweep)
	wantHookReleaseGone(e)
}

func TestHookDeleteRepeatedForDataRunsNoHookAgain(t *testing.T) {
	e := NewEnv(t)
	p := e.Proxy()
	input := hookMarkers(ConfigMap("settings"), Claim("data"))
	hookRun(e, "deploy", input...).Exits(0)
	hookRun(e, "delete", input...).Exits(0).Says("pre-delete hooks", "--prune-data")
	e.WantPresent(Claim("data"))

	p.Forget()
	hookRun(e, "delete --prune-data", input...).Exits(0).Says("none is run")
	wantHookApplies(t, p)
	e.WantAbsent(Claim("data"))
	wantHookReleaseGone(e)
}

func TestHookRunsBeforeTheReleasesNamespaceGoes(t *testing.T) {
	e := NewEnv(t)
	home := e.OtherNamespace("home")
	input := hookMarkers(Named("v1", "Namespace", home), ConfigMap("settings"))
	hookRun(e, "deploy -n "+home, input...).Exits(0).Says("pre-install hooks")
	hookRun(e, "delete --prune-data -n "+home, input...).Exits(0).Matches(`(?s)created +ConfigMap/post-delete.*deleted +Namespace/`)
	e.WantAbsent(Named("v1", "Namespace", home))
	hookRun(e, "delete --ignore-not-found -n "+home, input...).Exits(0).Says("There is no release")
}

func TestHookSecretRenderedOnlyOnceIsNotPruned(t *testing.T) {
	e := NewEnv(t)
	app, password := ConfigMap("app"), asHook(Secret("password", "value", "generated-once"), "pre-install", 0)
	hookRun(e, "deploy", app, password).Exits(0)
	hookRun(e, "deploy", app).Exits(0).Says("Secret/password", "only once")
	e.WantPresent(password)
	e.Run("delete", "--name", "app").Exits(0)
	e.WantAbsent(password)
}

func TestHookCleanUpSparesSomebodyElsesObject(t *testing.T) {
	e := NewEnv(t)
	theirs := Secret("db", "password", "their-password")
	e.Apply(theirs)
	hookRun(e, "deploy", ConfigMap("app"), asHook(Secret("db"), "pre-install", 0, "hook-succeeded")).Exits(1).Says("Secret/db", "--adopt")
	e.WantPresent(theirs)
}

func TestHookMayDeleteOrEditOrdinaryObjects(t *testing.T) {
	e := NewEnv(t)
	gone, edited, web := ConfigMap("gone"), ConfigMap("edited", "mode", "fast"), Deployment("web", "sim/ok")
	hook := asHook(Job("prepare", "sim/exit").EnvFromSecret("GATE", "gate", "open"), "pre-upgrade", 0)
	hookRun(e, "deploy", gone, edited, web, hook).Exits(0)
	e.Patch(web, "spec: {replicas: 2}")

	upgrade := hookPipe(e, "deploy --name app --grace 1h", gone, edited, web, hook).Start().WaitFor(`Secret "gate"`)
	e.Delete(gone)
	e.Delete(web)
	e.Patch(edited, "data: {mode: slow}")
	e.Apply(gateSecret())
	upgrade.Wait().Exits(0)
	e.WantPresent(gone)
	e.WantField(edited, ".data.mode", "fast")
	e.WantField(web, ".status.availableReplicas", "2")

	e.Run("delete", "--name", "app").Exits(0)
	e.WantAbsent(gone, edited, web)
}

func TestHookMayBeTheReleasesNamespace(t *testing.T) {
	e := NewEnv(t)
	home := e.OtherNamespace("home")
	for range 2 {
		hookRun(e, "deploy -n "+home, asHook(Named("v1", "Namespace", home), "pre-install,pre-upgrade", 0), ConfigMap("app")).Exits(0)
	}
	e.WantPresent(ConfigMap("app").InNamespace(home))
}
