package e2e

import (
	"testing"
)

// writeHookChart writes a chart with a CRD, a generated password, and hooks of which one uses that password.
func writeHookChart(e *Env) {
	e.WriteFile("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	e.WriteFile("chart/values.yaml", "{tag: v1, banner: true}")
	e.Write("chart/crds/widget.yaml", e.CRD("Widget"))
	e.WriteFile("chart/templates/secret.yaml", `
{{- $live := lookup "v1" "Secret" .Release.Namespace "db" }}
apiVersion: v1
kind: Secret
metadata: {name: db}
data:
  password: {{ dig "data" "password" (randAlphaNum 20 | b64enc) $live }}
`)
	e.WriteFile("chart/templates/settings.yaml", `
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  mode: fast
  {{- if .Values.banner }}
  banner: hello
  {{- end }}
`)
	e.Write("chart/templates/rest.yaml",
		Deployment("web", "sim/ok:{{.Values.tag}}"),
		asHook(RunOncePod("seed", "sim/ok"), "post-install", 0),
		asHook(Job("migrate", "sim/ok:{{.Values.tag}}").EnvFromSecret("PASSWORD", "db", "password"), "post-install,pre-upgrade", 0),
		asHook(RunOncePod("farewell", "sim/ok"), "pre-delete", 0),
		asHook(RunOncePod("check", "sim/exit/code-1"), "test", 0),
	)
}

// pipeHookChart is the documented pipe.
func pipeHookChart(e *Env, command string, helmFlags ...string) *Result {
	e.T.Helper()
	flags := []string{"template", "app", "./chart", "-n", e.Namespace, "--dry-run=server", "--take-ownership", "--include-crds"}
	return hookPipe(e, command+" --name app -n "+e.Namespace).Stdin(e.Helm(append(flags, helmFlags...)...)).Run()
}

func TestHookChartThroughTheHelmPipe(t *testing.T) {
	e := NewEnv(t)
	writeHookChart(e)
	p := e.Proxy()
	web, db := Deployment("web", ""), Secret("db")
	pipeHookChart(e, "deploy").Exits(0).Says("Pod/seed", "Job/migrate").NeverSays("farewell", "Pod/check")
	password := e.Get(db).Field(".data.password")

	p.Forget()
	pipeHookChart(e, "deploy").Exits(0)
	wantHookApplies(t, p, "migrate")

	pipeHookChart(e, "deploy", "--set", "tag=v2").Exits(0)
	wantHookApplies(t, p, "migrate", "web")
	e.WantField(web, appImage, "sim/ok:v2")
	e.WantField(db, ".data.password", password)

	pipeHookChart(e, "delete").Exits(0).Matches(`ok +Pod/farewell`)
	e.WantAbsent(web, db, Job("migrate", ""), Pod("seed", ""), Pod("farewell", ""))
	e.WantPresent(e.CRD("Widget"))
}

func TestHookChartMovesOverFromHelm(t *testing.T) {
	e := NewEnv(t)
	writeHookChart(e)
	web, db, migrate := Deployment("web", ""), Secret("db"), Job("migrate", "")
	e.Helm("install", "app", "./chart", "-n", e.Namespace)
	e.AwaitField(web, ".status.availableReplicas", "1")
	pods, password, leftover := e.PodUIDs("web"), e.Get(db).Field(".data.password"), e.Get(migrate).GetUID()

	pipeHookChart(e, "deploy").Exits(1).Says("Helm release", "--adopt")
	e.WantField(migrate, ".metadata.uid", string(leftover))

	pipeHookChart(e, "deploy --adopt").Exits(0).Says("pre-upgrade hooks").NeverSays("post-install")
	e.wantSamePods("web", pods)
	e.WantField(db, ".data.password", password)

	e.Kubectl("delete", "secret", "-n", e.Namespace, "-l", "owner=helm,name=app")
	pipeHookChart(e, "deploy", "--set", "banner=false").Exits(0)
	e.WantField(ConfigMap("settings"), ".data", `{"mode":"fast"}`)
}

func TestHookChartWithInstancesOfItsOwnCRD(t *testing.T) {
	e := NewEnv(t)
	writeHookChart(e)
	widget := e.Custom("Widget", "first")
	e.Write("chart/templates/widget.yaml", widget)
	hookPipe(e, "deploy").Stdin(e.Helm("show", "crds", "./chart")).Run().Exits(0)

	pipeHookChart(e, "deploy --status-wait 0s").Exits(0).Says("post-install hooks").NeverSays("pre-upgrade")
	e.WantPresent(widget)
}
