package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/rollwatch/rollwatch/internal/sandbox/proxy"
)

func TestR01OnlyOursIsPruned(t *testing.T) {
	e := NewEnv(t)
	e.UseRoles("edit")
	app := releaseNamed(e, "app")
	theirs := ConfigMap("theirs")
	lookalike := ConfigMap("lookalike").Label("rollwatch.io/release", "app").Label("rollwatch.io/release-namespace", e.Namespace)
	e.Kubectl("apply", "-f", e.Write("theirs.yaml", theirs, lookalike))

	a, b, old, replaced := ConfigMap("a"), Secret("b", "password", "correct-horse"), ConfigMap("old"), ConfigMap("replaced")
	app.deploy(a, b, old, replaced).Exits(0).NeverSays("pruned")
	copied := replaced.With("metadata: {labels: %s}", e.Get(replaced).Field(".metadata.labels"))
	e.Delete(replaced)
	e.Apply(copied)

	app.command("plan", a, b).Run().Exits(0).Says("ConfigMap/old").NeverSays("ConfigMap/replaced", "theirs", "lookalike")
	e.WantPresent(old)
	app.deploy(a, b).Exits(0).Says("ConfigMap/old")
	e.WantAbsent(old)
	e.WantPresent(theirs, lookalike, replaced)
	app.wantRecorded(a, b)
	app.wantReadOnly(a, b)
}

func TestR02DataAndWhatPodsUseAreKept(t *testing.T) {
	e := NewEnv(t)
	e.UseRoles("edit")
	app := releaseNamed(e, "app", "--allow-mass-prune")
	claim, owner := Claim("files"), withClaimPolicy(StatefulSet("db", "sim/ok"), "Delete")
	retaining := withClaimPolicy(StatefulSet("queue", "sim/ok"), "Retain")
	v1, v2, held := ConfigMap("conf-1"), ConfigMap("conf-2"), StatefulSet("cache", "sim/ok").OnDelete()
	app.deploy(claim, owner, retaining, v1, usingConfig(held, v1)).Exits(0)

	next := []Document{v2, usingConfig(held, v2)}
	reasons := []string{"it holds data", "could delete its PersistentVolumeClaims", "pod cache-0 still uses it"}
	app.command("plan", next...).Run().Exits(0).Says(reasons...)
	app.deploy(next...).Exits(0).Says(reasons...)
	e.WantPresent(claim, owner, v1, Claim("data-db-0"), Claim("data-queue-0"))
	e.WantAbsent(retaining)
	app.wantRecorded(claim, owner, v1, v2, held)
	app.wantReadOnly(next...).Says(reasons...)

	pods := e.PodUIDs("cache")
	e.Delete(Pod("cache-0", "sim/ok"))
	e.Eventually("a new pod", func() bool { now := e.PodUIDs("cache"); return len(now) == 1 && now[0] != pods[0] })
	app.with("--prune-data").deploy(next...).Exits(0)
	e.WantAbsent(claim, owner, v1)
	app.wantRecorded(next...)
}

func TestR03LeftoversOfAFailedDeployArePrunedLater(t *testing.T) {
	e := NewEnv(t)
	app := releaseNamed(e, "app")
	web, v1, v2, v3 := Deployment("web", "sim/ok"), ConfigMap("conf-1"), ConfigMap("conf-2"), ConfigMap("conf-3")
	app.deploy(v1, usingConfig(web, v1)).Exits(0)
	app.deploy(v2, usingConfig(web, v2).Image("sim/missing")).Exits(1)
	app.wantRecorded(v1, v2, web)
	app.deploy(v3, usingConfig(web, v3)).Exits(0)
	e.WantAbsent(v1, v2)
	app.wantRecorded(v3, web)
}

func TestR04TruncatedInputChangesNothing(t *testing.T) {
	e := NewEnv(t)
	app := releaseNamed(e, "app")
	var all []Document
	for i := range 5 {
		all = append(all, ConfigMap(fmt.Sprint("c", i)))
	}
	app.deploy(all...).Exits(0)

	p := e.Proxy()
	first := ConfigMap("c0", "changed", "yes")
	app.with("--allow-mass-prune").deploy().Exits(1).Matches("empty|no objects")
	app.deploy(first).Exits(1).Says("would prune 4", "--allow-mass-prune")
	app.command("plan", first).Run().Exits(1).Says("would prune 4")
	app.deploy(Secret("a"), Secret("b"), Secret("c"), Secret("d"), Secret("e")).Exits(1).Says("shares no object")
	e.wantNoWrites(p)
	app.with("--allow-mass-prune").deploy(first).Exits(0)
	app.wantRecorded(first)
}

func TestR05WhatChangesItsFormIsNotPruned(t *testing.T) {
	e := NewEnv(t)
	app, other := releaseNamed(e, "app"), releaseNamed(e, "other")
	base, moved, hook := ConfigMap("base"), ConfigMap("moved"), ConfigMap("hook")
	scaler := func(version string) Object {
		return Named("autoscaling/"+version, "HorizontalPodAutoscaler", "web").
			Spec("{maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}")
	}
	app.deploy(base, moved, hook, scaler("v1")).Exits(0)
	uids := func() []string {
		return []string{string(e.Get(moved).GetUID()), string(e.Get(hook).GetUID()), string(e.Get(scaler("v2")).GetUID())}
	}
	before := uids()

	other.deploy(moved).Exits(1).Says(`belongs to release "app"`, "--adopt")
	other.with("--adopt").deploy(moved).Exits(0)
	app.deploy(base, moved, hook, scaler("v1")).Exits(1).Says(`belongs to release "other"`)
	app.deploy(base, hook.Annotate("helm.sh/hook", "pre-install"), scaler("v2")).Exits(0).NeverSays("pruned")
	if after := uids(); !slices.Equal(before, after) {
		t.Errorf("the UIDs went from %v to %v", before, after)
	}
	app.wantRecorded(base, hook, scaler("v2"))
	other.wantRecorded(moved)
}

func TestReleaseNoPruneAndKeep(t *testing.T) {
	e := NewEnv(t)
	app := releaseNamed(e, "app")
	base, old := ConfigMap("base"), ConfigMap("old")
	kept, helmKept := Claim("kept").Annotate("rollwatch.io/keep", "true"), ConfigMap("helm").Annotate("helm.sh/resource-policy", "keep")
	app.deploy(base, old, kept, helmKept).Exits(0)

	app.with("--no-prune").deploy(base).Exits(0).Says("pruning is off")
	app.wantRecorded(base, old, kept, helmKept)
	app.with("--prune-data").deploy(base).Exits(0).Says("annotated to be kept")
	e.WantAbsent(old)
	e.WantPresent(kept, helmKept)
	app.wantRecorded(base)
	releaseNamed(e, "other").deploy(helmKept).Exits(0)
}

func TestReleasePruneReportsAFinalizer(t *testing.T) {
	e := NewEnv(t)
	app := releaseNamed(e, "app", "--prune-wait", "300ms")
	base, held := ConfigMap("base"), ConfigMap("held").With("metadata: {finalizers: [example.test/hold]}")
	app.deploy(base, held).Exits(0)
	app.deploy(base).Exits(0).Says("ConfigMap/held", "held by finalizer example.test/hold")
	app.wantRecorded(base, held)
	app.wantReadOnly(base).Says("held by finalizer example.test/hold")

	e.Patch(held, "metadata: {finalizers: null}")
	app.deploy(base).Exits(0)
	app.wantRecorded(base)
}

func TestReleaseKeepsNamespacesAndCRDs(t *testing.T) {
	e := NewEnv(t)
	app := releaseNamed(e, "app", "--allow-mass-prune")
	base, crd, widget := ConfigMap("base"), e.CRD("Widget"), e.Custom("Widget", "w")
	space := Named("v1", "Namespace", e.OtherNamespace("extra"))
	inside := ConfigMap("inside").InNamespace(space.GetName())
	app.with("--status-wait", "0").deploy(base, crd, widget, space, inside).Exits(0)
	claim := Claim("owned").With("metadata: {ownerReferences: [{apiVersion: %s/v1, kind: Widget, name: w, uid: %s}]}", e.Group(), e.Get(widget).GetUID())
	e.Apply(claim)

	app.deploy(base, inside).Exits(0).Says("it holds data", "could delete its PersistentVolumeClaims")
	app.wantRecorded(base, crd, widget, space, inside)
	app.with("--prune-data").deploy(base, inside).Exits(0).Says("deleting it would delete ConfigMap/inside")
	e.WantAbsent(crd, widget)
	app.wantRecorded(base, space, inside)
}

func TestReleaseRefusesAPruneThatCannotWork(t *testing.T) {
	e := NewEnv(t)
	app := releaseNamed(e, "app")
	base, guarded, role := ConfigMap("base"), Secret("guarded"), Named(rbacVersion, "Role", "reader")
	app.deploy(base, guarded, role).Exits(0)
	changed := ConfigMap("base", "v", "2")

	e.UseRoles("edit")
	app.deploy(changed, guarded).Exits(1).Says("Role/reader", "cannot be read")
	e.WantField(base, ".data", "")
	app.with("--no-prune").deploy(changed, guarded).Exits(0).Says("Role/reader", "cannot read it")
	app.wantRecorded(base, guarded, role)
}

func TestReleaseSelectors(t *testing.T) {
	e := NewEnv(t)
	a1, a2, b := ConfigMap("a1").Label("team", "a"), ConfigMap("a2").Label("team", "a"), ConfigMap("b").Label("team", "b")
	all := e.Write("all.yaml", a1, a2, b)
	e.Run("deploy", "-f", all, "--selector", "team=a").Exits(1).Says("ConfigMap/b", "--selector-as-filter")
	e.Run("deploy", "-f", all, "--selector", "team=c", "--selector-as-filter").Exits(1).Says("no object matches")
	e.Run("deploy", "-f", all, "--selector", "team=a", "--selector-as-filter").Exits(0)
	e.WantAbsent(b)
	e.Run("deploy", "-f", all, "--selector", "team=b", "--selector-as-filter").Exits(0)
	e.Run("deploy", "-f", e.Write("a.yaml", a1), "--selector", "team=a").Exits(0)
	e.WantAbsent(a2)
	e.WantPresent(a1, b)
}

func TestReleaseProtectedNamespacesApplyToPositionalsOnly(t *testing.T) {
	e := NewEnv(t)
	settings := ConfigMap("settings")
	args := []string{"deploy", "-f", e.Write("app.yaml", settings), "--protected-namespaces=" + e.Namespace}
	positional := slices.Concat([]string{"deploy", e.Namespace, "sandbox"}, args[1:])
	e.Run(positional...).Exits(1).Says("protected", "--no-prune")
	e.WantAbsent(settings)
	e.Run(append(positional, "--no-prune")...).Exits(0).Says("protected")
	e.Run(append(args, "--name", "krane")...).Exits(0).NeverSays("protected")
}

func TestReleaseMembershipSurvivesAPlainDeploy(t *testing.T) {
	e := NewEnv(t)
	app := releaseNamed(e, "app")
	base, patched, extra := ConfigMap("base"), ConfigMap("patched"), ConfigMap("extra")
	app.deploy(base, patched).Exits(0)
	version := e.Get(app.record()).GetResourceVersion()

	e.Deploy(ConfigMap("patched", "hot", "fix"), extra).Exits(0)
	e.WantField(app.record(), ".metadata.resourceVersion", version)
	app.deploy(base).Exits(0)
	e.WantAbsent(patched)
	e.WantPresent(extra)
}

func TestReleaseRefusesARecordItCannotRead(t *testing.T) {
	e := NewEnv(t)
	app := releaseNamed(e, "app")
	base, added := ConfigMap("base"), ConfigMap("added")
	app.deploy(base).Exits(0)
	app.deploy(base, app.record()).Exits(1).Says("only rollwatch may write")

	e.Patch(app.record(), `data: {format: "2"}`)
	app.deploy(base, added).Exits(1).Says("format 2", "upgrade rollwatch")
	app.delete().Exits(1).Says("format 2")
	e.Patch(app.record(), `{data: {format: "1"}, binaryData: {record.json.gz: AAAA}}`)
	app.deploy(base, added).Exits(1).Says("damaged")
	e.WantAbsent(added)

	e.Delete(app.record())
	app.deploy(added).Exits(0)
	e.WantPresent(base)
}

func TestReleaseAdoptsALiveHelmRelease(t *testing.T) {
	for _, serverSide := range []string{"true", "false"} {
		t.Run("server-side="+serverSide, func(t *testing.T) {
			e := NewEnv(t)
			e.UseRoles("edit")
			app, web := releaseNamed(e, "app"), Deployment("web", "sim/ok").Replicas(2)
			e.WriteFile("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")
			e.Write("chart/templates/all.yaml", web, Service("web"), ConfigMap("settings", "kept", "1", "dropped", "2"))
			e.Helm("install", "app", "chart", "--server-side="+serverSide)
			e.AwaitField(web, ".status.availableReplicas", "2")
			pods := e.PodUIDs("web")

			next := []Document{web, Service("web"), ConfigMap("settings", "kept", "1")}
			app.deploy(next...).Exits(1).Says(`Helm release "app"`, "--adopt")
			app.with("--adopt").deploy(next...).Exits(0).Says("helm uninstall would delete them", "owner=helm,name=app")
			e.wantSamePods("web", pods)
			e.WantField(ConfigMap("settings"), ".data", `{"kept":"1"}`)
			app.wantRecorded(next...)
			app.wantReadOnly(next...).NeverSays("Helm")
		})
	}
}

func TestReleaseIgnoresTheMarksOfDeadReleases(t *testing.T) {
	e := NewEnv(t)
	helm := ConfigMap("helm").Annotate("meta.helm.sh/release-name", "gone")
	labelled := ConfigMap("labelled").Label("rollwatch.io/release", "gone").Label("rollwatch.io/release-namespace", e.Namespace)
	e.Apply(helm, labelled)
	app := releaseNamed(e, "app")
	app.deploy(ConfigMap("helm"), ConfigMap("labelled")).Exits(0)
	app.wantRecorded(helm, labelled)
}

func TestReleaseFailedPruneIsNotRolledBack(t *testing.T) {
	e := NewEnv(t)
	app := releaseNamed(e, "app", "--rollback-on-failure")
	base, old := ConfigMap("base", "v", "1"), ConfigMap("old")
	app.deploy(base, old).Exits(0)
	e.Proxy().Intercept(proxy.Every(func(r proxy.Request) bool { return r.Method == http.MethodDelete && r.IsWrite() }, proxy.Status(http.StatusForbidden)))
	app.deploy(ConfigMap("base", "v", "2")).Exits(1).Says("ConfigMap/old", "cannot be deleted").NeverSays("Rolling back")
	e.WantField(base, ".data.v", "2")
	app.wantRecorded(base, old)
}
