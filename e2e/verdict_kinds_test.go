package e2e

import (
	"testing"

	"github.com/rollwatch/rollwatch/internal/sandbox/sim"
)

func TestV12ClaimWaitsForAConsumer(t *testing.T) {
	e := NewEnv(t)
	e.Deploy(Claim("data")).Exits(0).Says("first consumer")
	e.WantField(Claim("data"), ".status.phase", "Pending")
}

func TestV21CustomResourceNeverReady(t *testing.T) {
	e := NewEnv(t)
	db := e.Custom("Database", "main")
	deploy := e.startDeploy("--status-wait 1h", e.CRD("Database"), db).WaitFor("no controller has given it a status")
	e.SetStatus(db, `conditions: [{type: Ready, status: "False", reason: NoDisk, message: the pool is full}]`)
	deploy.WaitFor("the pool is full").Kill()
	e.timesOutOn("the pool is full", e.CRD("Database"), db)
}

func TestV22CustomKindsWithFamiliarNames(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"Service", "Job"} {
		t.Run(kind, func(t *testing.T) {
			e := NewEnv(t)
			object := e.Custom(kind, "main").Spec("{type: LoadBalancer, size: 1}")
			deploy := e.startDeploy("--status-wait 1h", e.CRD(kind), object).WaitFor("no controller has given it a status")
			e.SetStatus(object, `{observedGeneration: "1", conditions: [{type: Ready, status: "True"}]}`)
			deploy.Wait().Exits(0).NeverSays("unverified")

			deploy = e.startDeploy("", e.CRD(kind), object.Spec("size: 2")).WaitFor("has not seen the change")
			e.SetStatus(object, `{observedGeneration: "2", conditions: [{type: Stalled, status: "True", message: too large}]}`)
			deploy.Wait().Exits(1).Says("too large")
		})
	}
}

func TestVerdictUnverified(t *testing.T) {
	e := NewEnv(t)
	e.Deploy(e.CRD("Widget"), e.Custom("Widget", "quiet")).Exits(0).Says("unverified")
	e.WantField(e.CRD("Widget"), `.status.conditions[?(@.type=="Established")].status`, "True")
}

func TestVerdictByRules(t *testing.T) {
	t.Parallel()
	for phase, code := range map[string]int{"Serving": 0, "Broken": 1} {
		t.Run(phase, func(t *testing.T) {
			e := NewEnv(t)
			widget := e.Custom("Widget", "main").
				Annotate("rollwatch.io/ready-when", "{.status.phase}=Serving").Annotate("rollwatch.io/failed-when", "{.status.phase}=Broken")
			deploy := e.startDeploy("--status-wait 1ms", e.CRD("Widget"), widget).WaitFor(".status.phase")
			e.SetStatus(widget, "phase: %s", phase)
			deploy.Wait().Exits(code).NeverSays("unverified")
		})
	}
}

func TestVerdictOnACRDWhoseNamesAreTaken(t *testing.T) {
	e := NewEnv(t)
	e.Deploy(e.CRD("Widget")).Exits(0)
	e.Deploy(e.CRD("Gadget").Spec("names: {singular: widget}")).Exits(1).Says("Its names were refused")
}

func TestVerdictOnServices(t *testing.T) {
	e := NewEnv(t)
	e.Deploy(Service("web"), Deployment("web", "sim/ok")).Exits(0).NeverSays("matches no pod")
	e.Deploy(Service("web")).Exits(0).NeverSays("matches no pod")
	e.Deploy(Service("typo")).Exits(0).Says("app=typo matches no pod")

	balanced := Service("web").Spec("type: LoadBalancer")
	e.deployWith("--progress-timeout 2s", balanced.Annotate(sim.WithholdAnnotation, "true")).Exits(70).Says("load balancer has no address")
	e.Deploy(balanced).Exits(0)
	if e.Get(balanced).Field(".status.loadBalancer.ingress[0].hostname") == "" {
		t.Error("the Service has no address")
	}
}

func TestVerdictOnAClaimThatGrows(t *testing.T) {
	e := NewEnv(t)
	claim := Claim("data").Spec("storageClassName: %s", sim.ImmediateClass)
	sized := func(size string) Object { return claim.Spec("resources: {requests: {storage: %s}}", size) }
	e.Deploy(claim).Exits(0)
	e.WantField(claim, ".status.phase", "Bound")

	e.deployWith("--progress-timeout 2s", sized("2Gi").Annotate(sim.WithholdAnnotation, "true")).Exits(70).Says("growing from 1Gi to 2Gi")
	e.Deploy(sized("2Gi")).Exits(0).Says("when a pod mounts it")
	e.Deploy(sized("3Gi"), Deployment("web", "sim/ok").PodSpec("volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]")).Exits(0)
	e.WantField(claim, ".status.capacity.storage", "3Gi")
}

func TestVerdictOnAQuota(t *testing.T) {
	e := NewEnv(t)
	quota := Named("v1", "ResourceQuota", "pods").Spec("hard: {pods: 1}")
	e.Deploy(quota).Exits(0)
	e.WantField(quota, ".status.hard.pods", "1")

	deploy := e.startDeploy("--grace 1ms", Deployment("web", "sim/ok").Replicas(2)).WaitFor("exceeded quota")
	e.Patch(quota, "spec: {hard: {pods: 2}}")
	deploy.Wait().Exits(0)
}

func TestVerdictOnABudgetAndAnAutoscaler(t *testing.T) {
	e := NewEnv(t)
	budget := Named("policy/v1", "PodDisruptionBudget", "web").Spec("{minAvailable: 1, selector: {matchLabels: {app: web}}}")
	autoscaler := Named("autoscaling/v2", "HorizontalPodAutoscaler", "web").
		Spec("{maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: absent}}")
	e.Deploy(Deployment("web", "sim/ok"), budget, autoscaler).Exits(0)
	e.WantField(budget, ".status.observedGeneration", "1")

	e.AwaitField(autoscaler, `.status.conditions[?(@.type=="AbleToScale")].status`, "False")
	e.Deploy(autoscaler).Exits(0).Says("AbleToScale is False")
}

func TestVerdictOnAnAPIService(t *testing.T) {
	e := NewPrivateEnv(t)
	local := Named("apiregistration.k8s.io/v1", "APIService", "v1."+e.Group()).
		Spec("{group: %q, version: v1, groupPriorityMinimum: 100, versionPriority: 10}", e.Group())
	e.Deploy(local).Exits(0)
	remote := Named("apiregistration.k8s.io/v1", "APIService", "v2."+e.Group()).
		Spec("{group: %q, version: v2, groupPriorityMinimum: 100, versionPriority: 10, service: {namespace: %q, name: absent}}", e.Group(), e.Namespace)
	e.timesOutOn("not available: service/absent", remote)
}

func TestVerdictOnANamespace(t *testing.T) {
	e := NewEnv(t)
	namespace := Named("v1", "Namespace", e.OtherNamespace("other"))
	e.Deploy(namespace).Exits(0)
	e.WantField(namespace, ".status.phase", "Active")
}
