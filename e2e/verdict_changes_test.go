package e2e

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestVerdictIsTakenBack(t *testing.T) {
	t.Parallel()
	web, slow := Deployment("web", "sim/ok"), Deployment("slow", "sim/unready")
	start := func(e *Env, web Object) *Process {
		return e.startDeploy("--verbose --crash-wait 1ms -o json", web, slow).WaitFor("Deployment/web after")
	}
	wantOneFailure := func(r *Result, cause string) {
		r.Exits(1).Says(cause).Matches(`"succeeded":\s*0,\s*"failed":\s*1,`)
	}
	t.Run("deleted", func(t *testing.T) {
		e := NewEnv(t)
		deploy := start(e, web)
		e.Delete(web)
		wantOneFailure(deploy.Wait(), "it was deleted during the wait")
	})
	t.Run("superseded", func(t *testing.T) {
		e := NewEnv(t)
		deploy := start(e, web)
		e.Kubectl("set", "image", "deployment/web", "app=sim/ok:other")
		wantOneFailure(deploy.Wait(), "sim/ok:other")
	})
	t.Run("crashing", func(t *testing.T) {
		wantOneFailure(start(NewEnv(t), web.Image("sim/crash/after-3s")).Wait(), "crashed 3 times")
	})
}

func TestVerdictStandsThroughScalingAndEviction(t *testing.T) {
	e := NewEnv(t)
	web, gate := Deployment("web", "sim/ok"), e.Custom("Gate", "main")
	deploy := e.startDeploy("--verbose --status-wait 1h", web, e.CRD("Gate"), gate).WaitFor("Deployment/web after")
	e.Patch(web, "spec: {replicas: 2, template: {spec: {nodeSelector: {pool: none}}}}")
	e.Must(e.Client.CoreV1().Pods(e.Namespace).DeleteCollection(e.Ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	e.AwaitField(web, ".status.updatedReplicas", "1")
	e.AwaitPresent(gate)
	e.SetStatus(gate, `conditions: [{type: Ready, status: "True"}]`)
	deploy.Wait().Exits(0)
}

func TestVerdictWaitsAgainAfterOneCrash(t *testing.T) {
	e := NewEnv(t)
	gate := e.Custom("Gate", "main")
	deploy := e.startDeploy("--status-wait 1h --settle 1s", Deployment("web", "sim/crash/after-3s/times-1"), e.CRD("Gate"), gate).WaitFor("leaving with status 1")
	e.AwaitPresent(gate)
	e.SetStatus(gate, `conditions: [{type: Ready, status: "True"}]`)
	deploy.Wait().Exits(0)
	e.wantReadyPods("web", "sim/crash/after-3s/times-1", 1)
}

func TestVerdictOnAnUndoneRemoval(t *testing.T) {
	e := NewEnv(t)
	web := Deployment("web", "sim/ok")
	e.Deploy(web.Env("MODE", "old")).Exits(0)
	deploy := e.startDeploy("", web.Spec("minReadySeconds: 300")).WaitFor("0 of 1 new pod")
	e.Kubectl("rollout", "undo", "deployment/web")
	deploy.Wait().Exits(1).Says("Superseded", "back to what it was")
}

func TestVerdictOnAnOverwrittenCustomResource(t *testing.T) {
	e := NewEnv(t)
	db := e.Custom("Database", "main").Spec("{size: 1, tier: small}")
	deploy := e.startDeploy("--status-wait 1h", e.CRD("Database"), db).WaitFor("no controller has given it a status")
	e.Patch(db, "spec: {tier: SMALL}")
	e.SetStatus(db, `conditions: [{type: Issuing, status: "True"}]`)
	deploy.WaitFor("does not say yet")
	e.Kubectl("patch", "databases."+e.Group(), "main", "--type=merge", "-p", `{"spec":{"size":2}}`)
	deploy.Wait().Exits(1).Says("changed spec.size, using kubectl-patch").NeverSays("spec.tier")
}

func TestVerdictIgnoresAnEarlierDeploysRefusal(t *testing.T) {
	e := NewEnv(t)
	db := StatefulSet("db", "sim/ok/stop-4s").PodSpec("terminationGracePeriodSeconds: 30")
	e.deployWith("--grace 1ms", db.PodSpec("serviceAccountName: typo")).Exits(1).Says("typo")
	e.Deploy(db).Exits(0)
	e.deployWith("--grace 1s", db.Image("sim/ok:v2")).Exits(0).NeverSays("typo")
}

func TestVerdictOnAVolumeWhoseSecretIsLate(t *testing.T) {
	e := NewEnv(t)
	db := StatefulSet("db", "sim/ok/pull-1h").PodSpec("volumes: [{name: tls, secret: {secretName: tls}}]").
		Container("volumeMounts: [{name: tls, mountPath: /tls}]")
	deploy := e.startDeploy("--grace 1h", db).WaitFor("which does not exist")
	e.Apply(Secret("tls", "key", "value"))
	deploy.WaitFor(`now that it can have Secret "tls"`).Kill()
}

func TestVerdictLetsACrashWaitForACustomResource(t *testing.T) {
	e := NewEnv(t)
	db := e.Custom("Database", "main").Annotate("rollwatch.io/ready-when", "{.status.phase}=Up")
	e.Deploy(e.CRD("Database")).Exits(0)
	e.Apply(db)
	e.SetStatus(db, `conditions: [{type: Ready, status: "False"}]`)
	deploy := e.startDeploy("--status-wait 1ms --settle 1s", db, Deployment("web", "sim/crash/until-db"))
	e.Eventually("a fifth crash", func() bool { return e.restartsOf("web") >= 4 })
	e.Apply(Deployment("db", "sim/ok"))
	e.AwaitField(Deployment("db", "sim/ok"), ".status.readyReplicas", "1")
	e.SetStatus(db, "phase: Up")
	deploy.Wait().Exits(0)
}

func TestVerdictOnARunThatASidecarOutlives(t *testing.T) {
	e := NewEnv(t)
	task := func(code int) Object {
		return RunOncePod("task", fmt.Sprint("sim/exit/code-", code)).PodSpec("containers: [{name: proxy, image: sim/exit/after-1h}]").
			Annotate("kubectl.kubernetes.io/default-container", "app")
	}
	e.Deploy(task(3)).Exits(1).Says(`Container "app" failed (exit 3), but container "proxy" is still running`, "leaving with status 3").NeverSays("going on without")
	e.startDeploy("", task(0)).WaitFor(`container "app" has finished, but container "proxy" is still running`).Kill()
}

func TestVerdictSeesProgressAfterScalingUp(t *testing.T) {
	e := NewEnv(t)
	db := StatefulSet("db", "sim/ok/ready-2s").Replicas(2)
	deploy := e.startDeploy("--progress-timeout 8s", db).WaitFor("0 of 2 new pods")
	e.Patch(db, "spec: {replicas: 8}")
	deploy.Wait().Exits(0)
	e.wantReadyPods("db", "sim/ok/ready-2s", 8)
}
