package resources

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

const (
	deployment  = "apiVersion: apps/v1, kind: Deployment, " + podTemplate
	statefulSet = "apiVersion: apps/v1, kind: StatefulSet, " + podTemplate
	daemonSet   = "apiVersion: apps/v1, kind: DaemonSet, " + podTemplate
	job         = "apiVersion: batch/v1, kind: Job, " + podTemplate
)

// counts sets a status that every workload kind can read.
func counts(replicas, updated, available int) edit {
	return status(fmt.Sprintf(`observedGeneration: 1, updateRevision: new, replicas: %[1]d, updatedReplicas: %[2]d, availableReplicas: %[3]d,
		desiredNumberScheduled: %[1]d, updatedNumberScheduled: %[2]d, numberAvailable: %[3]d`, replicas, updated, available))
}

func revision(s *Snapshot) {
	r := &appsv1.ControllerRevision{}
	r.Labels, r.Data.Raw = map[string]string{"controller-revision-hash": "new"}, object(podTemplate).Raw
	s.Revisions = []*appsv1.ControllerRevision{r}
}

var (
	bothReady    = pods(newPod("web-0", ready), newPod("web-1", ready))
	onDeleteType = applied("spec: {updateStrategy: {type: OnDelete}}")
)

func TestDeployment(t *testing.T) {
	deadline := func(at string) string {
		return `status: {conditions: [{type: Progressing, reason: ProgressDeadlineExceeded, lastUpdateTime: "2027-01-02T` + at + `Z"}]}`
	}
	runCases(t, deployment, []edit{applied("spec: {replicas: 2}"), replicaSet(2)},
		when("done", Succeeded, "", counts(2, 2, 2), bothReady),
		when("unobserved", Waiting, "has not seen", counts(2, 2, 2), bothReady, live("metadata: {generation: 2}")),
		when("pods behind the status", Waiting, "1 of 2 new pods", counts(2, 2, 2), pods(newPod("a", ready), newPod("b", unready))),
		when("status behind the pods", Waiting, "1 pod still to be stopped", counts(3, 2, 3), bothReady),
		when("no ReplicaSet yet", Waiting, "ReplicaSet", counts(2, 2, 2), bothReady, func(s *Snapshot) { s.ReplicaSets = nil }),
		when("old pods are not blamed", Waiting, "0 of 2", counts(2, 0, 0), pods(oldPod("a", badImage))),
		when("doomed", Failed, "in 1 of 1 new pod. The old pods are still serving", counts(2, 1, 1), pods(oldPod("a", ready), newPod("b", crashed(3)))),
		when("half", Succeeded, "1 of 2", annotated("required-rollout", "50%"), counts(2, 2, 1), pods(newPod("a", ready), newPod("b", badImage))),
		when("half, one hopeful", Waiting, "", annotated("required-rollout", "50%"), counts(2, 2, 0), pods(newPod("a", unready), newPod("b", badImage))),
		when("half, stalled", Failed, "", annotated("required-rollout", "50%"), replicaSet(1), counts(3, 1, 2), pods(newPod("b", badImage))),
		when("a percentage never rounds to zero", Waiting, "0 of 1", annotated("required-rollout", "1%"), counts(2, 2, 0)),
		when("none", Succeeded, "", annotated("required-rollout", "none"), counts(2, 0, 0)),
		when("paused by us", Succeeded, "paused", applied("spec: {paused: true}")),
		when("paused by others", Waiting, "paused", counts(2, 0, 2), live("spec: {paused: true}")),
		when("fresh deadline", TimedOut, "progress deadline", applied(deadline("11:00:00")), counts(2, 0, 0), live(deadline("13:00:00"))),
		when("stale deadline", Waiting, "", applied(deadline("11:00:00")), counts(2, 0, 0)),
		when("overridden deadline", Waiting, "", annotated("timeout-override", "1h"), counts(2, 0, 0), live(deadline("13:00:00"))),
		when("deleted", Failed, "deleted", counts(2, 2, 2), bothReady, func(s *Snapshot) { s.Fate = Deleted }),
		when("another image", Failed, `containers[app].image from "app:2" to "app:3"`,
			live(`metadata: {generation: 2}, spec: {template: {spec: {containers: [{name: app, image: "app:3"}]}}}`)),
		when("a sidecar is added", Waiting, "has not seen",
			live(`metadata: {generation: 2}, spec: {replicas: 5, template: {spec: {containers: [{name: proxy}, {name: app, image: "app:2"}]}}}`)),
		when("restarted again", Waiting, "has not seen", applied("spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: a}}}}"),
			live("metadata: {generation: 2}, spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: b}}}}")),
	)
}

func TestStatefulSet(t *testing.T) {
	oneByOne, bothOld := annotated("replace-pods", "one-by-one"), pods(oldPod("web-0", ready), oldPod("web-1", ready))
	partition := applied("spec: {ordinals: {start: 3}, updateStrategy: {rollingUpdate: {partition: 1}}}")
	runCases(t, statefulSet, []edit{applied("spec: {replicas: 2}")},
		when("done", Succeeded, "", counts(2, 2, 2), bothReady),
		when("ready but not available", Waiting, "", counts(2, 2, 1), bothReady),
		when("terminating", Waiting, "1 of 2", counts(2, 2, 2), pods(newPod("web-0", ready), newPod("web-1", ready, terminating))),
		when("partition", Succeeded, "1 pod held back", partition, counts(2, 1, 2), pods(oldPod("web-3", ready), newPod("web-4", ready))),
		when("updated below the partition", Waiting, "", partition, counts(2, 1, 2), pods(newPod("web-3", ready), oldPod("web-4", ready))),
		when("stuck", Waiting, "deletes [web-1]", counts(2, 0, 1), pods(oldPod("web-0", ready), oldPod("web-1", badImage))),
		when("stuck on a probe", Waiting, "deletes []", counts(2, 0, 1), pods(oldPod("web-0", ready), oldPod("web-1", unready))),
		when("stuck below the partition", Waiting, "deletes []", partition, counts(2, 0, 1), pods(oldPod("web-3", badImage), oldPod("web-4", ready))),
		when("OnDelete", Succeeded, "2 of 2 pods", onDeleteType, counts(2, 0, 2), bothOld),
		when("OnDelete at zero", Succeeded, "", onDeleteType, applied("spec: {replicas: 0}"), counts(0, 0, 0)),
		when("OnDelete, all broken", Waiting, "pod web-0 of an old", onDeleteType, counts(2, 0, 0), pods(oldPod("web-0", badImage), oldPod("web-1", badImage))),
		when("OnDelete, full", Waiting, "delete web-0, web-1", onDeleteType, annotated("required-rollout", "full"), counts(2, 0, 2), bothOld),
		when("together", Waiting, "deletes [web-0 web-1]", onDeleteType, annotated("replace-pods", "together"), counts(2, 0, 2), bothOld),
		when("one by one", Waiting, "deletes [web-1]", onDeleteType, oneByOne, counts(2, 0, 2), bothOld),
		when("broken first", Waiting, "deletes [web-0]", onDeleteType, oneByOne, counts(2, 0, 1), pods(oldPod("web-0", unready), oldPod("web-1", ready))),
		when("one is missing", Waiting, "deletes []", onDeleteType, oneByOne, counts(1, 0, 1), pods(oldPod("web-0", ready))),
		when("one is settling", Waiting, "deletes []", onDeleteType, oneByOne, counts(2, 1, 2), pods(oldPod("web-0", ready), newPod("web-1", ready, unprobed))),
		when("one is doomed", Failed, "deletes []", onDeleteType, oneByOne, counts(2, 1, 1), pods(oldPod("web-0", ready), newPod("web-1", badImage))),
		when("refused", Waiting, `ServiceAccount "app"`, counts(0, 0, 0), event("web", 0.5, "FailedCreate", `is forbidden: serviceaccount "app" not found`)),
		when("no longer refused", Waiting, "warns []", counts(1, 1, 0), pods(newPod("web-0", unready)), event("web", 0.1, "FailedCreate", "denied")),
	)
}

func TestDaemonSet(t *testing.T) {
	nodeB := func(b Node) edit {
		return func(s *Snapshot) { s.Nodes.ByName = map[string]Node{"a": {Ready: true}, "b": b} }
	}
	bPending, misscheduled := pods(newPod("a", ready), newPod("b")), status("numberMisscheduled: 1")
	runCases(t, daemonSet, []edit{revision},
		when("done without reading nodes", Succeeded, "", counts(2, 2, 2), bothReady),
		when("no nodes", Succeeded, "no node runs it", counts(0, 0, 0)),
		when("revision not seen", Waiting, "revision", counts(2, 2, 2), bothReady, func(s *Snapshot) { s.Revisions = nil }),
		when("dead", Succeeded, "b (dead", counts(2, 2, 1), bPending, nodeB(Node{Dead: true})),
		when("died later", Waiting, "not ready: b", counts(2, 2, 1), bPending, nodeB(Node{Dead: true, DeadSince: after(0.5)})),
		when("joined late", Succeeded, "b (joined", counts(2, 2, 1), bPending, nodeB(Node{Ready: true, Joined: after(0.5)})),
		when("taken down by its pod", Waiting, "not ready: b", counts(1, 1, 1), misscheduled, bPending, nodeB(Node{})),
		when("tainted since", Succeeded, "", counts(1, 1, 1), misscheduled, pods(newPod("a", ready), oldPod("b", ready)), nodeB(Node{Ready: true})),
		when("a dead node stands in for no other", Waiting, "", counts(2, 1, 1), misscheduled, bPending, nodeB(Node{Dead: true})),
		when("dead and in the way", Waiting, "used up by dead nodes: b", counts(2, 0, 1), pods(oldPod("a", ready), oldPod("b")), nodeB(Node{Dead: true})),
		when("counts alone", Waiting, "1 of 2", counts(2, 2, 1), bPending, func(s *Snapshot) { s.Nodes.Unreadable = true }),
		when("doomed on an unready node", Failed, "", counts(2, 2, 1), pods(newPod("a", ready), newPod("b", badImage)), nodeB(Node{})),
	)
}

func TestJob(t *testing.T) {
	holds := func(kind string) edit {
		return status(`conditions: [{type: ` + kind + `, status: "True", reason: BackoffLimitExceeded}]`)
	}
	fate := func(fate Fate) edit { return func(s *Snapshot) { s.Fate = fate } }
	removedLeaving := func(reason string) edit {
		return func(s *Snapshot) {
			applied("spec: {ttlSecondsAfterFinished: 0}")(s)
			s.Fate, s.Answers = Vanished, map[Lookup]Answer{}
			for v := judged(s); len(v.Needs.Lookups) > 0; v = judged(s) {
				for question := range v.Needs.Lookups {
					s.Answers[question] = Answer{Asked: s.Now}
					if strings.HasSuffix(question.Selector.Fields, "="+reason) {
						s.Answers[question] = Answer{Asked: s.Now, Object: object()}
					}
				}
			}
		}
	}
	runCases(t, job, nil,
		when("complete", Succeeded, "", holds("Complete")),
		when("complete and removed", Succeeded, "", holds("Complete"), fate(Deleted)),
		when("about to complete", Waiting, "", holds("SuccessCriteriaMet")),
		when("about to fail", Failed, "crashed (exit 1), and backoffLimit (6)", holds("FailureTarget"), pods(newPod("a", crashed(1)))),
		when("counters do not decide", Waiting, "9 pods failed", status("failed: 9"), pods(newPod("a", crashed(9)))),
		when("cannot start", Failed, "InvalidImageName", pods(newPod("a", badImage))),
		when("deleted", Failed, "deleted", fate(Deleted)),
		when("removed unseen", TimedOut, "unknown", removedLeaving("nothing")),
		when("completed unseen", Succeeded, "", removedLeaving("Completed")),
		when("failed unseen", Failed, "DeadlineExceeded", removedLeaving("DeadlineExceeded")),
		when("started", Succeeded, "started", annotated("required-rollout", "started"), pods(newPod("a", unready))),
		when("not started", Waiting, "", annotated("required-rollout", "started"), status("active: 1"), pods(newPod("a"))),
		when("suspended by us", Succeeded, "suspended", applied("spec: {suspend: true}")),
		when("suspended by others", Waiting, "suspended", live("spec: {suspend: true}")),
	)
}

func TestIdle(t *testing.T) {
	for want, pod := range map[State]Pod{Waiting: oldPod("a", unready), Succeeded: oldPod("a", badImage)} {
		if got := CheckIdle(snapshotOf(job, pods(pod))).State; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestDoomedPods(t *testing.T) {
	crashedAt := func(seconds float64) edit {
		return pods(Pod{}.Observe(rawPod("a", "new", crashed(3)), after(1)).Observe(rawPod("a", "new", crashed(4)), after(seconds)))
	}
	earlier := Found(rawPod("a", "new", crashed(9)), clockAt(-1))
	missing := func(s *Snapshot) {
		s.Pods = []Pod{newPod("a", noSecret)}
		s.Since = judged(s).Since
	}
	token := Lookup{Ref: configuration["secret"].At("shop", "token")}
	pull := func(message string) edit { return pods(newPod("a", stuck("ErrImagePull", message))) }
	notFound := stuck("ErrImagePull", "app:2: not found")
	runCases(t, deployment, []edit{replicaSet(1), counts(1, 1, 1)},
		when("settling", Waiting, "stay up for 3s", now(3.4), pods(newPod("a", ready, unprobed))),
		when("settled", Succeeded, "", now(3.5), pods(newPod("a", ready, unprobed))),
		when("a loop must outlive its last run", Waiting, "crashed", now(20), pods(newPod("a", ready, restartedAfter(20*time.Second)))),
		when("a long run was no loop", Succeeded, "", now(4), pods(newPod("a", ready, restartedAfter(time.Hour)))),
		when("two crashes", Waiting, "crashed 2 times", pods(newPod("a", crashed(2)))),
		when("a sibling is coming up", Waiting, "", now(120), crashedAt(20), siblings(Siblings{ComingUp: true})),
		when("for too long", Failed, "", now(121), crashedAt(20), siblings(Siblings{ComingUp: true})),
		when("one more start", Waiting, "", now(60), crashedAt(20), siblings(Siblings{ReadyAt: after(19)})),
		when("and no more", Failed, "", now(60), crashedAt(30), siblings(Siblings{ReadyAt: after(19)})),
		when("crashing before this run", Waiting, "", unchanged, pods(earlier)),
		when("and after a fresh start", Failed, "10 times", unchanged, pods(earlier.Observe(rawPod("a", "new", crashed(10)), after(1)))),
		when("absent before this run", Waiting, "not found", unchanged, pods(Found(rawPod("a", "new", notFound), clockAt(-1)))),
		when("no executable before this run", Waiting, "cannot run", unchanged,
			pods(Found(rawPod("a", "new", stuck("RunContainerError", `exec: "/config/start": permission denied`)), clockAt(-1)))),
		when("missing, in grace", Waiting, `warns ["container \"app\" needs Secret`, missing, now(15), answer(token, 15, nil)),
		when("missing, unconfirmed", Waiting, "", missing, now(16), answer(token, 2, nil)),
		when("missing, confirmed", Failed, `Secret "token"`, missing, now(16), answer(token, 16, nil)),
		when("there by now", Waiting, "", missing, now(16), answer(token, 16, object())),
		when("may be supplied", Waiting, "", missing, now(99), answer(token, 99, nil), siblings(Siblings{Supplying: true})),
		when("was not supplied", Failed, "", missing, now(99), answer(token, 99, nil), siblings(Siblings{SuppliedAt: after(84)})),
		when("CRI-O's missing tag", Failed, "not found", pull("initializing source docker://app:2: reading manifest 2 in r/app: manifest unknown")),
		when("a name is not an answer", Failed, "not found", pull("r.example/timeout-503:1: not found")),
		when("wrong platform", Failed, "no match for platform", pull("no match for platform in manifest: not found")),
		when("token server down", Waiting, "warns []", pull("failed to authorize: failed to fetch token: i/o timeout")),
		when("denied once", Waiting, "was denied", pull("pull access denied, repository does not exist")),
		when("evicted", Waiting, "Evicted", pods(newPod("a", func(pod *corev1.Pod, _ *corev1.ContainerStatus) {
			pod.Status.Phase, pod.Status.Reason = corev1.PodFailed, "Evicted"
		}))),
	)
}

// Whatever the status says, and however far apart the watches are, a workload
// succeeds only on enough good new pods, and fails only on a bad new one.
func TestVerdictsFollowTheNewPods(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 27))
	conditions := []struct {
		states    []state
		good, bad bool
	}{
		{[]state{ready}, true, false}, {[]state{ready}, true, false}, {[]state{ready}, true, false},
		{[]state{unready}, false, false}, {[]state{ready, unprobed}, false, false}, {[]state{ready, terminating}, false, false},
		{[]state{ready, restartedAfter(0)}, false, false}, {[]state{crashed(2)}, false, false}, {[]state{noSecret}, false, false},
		{[]state{badImage, terminating}, false, false}, {[]state{crashed(3)}, false, true}, {[]state{badImage}, false, true},
	}
	seen := map[State]int{}
	for range 2000 {
		want, good, bad := 1+random.IntN(3), 0, 0
		var all []Pod
		for i := range want - random.IntN(5)/4 {
			name, c := fmt.Sprint("web-", i), conditions[random.IntN(len(conditions))]
			if random.IntN(5) == 0 {
				all = append(all, oldPod(name, c.states...))
				continue
			}
			all = append(all, newPod(name, c.states...))
			if c.good {
				good++
			} else if c.bad {
				bad++
			}
		}
		base := []string{deployment, statefulSet, daemonSet}[random.IntN(3)]
		v := judged(snapshotOf(base, applied(fmt.Sprintf("spec: {replicas: %d}", want)), replicaSet(int32(want)), revision, pods(all...),
			counts(want, want-random.IntN(4)/3, want-random.IntN(4)/3), func(s *Snapshot) { s.Nodes.Unreadable = true }))
		seen[v.State]++
		if v.State == Succeeded && good < want || (v.State == Failed) != (bad > 0) {
			t.Fatalf("%s with %d good and %d bad new pods of %d: %s: %s", base, good, bad, want, v.State, v.Message)
		}
	}
	if min(seen[Succeeded], seen[Failed], seen[Waiting]) < 50 {
		t.Errorf("the cases are too one-sided: %v", seen)
	}
}
