package e2e

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestA04DriftIsRepaired(t *testing.T) {
	e := NewEnv(t)
	web, settings := Deployment("web", "sim/ok:v1").Env("MODE", "fast"), ConfigMap("settings", "a", "1", "b", "2")
	e.Deploy(web, settings).Exits(0)
	e.Patch(settings, "data: {b: null, theirs: x}")
	// The variable and the probe now hold an alternative that cannot stand beside ours.
	e.Must(e.editAsOther(web, `[{"op": "replace", "path": "/spec/template/spec/containers/0", "value": {
		"name": "app", "image": "sim/ok:v2", "readinessProbe": {"tcpSocket": {"port": 1}},
		"env": [{"name": "MODE", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]}}]`))

	e.Deploy(web, settings).Exits(0)
	e.WantField(settings, ".data", `{"a":"1","b":"2","theirs":"x"}`)
	e.WantField(web, appImage, "sim/ok:v1")
	e.WantField(web, appContainer+".env", `[{"name":"MODE","value":"fast"}]`)
	e.WantField(web, appContainer+".readinessProbe.tcpSocket", "")
}

// earlierTools are the ways in which an object may have been applied before rollwatch.
var earlierTools = map[string]func(e *Env, objects ...Object){
	"client-side": func(e *Env, _ ...Object) { e.Kubectl("apply", "-f", "old.yaml") },
	"server-side": func(e *Env, _ ...Object) { e.Kubectl("apply", "--server-side", "-f", "old.yaml") },
	"no managedFields": func(e *Env, objects ...Object) {
		e.Kubectl("apply", "-f", "old.yaml")
		for _, o := range objects {
			e.Patch(o, "metadata: {managedFields: [{}]}")
		}
	},
}

func TestA05FieldsOfKubectlAreTakenOver(t *testing.T) {
	for name, applyEarlier := range earlierTools {
		t.Run(name, func(t *testing.T) {
			e := NewEnv(t)
			base := Deployment("web", "sim/ok")
			old, keys := base.Replicas(2).Env("DROPPED", "1").Env("KEY", "plain").PodSpec("serviceAccountName: default").Label("old", "x"), Secret("keys", "key", "kept-value", "old", "lost-value")
			e.Write("old.yaml", old, keys)
			applyEarlier(e, old, keys)
			e.AwaitField(old, ".status.availableReplicas", "2")

			e.Deploy(base.EnvFromSecret("KEY", "keys", "key").Spec("strategy: {type: Recreate}"), Secret("keys", "key", "kept-value")).Exits(0)
			e.WantField(old, appContainer+".env", `[{"name":"KEY","valueFrom":{"secretKeyRef":{"key":"key","name":"keys"}}}]`)
			e.WantField(old, ".metadata.labels.old", "")
			e.WantField(old, ".spec.replicas", "2")
			e.WantField(old, ".spec.template.spec.serviceAccountName", "")
			e.WantField(old, `.metadata.annotations.deployment\.kubernetes\.io/revision`, "2")
			e.WantField(keys, ".data.old", "")
			e.WantField(keys, `.metadata.annotations.kubectl\.kubernetes\.io/last-applied-configuration`, "")
		})
	}
}

func TestApplyTakeoverRestartsNoPod(t *testing.T) {
	for name, applyEarlier := range earlierTools {
		t.Run(name, func(t *testing.T) {
			e := NewEnv(t)
			web, db, job := Deployment("web", "sim/ok").PodSpec("serviceAccountName: default"), withClaimTemplate(StatefulSet("db", "sim/ok"), "1"), Job("migrate", "sim/ok")
			claim := Claim("files").Spec("storageClassName: immediate")
			pod := RunOncePod("once", "sim/ok").PodSpec("tolerations: [{key: spot, operator: Exists}]")
			service := Service("web").Spec("type: NodePort")
			e.Write("old.yaml", web, db, job, claim, pod, service)
			applyEarlier(e, web, db, job, claim, pod, service)
			// The pull policy that the first image brought is not the default for this one.
			web = web.Image("sim/ok:v2")
			e.Write("old.yaml", web)
			applyEarlier(e, web)
			e.Write("old.yaml", web, db, job, claim, pod, service)
			e.Kubectl("rollout", "restart", "deployment/web")
			e.Run("watch", "-f", "old.yaml").Exits(0)
			specs, uids := map[Object]string{}, map[Object]string{}
			for _, o := range []Object{web, db, job, claim, pod, service} {
				specs[o], uids[o] = e.Get(o).Field(".spec"), e.Get(o).Field(".metadata.uid")
			}

			e.Run("deploy", "-f", "old.yaml").Exits(0)
			for o, spec := range specs {
				e.WantField(o, ".spec", spec)
				e.WantField(o, ".metadata.uid", uids[o])
			}
			p := e.Proxy()
			e.Run("deploy", "-f", "old.yaml").Exits(0)
			e.wantOnlyReads(p)
		})
	}
}

func TestA06ReplicasAreLeftToTheAutoscaler(t *testing.T) {
	e := NewEnv(t)
	web := Deployment("web", "sim/ok")
	e.Deploy(web.Replicas(4)).Exits(0)
	e.Deploy(web, autoscalerOf("web")).Exits(0)
	e.WantField(web, ".spec.replicas", "4")
}

func TestApplyReplicas(t *testing.T) {
	e := NewEnv(t)
	web := Deployment("web", "sim/ok")
	deploy := func(o Object, want string) {
		t.Helper()
		e.applyOnly(o).Exits(0)
		e.WantField(web, ".spec.replicas", want)
	}
	deploy(web.Replicas(2), "2")
	e.Kubectl("scale", "deployment/web", "--replicas=1")
	deploy(web.Replicas(2), "2")
	deploy(web, "2")
	deploy(web.Replicas(0), "0")
	deploy(web, "0")

	e.Apply(autoscalerOf("web"))
	deploy(web.Replicas(2), "2")
	deploy(web.Replicas(3).Label("changed", "yes"), "2")
	deploy(web.Replicas(0), "0")
}

func TestA07DroppedStringDataKeyIsGone(t *testing.T) {
	e := NewEnv(t)
	e.Deploy(Secret("keys", "a", "first", "b", "second")).Exits(0)
	e.Deploy(Secret("keys", "a", "first")).Exits(0)
	e.WantField(Secret("keys"), ".data", `{"a":"Zmlyc3Q="}`)
	e.Deploy(Secret("keys")).Exits(0)
	e.WantField(Secret("keys"), ".data", "")
}

func TestApplyStrategySwitches(t *testing.T) {
	e := NewEnv(t)
	web, db, agent := Deployment("web", "sim/ok").Replicas(0), StatefulSet("db", "sim/ok").Replicas(0), DaemonSet("agent", "sim/ok").OnPool(e.Namespace)
	chart := Deployment("chart", "sim/ok").Replicas(0)
	switched := chart.Spec("strategy: {type: Recreate}")
	switched.Object["spec"].(map[string]any)["strategy"].(map[string]any)["rollingUpdate"] = nil
	e.applyOnly(web, db, agent, chart).Exits(0)

	e.applyOnly(web.Spec("strategy: {type: Recreate}"), db.OnDelete(), agent.OnDelete(), switched).Exits(0)
	e.WantField(web, ".spec.strategy", `{"type":"Recreate"}`)
	e.WantField(chart, ".spec.strategy", `{"type":"Recreate"}`)
	e.WantField(db, ".spec.updateStrategy", `{"type":"OnDelete"}`)
	e.WantField(agent, ".spec.updateStrategy.type", "OnDelete")

	e.applyOnly(web, db, agent).Exits(0)
	e.WantField(web, ".spec.strategy.type", "RollingUpdate")
	e.WantField(db, ".spec.updateStrategy.type", "RollingUpdate")
	e.WantField(agent, ".spec.updateStrategy.type", "RollingUpdate")
}

func TestApplyDroppedServiceAccountStaysDropped(t *testing.T) {
	e := NewEnv(t)
	web := Deployment("web", "sim/ok").Replicas(0)
	e.applyOnly(web.PodSpec("serviceAccountName: powerful")).Exits(0)
	e.applyOnly(web).Exits(0)
	e.WantField(web, ".spec.template.spec.serviceAccountName", "")
}

func TestApplyGenerateNameRunsEachTime(t *testing.T) {
	e := NewEnv(t)
	job := Job("migrate", "sim/ok").With("metadata: {name: null, generateName: migrate-}")
	e.Deploy(job).Exits(0).Says("Job/migrate-")
	e.Deploy(job).Exits(0)
	jobs, err := e.Client.BatchV1().Jobs(e.Namespace).List(e.Ctx, metav1.ListOptions{})
	e.Must(err)
	if len(jobs.Items) != 2 || jobs.Items[0].Status.Succeeded+jobs.Items[1].Status.Succeeded != 2 {
		t.Errorf("want two completed Jobs, got %v", jobs.Items)
	}
}

func TestApplyMarksOnlyTopLevelMetadata(t *testing.T) {
	e := NewEnv(t)
	db := withClaimTemplate(StatefulSet("db", "sim/ok").Replicas(0), "1")
	e.Run("deploy", "--name", "app", "-f", e.Write("app.yaml", db)).Exits(0)
	e.WantField(db, `.metadata.labels.rollwatch\.io/release`, "app")
	e.WantField(db, ".spec.selector", `{"matchLabels":{"app":"db"}}`)
	e.WantField(db, ".spec.template.metadata.labels", `{"app":"db"}`)
	e.WantField(db, ".spec.volumeClaimTemplates[0].metadata.labels", `{"version":"1"}`)
}

func TestApplyRestartOnConfigChange(t *testing.T) {
	e := NewEnv(t)
	web := Deployment("web", "sim/ok").Annotate("rollwatch.io/restart-on-config-change", "true").
		EnvFromSecret("KEY", "keys", "key").PodSpec("volumes: [{name: settings, configMap: {name: settings}}]")
	settings, keys := ConfigMap("settings", "mode", "a"), Secret("keys", "key", "first-value")
	deploy := func(revision string, documents ...Document) {
		t.Helper()
		e.Deploy(documents...).Exits(0)
		e.WantField(web, `.metadata.annotations.deployment\.kubernetes\.io/revision`, revision)
	}
	deploy("1", web, settings, keys)
	deploy("1", web, settings.Label("only", "metadata"), keys, ConfigMap("unused", "a", "b"))
	deploy("1", web)
	deploy("1", keys)
	deploy("1", web, settings, keys)
	deploy("2", web, ConfigMap("settings", "mode", "b"), keys)
	deploy("3", web, ConfigMap("settings", "mode", "b"), Secret("keys", "key", "second-value"))
}
