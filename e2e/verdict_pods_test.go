package e2e

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollwatch/rollwatch/internal/sandbox/proxy"
)

func TestV01SlowImageSucceedsOnlyOnceReady(t *testing.T) {
	e := NewEnv(t)
	web := Deployment("web", "sim/ok").Replicas(2)
	e.Deploy(web).Exits(0)
	e.Deploy(web.Image("sim/ok/ready-3s")).Exits(0).Says("of 2 new pods")
	e.wantReadyPods("web", "sim/ok/ready-3s", 2)
	e.wantReadyPods("web", "sim/ok", 0)
}

func TestV02CrashingUpdateFailsWithItsLog(t *testing.T) {
	t.Parallel()
	for kind, build := range rollingKinds {
		t.Run(kind, func(t *testing.T) {
			e := NewEnv(t)
			web := build("web", "sim/ok")
			if kind != "DaemonSet" {
				web = web.Replicas(3)
			}
			e.Deploy(web).Exits(0)
			e.Deploy(web.Image("sim/crash").Logs("panic: no database")).Exits(1).
				Matches(`Container "app" crashed \d times \(exit 1\) in 1 of 1 new pod`).
				Says(kind+"/web", "app.yaml:1", "panic: no database", "The old pods are still serving", "-c app --previous")
			e.wantReadyPods("web", "sim/ok", map[string]int{"Deployment": 3, "StatefulSet": 2, "DaemonSet": 2}[kind])
		})
	}
}

func TestV03MissingTagFailsAtOnce(t *testing.T) {
	t.Parallel()
	for _, build := range []func(name, image string) Object{Deployment, StatefulSet, DaemonSet, ReplicaSet, Job, Pod, RunOncePod} {
		// With no second pull and no end to the grace, only the first error can decide.
		web := build("web", "sim/missing/backoff-1h:v9")
		t.Run(web.GetKind(), func(t *testing.T) {
			e := NewEnv(t)
			e.deployWith("--grace 1h", web).Exits(1).Says(web.GetKind()+"/web", `"sim/missing/backoff-1h:v9"`, "was not found")
			e.WantPresent(web)
		})
	}
}

func TestV04UnprobedCrasherIsNoSuccess(t *testing.T) {
	e := NewEnv(t)
	web := Deployment("web", "sim/crash/after-1s").NoProbe()
	e.Deploy(web).Exits(1).Says(`Container "app" crashed`)
	// The pod is Ready for much of the time, and the second run finds it so.
	e.Deploy(web).Exits(1).Says(`Container "app" crashed`)
}

func TestV05RegistryAnswers503Once(t *testing.T) {
	e := NewEnv(t)
	e.Deploy(Deployment("web", "sim/flaky-registry/backoff-3s")).Exits(0)
	e.wantReadyPods("web", "sim/flaky-registry/backoff-3s", 1)
}

func TestV06TwoCrashesAreForgiven(t *testing.T) {
	e := NewEnv(t)
	e.Deploy(Deployment("web", "sim/crash/times-2").Logs("warming up")).Exits(0).Says("warming up")
	if restarts := e.restartsOf("web"); restarts != 2 {
		t.Errorf("the pod restarted %d times, want 2", restarts)
	}
}

func TestV07CrashesUntilTheDatabaseIsReady(t *testing.T) {
	e := NewEnv(t)
	e.Deploy(Deployment("web", "sim/crash/until-db/backoff-3s"), StatefulSet("db", "sim/ok/ready-18s")).Exits(0)
	e.wantReadyPods("web", "sim/crash/until-db/backoff-3s", 1)
	if restarts := e.restartsOf("web"); restarts < 3 {
		t.Errorf("the pod restarted only %d times, so the rule was not tested", restarts)
	}
}

func TestV08SecretComesLateAndTheKubeletLater(t *testing.T) {
	e := NewEnv(t)
	deploy := e.startDeploy("", Deployment("web", "sim/ok/backoff-18s").EnvFromSecret("TOKEN", "late", "token"))
	deploy.WaitFor(`Secret "late"`)
	e.Apply(Secret("late", "token", "made-elsewhere"))
	deploy.Wait().Exits(0).NeverSays("made-elsewhere")
	e.wantReadyPods("web", "sim/ok/backoff-18s", 1)
}

func TestV09MissingObjectIsNamed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		workload Object
		want     string
	}{
		"volume":          {Deployment("web", "sim/ok").PodSpec("volumes: [{name: tls, secret: {secretName: absent}}]"), `Secret "absent"`},
		"key":             {Deployment("web", "sim/ok").EnvFromSecret("A", "present", "absent"), `key "absent" of Secret "present"`},
		"account":         {Deployment("web", "sim/ok").PodSpec("serviceAccountName: absent"), `ServiceAccount "absent"`},
		"account of set":  {StatefulSet("web", "sim/ok").PodSpec("serviceAccountName: absent"), `ServiceAccount "absent"`},
		"account of job":  {Job("web", "sim/ok").PodSpec("serviceAccountName: absent"), `ServiceAccount "absent"`},
		"pull is refused": {Deployment("web", "sim/private"), `was denied image "sim/private"`},
	} {
		t.Run(name, func(t *testing.T) {
			e := NewEnv(t)
			e.Deploy(c.workload, Secret("present", "other", "value-of-other")).Exits(1).Matches(`FAILED.*/web.*\n.*` + c.want)
			e.wantReadyPods("web", "sim/ok", 0)
		})
	}
}

func TestV10NeverReadyNamesTheProbe(t *testing.T) {
	e := NewEnv(t)
	e.timesOutOn("statuscode: 503", Deployment("web", "sim/unready")).Says("readiness probe (GET /ready on port 8080)", "Unhealthy")
	e.wantReadyPods("web", "sim/unready", 0)
}

func TestV11AnotherImageSupersedes(t *testing.T) {
	e := NewEnv(t)
	web := Deployment("web", "sim/unready")
	deploy := e.startDeploy("", web).WaitFor("of 1 new pod")
	e.Kubectl("set", "image", "deployment/web", "app=sim/ok:theirs")
	deploy.Wait().Exits(1).Says("Superseded", "sim/ok:theirs")
	e.WantField(web, appImage, "sim/ok:theirs")
}

func TestV26RestartAndScalingAreFollowed(t *testing.T) {
	e := NewEnv(t)
	web := Deployment("web", "sim/ok").EnvFromSecret("GATE", "gate", "open")
	deploy := e.startDeploy("--grace 1h", web).WaitFor(`Secret "gate"`)
	e.Kubectl("rollout", "restart", "deployment/web")
	e.Patch(web, "spec: {replicas: 2}")
	e.Apply(gateSecret())
	deploy.Wait().Exits(0)
	e.wantReadyPods("web", "sim/ok", 2)
	for _, pod := range e.Pods("web") {
		if !metav1.HasAnnotation(pod.ObjectMeta, "kubectl.kubernetes.io/restartedAt") {
			t.Errorf("pod %s is from before the restart", pod.Name)
		}
	}
}

func TestVerdictOnHopelessContainers(t *testing.T) {
	t.Parallel()
	for want, web := range map[string]Object{
		"InvalidImageName":       Deployment("web", "App::1"),
		"cannot run its command": Job("web", "sim/no-exec").Spec("backoffLimit: 6"),
		"may not run as root":    Deployment("web", "sim/root").PodSpec("securityContext: {runAsNonRoot: true}"),
		"out of memory":          Deployment("web", "sim/oom"),
		`Init container "setup"`: Deployment("web", "sim/ok").PodSpec("initContainers: [{name: setup, image: sim/crash}]"),
	} {
		t.Run(want, func(t *testing.T) {
			NewEnv(t).deployWith("--grace 1h", web).Exits(1).Says(want)
		})
	}
}

func TestVerdictKeepsWaitingAndNamesTheCause(t *testing.T) {
	t.Parallel()
	for want, documents := range map[string][]Document{
		"429 Too Many Requests": {Deployment("web", "sim/busy-registry")},
		"connection refused":    {Deployment("web", "sim/offline")},
		"cannot be scheduled":   {Deployment("web", "sim/ok").PodSpec("nodeSelector: {disk: none}")},
	} {
		t.Run(want, func(t *testing.T) {
			NewEnv(t).timesOutOn(want, documents...)
		})
	}
}

func TestVerdictOnRefusedPods(t *testing.T) {
	e := NewEnv(t)
	e.Kubectl("label", "namespace", e.Namespace, "pod-security.kubernetes.io/enforce=restricted")
	e.deployWith("--grace 2s", DaemonSet("web", "sim/ok")).Exits(1).Says("The server refuses to create its pods: violates PodSecurity")
}

func TestVerdictGivesCrashingPodsAFreshStart(t *testing.T) {
	e := NewEnv(t)
	web := Deployment("web", "sim/crash/until-db/backoff-3s")
	e.Deploy(web).Exits(1)
	pods := e.PodUIDs("web")
	e.Deploy(Deployment("db", "sim/ok")).Exits(0)
	e.Deploy(web).Exits(0)
	e.wantSamePods("web", pods)
}

func TestVerdictStillCrashingAtTheDeadlineIsAFailure(t *testing.T) {
	e := NewEnv(t)
	web, db := Deployment("web", "sim/crash"), Deployment("db", "sim/unready")
	e.Apply(web, db)
	e.Eventually("three crashes", func() bool { return e.restartsOf("web") >= 3 })
	e.deployWith("--timeout 15s", web, db).Exits(1).Matches(`FAILED.*Deployment/web`).Matches(`TIMED OUT.*Deployment/db`)
}

func TestVerdictCrashWaitIsBounded(t *testing.T) {
	e := NewEnv(t)
	e.deployWith("--crash-wait 2s", Deployment("web", "sim/crash"), Deployment("db", "sim/unready")).Exits(1).Matches(`FAILED.*Deployment/web`)
}

func TestVerdictIsNotFooledBySilentWatches(t *testing.T) {
	e := NewEnv(t)
	e.Proxy().Intercept(proxy.Every(proxy.Request.IsWatch, proxy.SilenceAfter(time.Second)))
	e.deployWith("--settle 8s", Deployment("web", "sim/crash/after-2s/backoff-4s").NoProbe()).Exits(1).Says("crashed")
}

func TestVerdictOfAnUnchangedDeployCostsNoFurtherRead(t *testing.T) {
	e := NewEnv(t)
	var documents []Document
	for _, name := range strings.Fields("a b c d e f g h") {
		documents = append(documents, Deployment(name, "sim/ok"), Service(name))
	}
	e.Deploy(documents...).Exits(0)
	p := e.Proxy()
	e.Deploy(documents...).Exits(0)
	for resource, want := range map[string]int{"pods": 1, "replicasets": 1, "events": 0, "nodes": 0} {
		if lists := p.Requests().Where(func(r proxy.Request) bool { return r.Resource() == resource && !r.IsWatch() }); len(lists) != want {
			t.Errorf("want %d lists of %s, got:\n%s", want, resource, lists)
		}
	}
}
