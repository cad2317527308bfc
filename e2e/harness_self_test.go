package e2e

import (
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/rollwatch/rollwatch/internal/sandbox/sim"
)

// These tests check the harness, so that a failure elsewhere points at rollwatch.

func TestHarnessBuildersRollOut(t *testing.T) {
	e := NewEnv(t)
	web := Deployment("web", "sim/ok").Replicas(2).Logs("hello\x1b[31m").EnvFromSecret("KEY", "keys", "a").NoProbe()
	db := StatefulSet("db", "sim/ok").OnDelete().Spec(`
		volumeClaimTemplates:
		- metadata: {name: data}
		  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
	`)
	agent, job, task := DaemonSet("agent", "sim/ok"), Job("migrate", "sim/ok"), RunOncePod("task", "sim/exit/code-3")
	e.Kubectl("apply", "-f", e.Write("app.yaml", web, db, agent, job, task, Secret("keys", "a", "1"), ConfigMap("settings", "b", "2"), Service("web"), Claim("spare")))

	e.AwaitField(web, ".status.availableReplicas", "2")
	e.WantField(web, ".spec.template.spec.containers[0].readinessProbe", "")
	e.AwaitField(db, ".status.availableReplicas", "1")
	e.AwaitField(agent, ".status.numberAvailable", "3")
	e.AwaitField(job, `.status.conditions[?(@.type=="Complete")].status`, "True")
	e.AwaitField(task, ".status.phase", "Failed")
	if log := e.Kubectl("logs", e.Pods("web")[0].Name); !strings.Contains(log, "hello\x1b[31m") {
		t.Errorf("log is %q", log)
	}

	pod := Named("v1", "Pod", e.Pods("web")[0].Name)
	e.Delete(web)
	e.AwaitGone(pod)
}

func TestHarnessCustomKind(t *testing.T) {
	e := NewEnv(t)
	widget := e.Custom("Widget", "one").Spec("size: 3")
	e.WantAbsent(widget)
	e.Apply(e.CRD("Widget"), widget)
	e.SetStatus(widget, "phase: Done")
	e.WantField(widget, ".status.phase", "Done")
}

func TestHarnessNodePool(t *testing.T) {
	e := NewEnv(t)
	e.AddNodes(sim.Ready, sim.NotReady, sim.Dead)
	agent := DaemonSet("agent", "sim/ok").OnPool(e.Namespace)
	e.Apply(agent)
	e.AwaitField(agent, ".status.numberAvailable", "2")
	e.AwaitField(agent, ".status.desiredNumberScheduled", "3")
}

func TestHarnessAccountThroughProxy(t *testing.T) {
	e := NewEnv(t)
	recorder := e.Proxy()
	e.UseRoles("edit")
	client, err := kubernetes.NewForConfig(e.Access.RESTConfig())
	e.Must(err)
	_, err = client.CoreV1().Pods(e.Namespace).List(e.Ctx, metav1.ListOptions{})
	e.Must(err)
	if _, err := client.CoreV1().Nodes().List(e.Ctx, metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("listing nodes: %v", err)
	}
	if requests := recorder.Requests(); len(requests) != 2 || requests[1].Status != http.StatusForbidden {
		t.Errorf("recorded:\n%s", requests)
	}
}

func TestHarnessWebhook(t *testing.T) {
	e := NewEnv(t)
	hook := e.ValidatingWebhook("configmaps", func(*admissionv1.AdmissionRequest) error { return errors.New("not today") }).Register()
	wantRefusal := func(text string) {
		t.Helper()
		_, err := e.Client.CoreV1().ConfigMaps(e.Namespace).Create(e.Ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, metav1.CreateOptions{})
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %q", err, text)
		}
	}
	wantRefusal("not today")
	hook.SetDown(true)
	wantRefusal("failed calling webhook")
}

func TestHarnessMutatingWebhook(t *testing.T) {
	e := NewEnv(t)
	e.MutatingWebhook("configmaps", func(*admissionv1.AdmissionRequest) string {
		return `[{"op": "add", "path": "/data/added", "value": "yes"}]`
	}).Register()
	settings := ConfigMap("settings", "a", "1")
	e.Apply(settings)
	e.WantField(settings, ".data.added", "yes")
}

func TestHarnessAccountWithRules(t *testing.T) {
	e := NewEnv(t)
	e.UseRules(rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"list"}})
	client, err := kubernetes.NewForConfig(e.Access.RESTConfig())
	e.Must(err)
	_, err = client.CoreV1().Secrets(e.Namespace).List(e.Ctx, metav1.ListOptions{})
	e.Must(err)
}

func TestHarnessBackgroundRunInPrivateCluster(t *testing.T) {
	e := NewPrivateEnv(t)
	run := e.Command("deploy", "-f", "-").Stdin(Manifest(Deployment("web", "sim/unready"))).Start()
	run.WaitFor("Deployment/web").Signal(os.Interrupt).Wait().Exits(130)
}
