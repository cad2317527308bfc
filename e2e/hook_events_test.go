package e2e

import (
	"testing"
)

func TestHookEventsThroughAReleasesLife(t *testing.T) {
	e := NewEnv(t)
	p := e.Proxy()
	settings := ConfigMap("settings", "version", "1")
	hookRun(e, "deploy", hookMarkers(settings)...).Exits(0)
	wantHookApplies(t, p, "pre-install", "settings", "post-install")

	hookRun(e, "deploy", hookMarkers(settings)...).Exits(0)
	for _, write := range p.Writes() {
		if write.Path == "/api/v1/namespaces/"+e.Namespace+"/configmaps/settings" {
			t.Errorf("an unchanged object beside hooks got %v", write)
		}
	}
	wantHookApplies(t, p, "pre-upgrade", "post-upgrade")

	settings = ConfigMap("settings", "version", "2")
	hookRun(e, "deploy --run-tests", hookMarkers(settings)...).Exits(0)
	wantHookApplies(t, p, "pre-upgrade", "settings", "post-upgrade", "test")

	hookRun(e, "deploy --no-hooks", hookMarkers(ConfigMap("settings", "version", "3"))...).Exits(0).NeverSays("pruned")
	wantHookApplies(t, p, "settings")

	hookRun(e, "delete", hookMarkers(settings)...).Exits(0).
		Matches(`(?s)created +ConfigMap/pre-delete.*deleted +ConfigMap/settings.*created +ConfigMap/post-delete`)
	wantHookApplies(t, p, "pre-delete", "post-delete")
	for _, document := range hookMarkers(settings) {
		e.WantAbsent(document.(Object))
	}
	wantHookReleaseGone(e)
}

func TestHookEventsOfARollback(t *testing.T) {
	e := NewEnv(t)
	web := Deployment("web", "sim/ok")
	hookRun(e, "deploy", hookMarkers(web)...).Exits(0)
	hookRun(e, "deploy --rollback-on-failure", hookMarkers(web.Image("sim/missing"))...).Exits(1).
		Matches(`(?s)ConfigMap/pre-upgrade.*ConfigMap/pre-rollback.*restored +Deployment/web.*ConfigMap/post-rollback`)
	e.WantField(web, appImage, "sim/ok")
	e.WantAbsent(ConfigMap("post-upgrade"))

	hookRun(e, "delete", hookMarkers(web)...).Exits(0)
	e.WantAbsent(ConfigMap("pre-rollback"), ConfigMap("post-rollback"))
}

func TestHookOfARollbackGetsWhatTheDeployNeverMade(t *testing.T) {
	e := NewEnv(t)
	hookRun(e, "deploy", ConfigMap("settings", "version", "1")).Exits(0)
	migrate := RunOncePod("migrate", "sim/exit/code-1").Container("envFrom: [{configMapRef: {name: settings}}]")
	undo := RunOncePod("undo", "sim/ok").PodSpec("serviceAccountName: undoer")
	hookRun(e, "deploy --rollback-on-failure", ConfigMap("settings", "version", "2"), ServiceAccount("undoer"),
		asHook(migrate, "pre-upgrade", 0), asHook(undo, "pre-rollback", 0)).Exits(1).Says("Pod/migrate")
	e.WantField(undo, ".status.phase", "Succeeded")
	e.WantField(ConfigMap("settings"), ".data.version", "1")
}

func TestHookInstallIsToldFromUpgrade(t *testing.T) {
	settings := ConfigMap("settings")
	failing := func(event string) Object { return asHook(RunOncePod("failing", "sim/exit/code-1"), event, 1) }
	kept := ConfigMap("kept").Annotate("helm.sh/resource-policy", "keep")
	cases := []struct {
		name, command, want string
		before              func(e *Env)
	}{
		{"no release", "deploy", "install", func(*Env) {}},
		{"no release, second deploy", "deploy", "upgrade", func(e *Env) { e.Deploy(settings).Exits(0) }},
		{"no record, object exists", "deploy --name app", "upgrade", func(e *Env) { e.Apply(settings) }},
		{"only a hook exists", "deploy --name app", "install", func(e *Env) { e.Apply(asHook(ConfigMap("pre-install"), "pre-install", 0)) }},
		{"after a failed install", "deploy --name app", "install", func(e *Env) {
			hookRun(e, "deploy", settings, failing("post-install")).Exits(1)
			e.WantPresent(settings)
		}},
		{"after a failed upgrade", "deploy --name app", "upgrade", func(e *Env) {
			e.Apply(settings)
			hookRun(e, "deploy", settings, failing("pre-upgrade")).Exits(1)
		}},
		{"adopted from another release", "deploy --name app --adopt", "upgrade", func(e *Env) {
			hookPipe(e, "deploy --name old", settings).Run().Exits(0)
		}},
		{"after a delete that left data", "deploy --name app", "install", func(e *Env) {
			hookRun(e, "deploy", settings, Claim("data")).Exits(0)
			e.Run("delete", "--name", "app").Exits(0)
		}},
		{"after a delete that left a kept object", "deploy --name app", "install", func(e *Env) {
			hookRun(e, "deploy", settings, kept).Exits(0)
			e.Run("delete", "--name", "app").Exits(0)
		}},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			e := NewEnv(t)
			c.before(e)
			hookPipe(e, c.command, hookMarkers(settings, kept)...).Run().Exits(0).Says("pre-" + c.want + " hooks")
			e.WantPresent(ConfigMap("post-" + c.want))
		})
	}
}

func TestHookOrderIsWeightThenName(t *testing.T) {
	e := NewEnv(t)
	p := e.Proxy()
	input := []Document{
		asHook(ConfigMap("after"), "post-install", -20),
		asHook(ConfigMap("ten"), "pre-install", 10),
		asHook(RunOncePod("b", "sim/ok"), "pre-install", 9),
		asHook(RunOncePod("a", "sim/exit/after-500ms"), "pre-install", 9),
		ConfigMap("zero").Annotate("helm.sh/hook", " Pre-Install , pre-upgrade"),
		asHook(ConfigMap("minus"), "pre-install", -1),
		Deployment("web", "sim/ok/ready-500ms"),
		asHook(ConfigMap("never"), "pre-delete", 0),
	}
	hookRun(e, "plan", input...).Exits(0).NeverSays("never").Says("6 hooks to run").
		Matches(`(?s)RUN +ConfigMap/minus[^\n]*pre-install hook, weight -1.*RUN +ConfigMap/zero.*RUN +Pod/a .*RUN +Pod/b .*RUN +ConfigMap/ten` +
			`.*CREATE +Deployment/web.*RUN +ConfigMap/after[^\n]*post-install hook, weight -20`)
	wantHookApplies(t, p)

	hookRun(e, "deploy", input...).Exits(0).
		Matches(`(?s)ok +Pod/a\b.*created +Pod/b\b.*ok +Deployment/web.*created +ConfigMap/after`)
	wantHookApplies(t, p, "minus", "zero", "a", "b", "ten", "web", "after")
}

func TestHookRunsInTwoEventsOfOneDeploy(t *testing.T) {
	for _, policy := range []string{"before-hook-creation", "hook-succeeded", "hook-failed"} {
		t.Run(policy, func(t *testing.T) {
			e := NewEnv(t)
			p := e.Proxy()
			account := asHook(ServiceAccount("runner"), "pre-install,post-install", 0, policy)
			twice := asHook(Job("twice", "sim/ok").PodSpec("serviceAccountName: runner").Logs("at work"), "pre-install,post-install", 0, policy)
			hookRun(e, "deploy", account, twice, ConfigMap("settings")).Exits(0).Matches(`(?s)at work.*ConfigMap/settings.*at work`)
			wantHookApplies(t, p, "runner", "twice", "settings", "runner", "twice")

			e.Run("delete", "--name", "app").Exits(0)
			e.WantAbsent(account, twice)
		})
	}
}

func TestHookLogsStreamWhileItRuns(t *testing.T) {
	e := NewEnv(t)
	migrate := asHook(Job("migrate", "sim/exit/after-1h").Logs("altering table"), "pre-install", 0)
	killed := hookPipe(e, "deploy --name app --lock-lease 1s", migrate, ConfigMap("settings")).Start().WaitFor("altering table")
	e.WantField(migrate, ".status.succeeded", "")
	killed.Kill()

	// What the killed run left is still running, and is replaced.
	hookRun(e, "deploy", migrate.Image("sim/ok"), ConfigMap("settings")).Exits(0).Says("pre-install hooks")
	e.WantField(migrate, ".status.succeeded", "1")
}

func TestHookTestsDecideOnlyWhenAskedFor(t *testing.T) {
	e := NewEnv(t)
	settings, check := ConfigMap("settings"), asHook(RunOncePod("check", "sim/exit/code-3").Logs("no answer"), "test-success", 0)
	hookRun(e, "deploy", settings, check).Exits(0)
	e.WantAbsent(check)
	hookRun(e, "deploy --run-tests", settings, check).Exits(1).Says("Pod/check", "no answer")
	e.WantPresent(check)
	hookRun(e, "deploy", settings, check).Exits(0)
	e.WantAbsent(check)

	hookRun(e, "deploy --run-tests", settings, check, Deployment("web", "sim/missing")).Exits(1).Says("Deployment/web")
	e.WantAbsent(check)
}

func TestHookPreEventChangesOnlyWhatItUses(t *testing.T) {
	e := NewEnv(t)
	role, binding := hookRights("migrator-role", "migrator-binding", "migrator")
	otherRole, otherBinding := hookRights("other-role", "other-binding", "other")
	used := []Object{
		ConfigMap("schema"), Secret("db", "password", "not-for-logs"), Secret("registry"), role, binding,
		ServiceAccount("migrator").With("imagePullSecrets: [{name: registry}]"),
	}
	unused := []Object{Secret("unused"), ServiceAccount("other"), otherRole, otherBinding, Service("web"), Deployment("web", "sim/ok")}
	migrate := Job("migrate", "sim/exit/code-1").Logs("bad column").EnvFromSecret("PASSWORD", "db", "password").
		PodSpec("{serviceAccountName: migrator, volumes: [{name: schema, configMap: {name: schema}}]}")
	input := []Document{asHook(migrate, "pre-upgrade", 0), asHook(ConfigMap("later"), "pre-upgrade", 1), ConfigMap("settings", "version", "2")}
	for _, object := range append(used, unused...) {
		input = append(input, object)
	}

	hookRun(e, "deploy", ConfigMap("settings", "version", "1"), ConfigMap("old")).Exits(0)
	hookRun(e, "deploy", input...).Exits(1).Says("Job/migrate", "bad column")
	e.WantPresent(append(used, ConfigMap("old"))...)
	e.WantAbsent(append(unused, ConfigMap("later"))...)
	e.WantField(ConfigMap("settings"), ".data.version", "1")
}

func TestHookThatCannotStartFails(t *testing.T) {
	job := Job("setup", "sim/ok")
	cases := map[string]struct {
		hook  Object
		cause string
	}{
		"image":             {job.Image("sim/missing"), "sim/missing"},
		"account":           {job.PodSpec("serviceAccountName: nobody"), `"nobody"`},
		"secret":            {job.EnvFromSecret("A", "nowhere", "a"), `"nowhere"`},
		"pod that restarts": {Pod("setup", "sim/missing"), "sim/missing"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			e := NewEnv(t)
			hookRun(e, "deploy --grace 1s", asHook(c.hook, "pre-install", 0), ConfigMap("settings")).Exits(1).Says("/setup", c.cause)
			e.WantAbsent(ConfigMap("settings"))
		})
	}
}

func TestHookMistakesStopEveryWrite(t *testing.T) {
	e := NewEnv(t)
	p := e.Proxy()
	hookRun(e, "deploy", ConfigMap("settings"),
		asHook(ConfigMap("a"), "pre-instal", 0),
		asHook(ConfigMap("b"), "pre-delete", 0, "hook-sucseeded"),
		asHook(ConfigMap("c"), "test", 0).Annotate("helm.sh/hook-weight", "first"),
	).Exits(1).Says("<stdin>:", "ConfigMap/a", "pre-instal", "ConfigMap/b", "hook-sucseeded", "ConfigMap/c", `"first" is not a whole number`)
	e.wantNoWrites(p)

	invalid := asHook(Job("late", "sim/ok").PodSpec("restartPolicy: Sometimes"), "post-install", 0)
	hookRun(e, "deploy", hookMarkers(invalid)...).Exits(1).Says("Job/late", "Sometimes")
	wantHookApplies(t, p)
}

func TestHookMayDeleteAnOrdinaryJob(t *testing.T) {
	e := NewEnv(t)
	job := Job("bootstrap", "sim/ok")
	// The hook cannot start until the Secret exists, which is after the Job is gone.
	tidy := asHook(RunOncePod("tidy", "sim/ok/backoff-100ms").EnvFromSecret("A", "go", "a"), "post-install", 0)
	run := hookPipe(e, "deploy --name app --grace 1m", job, tidy, ConfigMap("settings")).Start().WaitFor("Pod/tidy")
	e.Delete(job)
	e.AwaitGone(job)
	e.Apply(Secret("go", "a", "b"))
	run.Wait().Exits(0)
	hookRun(e, "deploy", tidy, ConfigMap("settings")).Exits(0)
}

func TestHookThatWorkloadsWaitForRunsWithoutVerification(t *testing.T) {
	e := NewEnv(t)
	migrate := asHook(RunOncePod("migrate", "sim/ok"), "post-install", 0)
	hookRun(e, "deploy --no-verify-result", Deployment("web", "sim/unready"), migrate).Exits(0)
	e.WantField(migrate, ".status.phase", "Succeeded")
}
