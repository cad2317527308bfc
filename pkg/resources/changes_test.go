package resources

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollwatch/rollwatch/pkg/kube"
)

func TestReviewOfASuccess(t *testing.T) {
	evicted := func(pod *corev1.Pod, _ *corev1.ContainerStatus) {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}}
	}
	for name, c := range map[string]struct {
		change  edit
		state   State
		crashed bool
	}{
		"well":            {bothReady, Succeeded, false},
		"deleted":         {func(s *Snapshot) { s.Fate = Deleted }, Failed, false},
		"doomed":          {pods(newPod("a", badImage)), Failed, false},
		"crashed":         {pods(newPod("a", crashed(1))), Waiting, true},
		"crashed, now up": {pods(newPod("a", ready, restartedAfter(time.Second))), Waiting, true},
		"unready":         {pods(newPod("a", unready)), Waiting, false},
		"evicted":         {pods(newPod("a", crashed(1), evicted)), Waiting, false},
		"stopped":         {pods(newPod("a", crashed(1), terminating)), Succeeded, false},
		"an old pod":      {pods(Pod{}.Observe(rawPod("a", "old", crashed(1)), after(0.5))), Waiting, false},
	} {
		s := snapshotOf(deployment, replicaSet(1), counts(1, 1, 1), c.change)
		if v := KindOf(s.Manifest).Review(s, epoch); v.State != c.state || v.CrashedAt.After(epoch) != c.crashed {
			t.Errorf("%s: got %s (%s), crashed at %s", name, v.State, v.Message, v.CrashedAt)
		}
	}
}

func TestUndoOfARemoval(t *testing.T) {
	const field = "spec: {template: {spec: {nodeSelector: {disk: %s}}}}"
	had := func(s *Snapshot) {
		s.Before = object(inner(s.Applied), "metadata: {generation: 0}", fmt.Sprintf(field, "ssd"))
	}
	runCases(t, deployment, []edit{had, live("metadata: {generation: 2}")},
		when("undone", Failed, "spec.template back to what it was", live(fmt.Sprintf(field, "ssd"))),
		when("another addition", Waiting, "", live(fmt.Sprintf(field, "any"))),
		when("only scaled", Waiting, "", updated, live("spec: {replicas: 3}")),
	)
}

func TestOverwrittenCustomResource(t *testing.T) {
	by := func(manager, fields, spec string) edit {
		return live(fmt.Sprintf("metadata: {generation: 2, managedFields: [{manager: %s, fieldsV1: {'f:spec': {%s}}}]}, spec: {%s}", manager, fields, spec))
	}
	const size = "'f:size': {}"
	runCases(t, "apiVersion: example.com/v1, kind: Database, spec: {size: 1, replicas: 1, users: [{name: a, role: read}]}", nil,
		when("by a person", Failed, "changed spec.size, using kubectl-edit", by("kubectl-edit", size, "size: 2")),
		when("by another deploy", Failed, "spec.size", by("rollwatch", size, "size: 2")),
		when("in a keyed list", Failed, "spec.users[].role", by("helm", `'f:users': {'k:{"name":"a"}': {'f:role': {}}}`, "users: [{name: a, role: write}]")),
		when("in an atomic list", Failed, "spec.users[a].role", by("helm", `'f:users': {}`, "users: [{name: a, role: write}]")),
		when("by its controller", Waiting, "", by("operator", size, "size: 2")),
		when("scaled", Waiting, "", by("kubectl", "'f:replicas': {}", "replicas: 2")),
		when("a person adds what a controller did not change", Waiting, "", by("kubectl", "'f:zone': {}", "size: 2, zone: a")),
		when("by a webhook", Waiting, "", applied("metadata: {managedFields: [{manager: rollwatch}]}"), by("rollwatch", size, "size: 2")),
	)
}

func TestOldRefusals(t *testing.T) {
	refused := event("web", -60, "FailedCreate", `is forbidden: serviceaccount "typo" not found`)
	madeAt := func(seconds float64) edit {
		return pods(oldPod("web-0", ready, terminating, func(pod *corev1.Pod, _ *corev1.ContainerStatus) {
			pod.CreationTimestamp = metav1.NewTime(clockAt(seconds).Server)
		}))
	}
	for _, kind := range []string{statefulSet, daemonSet} {
		runCases(t, kind, []edit{revision, counts(1, 0, 0), refused, func(s *Snapshot) { s.Nodes.Unreadable = true }},
			when("of another spec", Waiting, "warns []", updated),
			when("dated too roughly to be of this run", Waiting, "warns []", updated, event("web", 0.5, "FailedCreate", "typo"),
				func(s *Snapshot) { s.Events["web"][0].Listed = true }),
			when("of this run", Waiting, "typo", updated, event("web", 0.5, "FailedCreate", "typo")),
			when("of this spec", Waiting, "typo", unchanged),
			when("overcome by an outdated pod", Waiting, "warns []", unchanged, madeAt(-30)),
			when("after the last pod", Waiting, "typo", unchanged, madeAt(-90)),
		)
	}
}

func TestALateSecretIsNoLongerBlamed(t *testing.T) {
	secret := Lookup{Ref: kube.Secrets.At("shop", "token")}
	for name, lacking := range map[string][]edit{
		"volume":   {pods(newPod("web-0", stuck("ContainerCreating", ""))), event("web-0", 0.6, "FailedMount", `secret "token" not found`)},
		"variable": {pods(newPod("web-0", noSecret))},
	} {
		s := snapshotOf(statefulSet, append(lacking, counts(1, 1, 0), remembered, now(3))...)
		if v := judged(s); !v.Stuck || v.Needs.Lookups[secret].IsZero() {
			t.Errorf("%s: want it stuck, and the Secret looked up: %+v", name, v)
		}
		answer(secret, 3, object())(s)
		if v := judged(s); v.Stuck || len(v.Needs.Lookups) > 0 || !strings.Contains(v.Message, `can have Secret "token"`) {
			t.Errorf("%s: want it on its way: %+v", name, v)
		}
	}
}

func TestLingeringSidecar(t *testing.T) {
	exits := func(code int32, sidecar string) edit {
		return pods(newPod("a", unready, func(pod *corev1.Pod, c *corev1.ContainerStatus) {
			running := corev1.ContainerStatus{Name: sidecar, State: c.State}
			c.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}
			pod.Spec.RestartPolicy, pod.Spec.Containers = corev1.RestartPolicyNever, append(pod.Spec.Containers, corev1.Container{Name: sidecar})
			pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, running)
		}))
	}
	const (
		failure = `container "app" failed (exit 3), but container "proxy" is still running`
		finish  = `container "app" has finished, but container "proxy" is still running`
	)
	runCases(t, "apiVersion: v1, kind: Pod, spec: {restartPolicy: Never, containers: [{name: app}]}", nil,
		when("failed", Failed, failure, exits(3, "proxy")),
		when("finished", Waiting, finish, exits(0, "proxy")),
		when("the task goes on", Waiting, "", exits(3, TaskContainer)),
		when("what failed was injected", Waiting, "", applied("spec: {containers: [{name: proxy}]}"), exits(3, "proxy")),
	)
	runCases(t, job, nil,
		when("retries are left", Waiting, failure, exits(3, "proxy")),
		when("the last attempt", Failed, failure, applied("spec: {backoffLimit: 0}"), exits(3, "proxy")),
		when("its pod finished", Waiting, finish, exits(0, "proxy")),
	)
}
