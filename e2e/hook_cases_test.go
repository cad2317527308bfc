package e2e

import (
	"testing"
)

func imagePullHooks(suffix, image string) (puller, awaiter Object) {
	const events = "pre-install,pre-upgrade"
	return asHook(DaemonSet("puller"+suffix, "sim/ok"), events, -10, "before-hook-creation", "hook-succeeded"),
		asHook(Job("awaiter"+suffix, image).Logs("pulling images"), events, 10, "before-hook-creation", "hook-succeeded")
}

func TestH01FailedEventStaysUntilTheNextSuccess(t *testing.T) {
	e := NewEnv(t)
	web := Deployment("web", "sim/ok")
	puller, awaiter := imagePullHooks("", "sim/exit/code-1")
	hookRun(e, "deploy", web, puller, awaiter).Exits(1).Says("Job/awaiter", "pulling images", "pre-install hook stays for inspection")
	e.WantAbsent(web)
	e.WantPresent(puller, awaiter)

	hookRun(e, "deploy", web, puller, awaiter.Image("sim/ok")).Exits(0)
	e.WantPresent(web)
	e.WantAbsent(puller, awaiter)
}

func TestH02ChangingHookNamesLeaveNoOrphan(t *testing.T) {
	e := NewEnv(t)
	web := Deployment("web", "sim/ok")
	var hooks []Object
	for _, suffix := range []string{"-1", "-2"} {
		puller, awaiter := imagePullHooks(suffix, "sim/exit/code-1")
		hookRun(e, "deploy", web, puller, awaiter).Exits(1).Says("Job/awaiter" + suffix)
		hooks = append(hooks, puller, awaiter)
	}
	e.WantPresent(hooks...)

	puller, awaiter := imagePullHooks("-3", "sim/ok")
	hookRun(e, "deploy", web, puller, awaiter).Exits(0)
	e.WantPresent(web)
	e.WantAbsent(append(hooks, puller, awaiter)...)
}

func TestH03AccountComesBeforeAJobOfTheSameWeight(t *testing.T) {
	e := NewEnv(t)
	p := e.Proxy()
	role, binding := hookRights("y-role", "x-binding", "z-init")
	job := asHook(Job("a-init", "sim/ok").PodSpec("serviceAccountName: z-init"), "pre-install", 0)
	hookRun(e, "deploy", job, asHook(binding, "pre-install", 0), asHook(role, "pre-install", -1), asHook(ServiceAccount("z-init"), "pre-install", 0)).Exits(0)
	wantHookApplies(t, p, "y-role", "z-init", "x-binding", "a-init")
	e.WantField(job, ".status.succeeded", "1")
}

func hookRights(roleName, bindingName, account string) (role, binding Object) {
	return Named(rbacVersion, "Role", roleName), Named(rbacVersion, "RoleBinding", bindingName).With(
		"{roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %q}, subjects: [{kind: ServiceAccount, name: %q}]}", roleName, account)
}

func TestH04DeployRunsNoDeleteHook(t *testing.T) {
	e := NewEnv(t)
	p := e.Proxy()
	settings, cleanup := ConfigMap("settings"), asHook(Job("cleanup", "sim/ok"), "pre-delete", 0)
	hookRun(e, "deploy", settings, cleanup).Exits(0).NeverSays("Job/cleanup")
	e.WantPresent(settings)
	e.WantAbsent(cleanup)

	p.Forget()
	hookRun(e, "deploy", settings, cleanup).Exits(0)
	e.wantNoWrites(p)
}

func TestH05DeleteAfterAFailedInstall(t *testing.T) {
	e := NewEnv(t)
	web, account := Deployment("web", "sim/ok"), ServiceAccount("cleaner")
	role, binding := hookRights("cleaner-role", "cleaner-binding", "cleaner")
	// This hook comes after the one that fails, so the install never makes it either.
	token := asHook(Secret("token", "value", "not-for-logs"), "pre-install", 1)
	setup := asHook(Job("setup", "sim/exit/code-1"), "pre-install", 0)
	cleanup := asHook(Job("cleanup", "sim/ok").PodSpec("serviceAccountName: cleaner").EnvFromSecret("TOKEN", "token", "value"), "pre-delete", 0)

	hookRun(e, "deploy", web, account, role, binding, token, setup, cleanup).Exits(1).Says("Job/setup")
	e.WantAbsent(web, account, token)

	hookRun(e, "delete", web, account, role, binding, token, setup, cleanup).Exits(0).
		Matches(`(?s)created +RoleBinding/cleaner-binding.*ok +Job/cleanup`).NeverSays("Deployment/web")
	e.WantAbsent(web, account, role, binding, token, setup, cleanup)
	wantHookReleaseGone(e)

	hookRun(e, "deploy", web, account, role, binding, token, setup.Image("sim/ok"), cleanup).Exits(0).Says("pre-install hooks")
	e.WantPresent(web, account)
}
