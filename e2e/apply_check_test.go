package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/rollwatch/rollwatch/internal/sandbox/proxy"
)

func TestA01InvalidLastObjectChangesNothing(t *testing.T) {
	e := NewEnv(t)
	settings := ConfigMap("settings", "mode", "old")
	e.Deploy(settings).Exits(0)

	p := e.Proxy()
	web := Deployment("web", "sim/ok")
	e.Write("a.yaml", ConfigMap("settings", "mode", "new"), web)
	e.Write("b.yaml", Service("typo").Spec("prots: 1"))
	e.Write("c.yaml", Deployment("negative", "sim/ok").Replicas(-1))
	e.Write("d.yaml", Deployment("wordy", "sim/ok").Spec("replicas: two"))
	e.Run("deploy", "--name", "app", "-f", "a.yaml", "-f", "b.yaml", "-f", "c.yaml", "-f", "d.yaml").Exits(1).
		Says("b.yaml:1", "spec.prots", "c.yaml:1", "must be greater than or equal to 0", "d.yaml:1", "expected numeric").
		NeverSays("typed patch", "valueUnstructured")
	e.wantNoWrites(p)
	e.WantField(settings, ".data.mode", "old")
	e.WantAbsent(web)
}

func TestA09DefinitionsAndContentsInAnyOrder(t *testing.T) {
	e := NewEnv(t)
	other := e.OtherNamespace("new")
	widget := e.Custom("Widget", "first").InNamespace(other)
	pod := RunOncePod("migrate", "sim/ok").InNamespace(other)
	all := []Document{widget, pod, e.CRD("Widget"), Named("v1", "Namespace", other)}
	p := e.Proxy()
	e.planOf(all...).Exits(2).Says("4 to create", "not checked by the server yet")
	e.wantNoWrites(p)

	e.Run("deploy", "--status-wait", "1ms", "-f", "app.yaml").Exits(0)
	e.WantPresent(widget, pod)
}

func TestApplyChecksDeferredObjectsBeforeWritingAny(t *testing.T) {
	e := NewEnv(t)
	other := e.OtherNamespace("new")
	settings := ConfigMap("settings").InNamespace(other)
	e.Deploy(Named("v1", "Namespace", other), settings, Deployment("web", "sim/ok").Replicas(-1).InNamespace(other)).
		Exits(1).Says("Deployment/web", "spec.replicas")
	e.WantAbsent(settings)
}

func TestApplyChangedCRDWithANewFieldAndVersion(t *testing.T) {
	e := NewEnv(t)
	version := func(name string, storage bool, fields string) string {
		return fmt.Sprintf("{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s}}}}}}", name, storage, fields)
	}
	const one, two = "size: {type: integer}", "size: {type: integer}, colour: {type: string}"
	crd, widget := e.CRD("Widget"), e.Custom("Widget", "first").Spec("size: 1")
	e.applyOnly(widget, crd.Spec("versions: [%s]", version("v1", true, one))).Exits(0)
	uid := e.Get(widget).Field(".metadata.uid")

	e.applyOnly(widget.Spec("colour: red"), crd.Spec("versions: [%s]", version("v1", true, two))).Exits(0)
	e.WantField(widget, ".spec.colour", "red")

	moved := Named(e.Group()+"/v2", "Widget", "first").Spec("colour: blue")
	e.applyOnly(moved, crd.Spec("versions: [%s, %s]", version("v1", false, two), version("v2", true, two))).Exits(0)
	e.WantField(moved, ".spec", `{"colour":"blue"}`)
	e.WantField(moved, ".metadata.uid", uid)
}

func TestApplyAccountAndRoleOfTheSameDeployAsANonAdmin(t *testing.T) {
	e := NewEnv(t)
	e.UseRoles("admin")
	pod := RunOncePod("migrate", "sim/ok").PodSpec("serviceAccountName: migrator")
	role := Named(rbacVersion, "Role", "reader").With(`rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]`)
	binding := bindingTo("reader", "reader")

	e.Deploy(pod, binding).Exits(1).Says(`serviceaccount "migrator" not found`, "a role that does not exist")
	e.Deploy(pod, binding, role, ServiceAccount("migrator")).Exits(0)
	e.WantPresent(pod, binding)
}

func TestApplyPodThatFitsOnlyTheNewQuota(t *testing.T) {
	e := NewEnv(t)
	quota, pod := Named("v1", "ResourceQuota", "pods"), Pod("solo", "sim/ok")
	e.Deploy(quota.Spec("hard: {pods: 0}")).Exits(0)
	e.Deploy(pod, quota.Spec("hard: {pods: 1}")).Exits(0)
	e.WantPresent(pod)
}

// Only registrations from before admissionregistration/v1 can have side effects, so the proxy answers for one.
func TestApplyPastAWebhookThatCannotDryRun(t *testing.T) {
	e := NewEnv(t)
	e.Proxy().Intercept(proxy.Every(proxy.Request.IsDryRun, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(w).Encode(apierrors.NewBadRequest(`admission webhook "old.example.test" does not support dry run`).Status())
	}))
	settings := ConfigMap("settings", "mode", "fast")
	e.Deploy(settings, Job("migrate", "sim/ok:v1")).Exits(0).Says("Not checked beforehand", "old.example.test")
	e.WantPresent(settings)

	job := Job("migrate", "sim/ok:v2")
	e.Deploy(settings, job).Exits(0)
	e.WantField(job, appImage, "sim/ok:v2")
}

func TestApplyRepairsTheWebhookThatHoldsAnObjectUp(t *testing.T) {
	e := NewEnv(t)
	hook := e.ValidatingWebhook("networkpolicies", func(*admissionv1.AdmissionRequest) error { return nil }).Register()
	hook.SetDown(true)
	server := Deployment("server", "sim/ok")
	policy := Named("networking.k8s.io/v1", "NetworkPolicy", "closed").Spec("podSelector: {}")
	run := e.Start("deploy", "-f", e.Write("app.yaml", policy, hook.Configuration, server))
	run.WaitFor("Waiting for a webhook")
	e.WantPresent(server)
	hook.SetDown(false)
	run.Wait().Exits(0)
	e.WantPresent(policy)
}

func TestApplyReplacesAJobOnceItsWebhookIsBack(t *testing.T) {
	e := NewEnv(t)
	job := Job("migrate", "sim/ok:v1")
	e.Deploy(job).Exits(0)
	hook := e.MutatingWebhook("jobs", func(*admissionv1.AdmissionRequest) string { return "" }).Register()
	hook.SetDown(true)
	run := e.Start("deploy", "-f", e.Write("app.yaml", job.Image("sim/ok:v2"), hook.Configuration)).WaitFor("Waiting for a webhook")
	hook.SetDown(false)
	run.Wait().Exits(0).Says("recreated Job/migrate")
	e.WantField(job, appImage, "sim/ok:v2")
}

func TestApplyWaitsForAWebhookButNeverRetriesADenial(t *testing.T) {
	e := NewEnv(t)
	var denials atomic.Int32
	hook := e.ValidatingWebhook("configmaps", func(request *admissionv1.AdmissionRequest) error {
		if !strings.HasPrefix(request.Name, "bad") {
			return nil
		}
		denials.Add(1)
		return errors.New("failed calling webhook upstream, and the field is immutable")
	}).Register()
	p := e.Proxy()
	e.Deploy(ConfigMap("good"), ConfigMap("bad"), hook.Configuration).Exits(1).Says("ConfigMap/bad", "denied the request: failed calling")
	if denials.Load() != 1 {
		t.Errorf("the webhook was asked %d times", denials.Load())
	}

	hook.SetDown(true)
	e.Run("deploy", "--progress-timeout", "300ms", "-f", e.Write("app.yaml", ConfigMap("good"))).Exits(70).Says("a webhook never answered")
	e.wantNoWrites(p)

	run := e.Start("deploy", "-f", "app.yaml").WaitFor("Waiting for a webhook")
	hook.SetDown(false)
	run.Wait().Exits(0)
	e.WantPresent(ConfigMap("good"))
}

// A create and an update accept the repeat, so their dry runs alone would let the real apply fail halfway.
func TestApplyFindsARepeatedVariableBeforeATakeoverOrRecreation(t *testing.T) {
	e := NewEnv(t)
	web, job := Deployment("web", "sim/ok").Replicas(0).Env("A", "1").Env("B", "2"), Job("migrate", "sim/exit/code-1").Env("A", "1").Env("B", "2")
	e.Kubectl("apply", "-f", e.Write("old.yaml", web, job))
	e.AwaitField(job, ".status.failed", "1")

	p := e.Proxy()
	e.Deploy(YAML(strings.NewReplacer("name: B", "name: A", `value: "`, `value: "$(A)`).Replace(Manifest(web, job)))).Exits(1).
		Matches(`(?s)Deployment/web.*duplicate entries`).Matches(`(?s)Job/migrate.*duplicate entries`)
	e.wantNoWrites(p)
}

func TestApplyDependsOn(t *testing.T) {
	e := NewEnv(t)
	const dependsOn = "rollwatch.io/depends-on"
	db := Deployment("db", "sim/ok").EnvFromSecret("KEY", "gate", "key")
	migrate := RunOncePod("migrate", "sim/ok").Annotate(dependsOn, "Deployment/db")
	late := ConfigMap("late").Annotate(dependsOn, "deployment/db, Pod/migrate")
	run := e.Start("deploy", "--grace", "3m", "-f", e.Write("app.yaml", late, migrate, db)).WaitFor(`"gate"`)
	e.WantAbsent(migrate, late)
	e.Apply(Secret("gate", "key", "open"))
	run.Wait().Exits(0)
	e.WantPresent(migrate, late)

	after := ConfigMap("after").Annotate(dependsOn, "Deployment/broken")
	e.Deploy(after, Deployment("broken", "sim/missing")).Exits(1).Says("Deployment/broken")
	e.WantAbsent(after)

	p := e.Proxy()
	e.Deploy(ConfigMap("a").Annotate(dependsOn, "ConfigMap/b"), ConfigMap("b").Annotate(dependsOn, "ConfigMap/a"), after).Exits(1).
		Says("cycle: ConfigMap/a -> ConfigMap/b -> ConfigMap/a", "Deployment/broken, which is not")
	e.wantNoWrites(p)
}
