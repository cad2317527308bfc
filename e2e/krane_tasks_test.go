package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/internal/sandbox/proxy"
)

// wantRestarted runs restart, and requires new pods for exactly some of the apps.
func (e *Env) wantRestarted(args []string, exit int, apps map[string]bool) *Result {
	e.T.Helper()
	before := map[string][]types.UID{}
	for app := range apps {
		before[app] = e.PodUIDs(app)
	}
	result := e.Run(e.krane("restart", args...)...).Exits(exit)
	for app, restarted := range apps {
		after := e.PodUIDs(app)
		survivors := slices.DeleteFunc(slices.Clone(after), func(uid types.UID) bool { return !slices.Contains(before[app], uid) })
		if len(after) != len(before[app]) || restarted && len(survivors) > 0 || !restarted && len(survivors) != len(after) {
			e.T.Errorf("restart %q: %s has pods %v after %v; want restarted: %t", args, app, after, before[app], restarted)
		}
	}
	return result
}

func TestKraneRestart(t *testing.T) {
	e := NewEnv(t)
	const marked = "shipit.shopify.io/restart"
	app := []Document{
		Deployment("web", "sim/ok").Annotate(marked, "false").Label("tier", "front"), Deployment("jobs", "sim/ok"),
		StatefulSet("db", "sim/ok").Annotate(marked, "true"), DaemonSet("agent", "sim/ok"),
	}
	e.Deploy(app...).Exits(0)

	e.wantRestarted([]string{"--deployments=web", "jobs", "web", "--daemonsets", "agent"}, 0, map[string]bool{"web": true, "jobs": true, "agent": true, "db": false})
	e.wantRestarted(nil, 0, map[string]bool{"web": true, "db": true, "jobs": false})
	e.wantRestarted([]string{"--selector", "tier=front"}, 0, map[string]bool{"web": true, "db": false})
	e.wantRestarted([]string{"--statefulsets", "db", "absent"}, 1, map[string]bool{"db": false}).Says("StatefulSet/absent", "does not exist")
	e.wantRestarted([]string{"--deployments", "web", "--selector", "tier=front"}, 1, map[string]bool{"web": false}).Says("not both")
	e.wantRestarted([]string{"--selector", "tier=none"}, 1, map[string]bool{"web": false}).Says(marked)

	// A deploy must not take the restart back, which would be another one.
	p := e.Proxy()
	e.Deploy(app...).Exits(0)
	e.wantNoWrites(p)
}

func TestKraneRestartWaitsForTheNewPods(t *testing.T) {
	e := NewEnv(t)
	token := Secret("token", "value", "s3cr3t-token")
	e.Deploy(token, Deployment("web", "sim/ok").EnvFromSecret("TOKEN", "token", "value")).Exits(0)
	e.Delete(token)
	e.Run(e.krane("restart", "--deployments", "web", "--no-verify-result")...).Exits(0)
	e.Run(e.krane("restart", "--deployments", "web", "--grace", "1s")...).Exits(1).Says(`Secret "token"`)
}

func TestKraneRestartReplacesOnDeletePodsOneByOne(t *testing.T) {
	e := NewEnv(t)
	e.Deploy(StatefulSet("db", "sim/ok/ready-500ms").Replicas(3).OnDelete().Spec("podManagementPolicy: Parallel")).Exits(0)
	e.Proxy().Intercept(func(r proxy.Request) proxy.Fault {
		if r.Method != http.MethodDelete {
			return nil
		}
		pods, err := e.Client.CoreV1().Pods(e.Namespace).List(e.Ctx, metav1.ListOptions{})
		if err != nil {
			t.Error(err)
			return nil
		}
		up := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
			return pod.DeletionTimestamp != nil || len(pod.Status.ContainerStatuses) == 0 || !pod.Status.ContainerStatuses[0].Ready
		})
		if len(up) != 3 {
			t.Errorf("%s was deleted while only %d pods were up", r.Path, len(up))
		}
		return nil
	})
	e.wantRestarted([]string{"--statefulsets", "db"}, 0, map[string]bool{"db": true})
}

func taskTemplate(name, container, image string) Object {
	return ObjectFrom(`{apiVersion: v1, kind: PodTemplate, metadata: {name: %s}, template: {
  metadata: {name: %s, labels: {app: %s}},
  spec: {containers: [{name: %s, image: %q, command: [old], env: [{name: A, value: old}]}]}}}`,
		name, strings.Repeat("long-", 12)+"x", name, container, image)
}

func TestKraneRun(t *testing.T) {
	e := NewEnv(t)
	e.Apply(taskTemplate("task", "task-runner", "sim/exit/lines-300"))
	result := e.Run(e.krane("run", "-f", "task", "--command", "rake", "db:migrate", "--arguments", "-a /  b", "--env-vars", "A=1,B=x=y")...).Exits(0)
	for n := 1; n <= 300; n++ {
		if count := strings.Count(result.Stderr, fmt.Sprintf("| line %d\n", n)); count != 1 {
			t.Fatalf("line %d of the log was printed %d times", n, count)
		}
	}
	pod := e.Pods("task")[0]
	container := pod.Spec.Containers[0]
	if got := fmt.Sprintln(len(pod.Name), pod.Spec.RestartPolicy, container.Command, container.Args, container.Env[0].Value, container.Env[1].Value); got != "63 Never [rake db:migrate] [-a / b] 1 x=y\n" {
		t.Errorf("the pod is %s", got)
	}
}

func TestKraneRunOutcomes(t *testing.T) {
	e := NewEnv(t)
	e.Apply(
		taskTemplate("failing", "task-runner", "sim/exit/code-42"), taskTemplate("endless", "task-runner", "sim/exit/after-1h"),
		taskTemplate("misnamed", "app", "sim/exit"),
	)
	e.Run(e.krane("run", "--template", "failing", "-o", "json")...).Exits(1).Says("exit 42").Matches(`"(containerE|e)xitCode": ?42`)
	e.Run(e.krane("run", "--template=endless", "--global-timeout=3s")...).Exits(70)
	e.Run(e.krane("run", "--template=endless", "--no-verify-result")...).Exits(0)
	if pods := e.Pods("endless"); len(pods) != 2 {
		t.Errorf("got %d pods, want both left in place", len(pods))
	}
	e.Run(e.krane("run", "--template", "misnamed")...).Exits(1).Says("task-runner")
	e.Run(e.krane("run", "--template", "absent")...).Exits(1).Says(`PodTemplate "absent"`)
	e.Run(e.krane("run")...).Exits(1).Says("--template")
}
