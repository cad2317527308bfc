package e2e

import (
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollwatch/rollwatch/internal/sandbox/sim"
)

const requiredRollout = "rollwatch.io/required-rollout"

// onDeleteKinds runs a test on both kinds that have the strategy, with three pods each.
func onDeleteKinds(t *testing.T, test func(e *Env, db Object)) {
	t.Parallel()
	for _, db := range []Object{StatefulSet("db", "sim/ok").Replicas(3).OnDelete(), DaemonSet("db", "sim/ok").OnDelete()} {
		t.Run(db.GetKind(), func(t *testing.T) { test(NewEnv(t), db) })
	}
}

func TestV13OnDeletePassesAndCountsOldPods(t *testing.T) {
	onDeleteKinds(t, func(e *Env, db Object) {
		e.Deploy(db).Exits(0)
		before := e.PodUIDs("db")
		e.Deploy(db.Image("sim/ok:v2")).Exits(0).Says("OnDelete", "3 of 3 pods")
		e.wantSamePods("db", before)
	})
}

func TestV14OnDeleteFullWaitsForSomebody(t *testing.T) {
	onDeleteKinds(t, func(e *Env, db Object) {
		db = db.Annotate(requiredRollout, "full")
		e.Deploy(db).Exits(0)
		db = db.Image("sim/ok:v2")
		e.timesOutOn("someone has to delete db-", db).Says("0 of 3 new pods")
		e.wantReadyPods("db", "sim/ok", 3)

		deploy := e.startDeploy("", db)
		for i, pod := range e.Pods("db") {
			deploy.WaitFor([]string{"0 of 3", "1 of 3", "2 of 3"}[i])
			e.Must(e.Client.CoreV1().Pods(e.Namespace).Delete(e.Ctx, pod.Name, metav1.DeleteOptions{}))
		}
		deploy.Wait().Exits(0)
		e.wantReadyPods("db", "sim/ok:v2", 3)
	})
}

func TestV15OnDeleteFirstInstallCrashes(t *testing.T) {
	onDeleteKinds(t, func(e *Env, db Object) {
		e.Deploy(db.Image("sim/crash")).Exits(1).Says(`Container "app" crashed`)
	})
}

func TestV16PartitionHoldsPodsBack(t *testing.T) {
	e := NewEnv(t)
	db := StatefulSet("db", "sim/ok").Replicas(3).Spec("{ordinals: {start: 5}, updateStrategy: {rollingUpdate: {partition: 2}}}")
	e.Deploy(db).Exits(0)
	e.Deploy(db.Image("sim/ok/ready-1s")).Exits(0).Says("2 pods held back")
	e.wantReadyPods("db", "sim/ok/ready-1s", 1)
	e.wantReadyPods("db", "sim/ok", 2)
}

func TestV17DeadNodeIsListed(t *testing.T) {
	e := NewEnv(t)
	nodes := e.AddNodes(sim.Ready, sim.Ready, sim.Dead)
	agent := DaemonSet("agent", "sim/ok").OnPool(e.Namespace).PodSpec("tolerations: [{operator: Exists}]")
	e.Deploy(agent).Exits(0).Says(nodes[2] + " (dead")
	e.WantField(agent, ".status.desiredNumberScheduled", "3")
	e.wantReadyPods("agent", "sim/ok", 2)

	e.timesOutOn("used up by dead nodes: "+nodes[2], agent.Image("sim/ok:v2"))
	e.Deploy(agent.Image("sim/ok:v2").Spec("updateStrategy: {rollingUpdate: {maxUnavailable: 2}}")).Exits(0)
	e.wantReadyPods("agent", "sim/ok:v2", 2)
}

func TestV23OnDeleteWithABrokenOldPod(t *testing.T) {
	e := NewEnv(t)
	db := StatefulSet("db", "sim/missing").Replicas(2).OnDelete()
	e.Deploy(db).Exits(1)
	before := e.PodUIDs("db")
	e.timesOutOn("pod db-0 of an old revision is not ready", db.Image("sim/ok"))
	e.wantSamePods("db", before)
	e.Deploy(db.Image("sim/ok").Annotate("rollwatch.io/replace-pods", "one-by-one")).Exits(0)
	e.wantReadyPods("db", "sim/ok", 2)
}

func TestV24UnreadyNodesStillCount(t *testing.T) {
	e := NewEnv(t)
	e.AddNodes(sim.NotReady, sim.NotReady)
	agent := DaemonSet("agent", "sim/missing").OnPool(e.Namespace).PodSpec("tolerations: [{operator: Exists}]")
	e.Deploy(agent).Exits(1).Says("was not found")
	e.WantField(agent, ".status.desiredNumberScheduled", "2")
}

func TestVerdictOnADaemonSetWithoutNodes(t *testing.T) {
	e := NewEnv(t)
	e.Deploy(DaemonSet("agent", "sim/ok").PodSpec("nodeSelector: {disk: none}")).Exits(0).Says("No node runs it")
}

func TestVerdictWithOnlyTheEditRole(t *testing.T) {
	e := NewEnv(t)
	e.UseRoles("edit")
	e.Deploy(DaemonSet("agent", "sim/ok/ready-1s"), Claim("data")).Exits(0).
		Says("without the state of nodes", "without storageclasses", "first consumer")
	e.wantReadyPods("agent", "sim/ok/ready-1s", 3)
}

func TestVerdictNamesAMissingPermission(t *testing.T) {
	e := NewEnv(t)
	e.UseRules(rbacv1.PolicyRule{APIGroups: []string{"apps"}, Resources: []string{"*"}, Verbs: []string{"*"}})
	e.Deploy(Deployment("web", "sim/ok")).Exits(1).Says(`cannot list resource "pods"`)
}

func TestVerdictOneByOneStopsAtADoomedPod(t *testing.T) {
	onDeleteKinds(t, func(e *Env, db Object) {
		db = db.Annotate("rollwatch.io/replace-pods", "one-by-one")
		e.Deploy(db).Exits(0)
		e.deployWith("--settle 10s", db.Image("sim/crash/after-1s").NoProbe()).Exits(1).Says("crashed")
		e.wantReadyPods("db", "sim/ok", 2)
		e.Deploy(db.Image("sim/ok:v3")).Exits(0)
		e.wantReadyPods("db", "sim/ok:v3", 3)
	})
}

func TestVerdictRequiredRollout(t *testing.T) {
	t.Parallel()
	// The first two pods crash for ever, and the other two are healthy.
	for required, code := range map[string]int{"none": 0, "50%": 0, "maxUnavailable": 0, "75%": 1, "full": 1} {
		t.Run(required, func(t *testing.T) {
			e := NewEnv(t)
			web := Deployment("web", "sim/bad-pods/times-2/after-0s").Replicas(4).
				Spec("strategy: {rollingUpdate: {maxUnavailable: 2}}").Annotate(requiredRollout, required)
			e.Deploy(web).Exits(code)
			if code == 0 && required != "none" {
				e.wantReadyPods("web", "sim/bad-pods/times-2/after-0s", 2)
			}
		})
	}
	t.Run("never rounds to zero", func(t *testing.T) {
		web := Deployment("web", "sim/crash").Spec("strategy: {rollingUpdate: {maxUnavailable: 1}}").Annotate(requiredRollout, "maxUnavailable")
		NewEnv(t).Deploy(web).Exits(1).Says("crashed")
	})
}

func TestVerdictProgressDeadlineFreshAndStale(t *testing.T) {
	e := NewEnv(t)
	web := Deployment("web", "sim/ok").Spec("progressDeadlineSeconds: 2").EnvFromSecret("GATE", "gate", "open")
	e.deployWith("--grace 1h", web).Exits(70).Says("progress deadline of 2s passed")

	// A slow controller may count the pod only after that deadline, which starts another.
	e.AwaitField(web, ".status.updatedReplicas", "1")
	e.AwaitField(web, `.status.conditions[?(@.type=="Progressing")].reason`, "ProgressDeadlineExceeded")
	deploy := e.startDeploy("--grace 1h", web).WaitFor("0 of 1 new pod")
	e.Apply(gateSecret())
	deploy.Wait().Exits(0)
}

func TestVerdictOnPausedAndSuspended(t *testing.T) {
	e := NewEnv(t)
	e.Deploy(Deployment("web", "sim/crash").Spec("paused: true"), Job("later", "sim/crash").Spec("suspend: true")).
		Exits(0).Says("paused", "suspended")
}

func TestVerdictOnAReplicaSetAndAPod(t *testing.T) {
	e := NewEnv(t)
	pod := Pod("solo", "sim/ok")
	e.Deploy(ReplicaSet("web", "sim/ok/ready-1s").Replicas(2), pod).Exits(0)
	e.wantReadyPods("web", "sim/ok/ready-1s", 2)
	e.wantReadyPods("solo", "sim/ok", 1)
}

func TestVerdictOfWatch(t *testing.T) {
	e := NewEnv(t)
	e.Apply(Deployment("good", "sim/ok/ready-1s"), Deployment("bad", "sim/crash"))
	e.Run("watch", "deployment/good").Exits(0)
	e.wantReadyPods("good", "sim/ok/ready-1s", 1)
	e.Run("watch", "deployment/good", "deployment/bad").Exits(1).Matches(`FAILED.*Deployment/bad`)
}

func TestVerdictKeepWaiting(t *testing.T) {
	e := NewEnv(t)
	bad, slow := Deployment("bad", "App::1"), Deployment("slow", "sim/ok").EnvFromSecret("GATE", "gate", "open")
	e.deployWith("--grace 1h", bad, slow).Exits(1).Says("Deployment/slow")

	deploy := e.startDeploy("--grace 1h --keep-waiting", bad, slow).WaitFor("InvalidImageName")
	e.Apply(gateSecret())
	deploy.Wait().Exits(1).Says("1 succeeded", "1 failed")
	e.wantReadyPods("slow", "sim/ok", 1)
}

func TestVerdictTimeoutOverride(t *testing.T) {
	e := NewEnv(t)
	const override = "krane.shopify.io/timeout-override"
	e.Deploy(Deployment("web", "sim/unready").Annotate(override, "2s")).Exits(70).Says("Its limit of 2s passed")
	e.deployWith("--progress-timeout 1s", Deployment("slow", "sim/ok/ready-3s").Annotate(override, "10m")).Exits(0)
}
