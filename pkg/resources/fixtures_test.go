package resources

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
)

// epoch is when each fixture was applied. The server's clock is an hour off, so mixing the two shows.
var (
	epoch       = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	serverEpoch = epoch.Add(time.Hour)
)

func after(seconds float64) time.Time {
	return epoch.Add(time.Duration(math.Round(seconds*1000)) * time.Millisecond)
}

func clockAt(seconds float64) Clock {
	return Clock{Now: after(seconds), Server: serverEpoch.Add(after(seconds).Sub(epoch))}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// object merges YAML documents, in order.
func object(documents ...string) *kube.Object {
	data := []byte(`{"metadata": {"name": "web", "namespace": "shop", "uid": "web", "generation": 1}}`)
	for _, document := range documents {
		data = must(jsonpatch.MergePatch(data, must(yaml.YAMLToJSON([]byte("{"+document+"}")))))
	}
	o := &kube.Object{}
	return must(o, json.Unmarshal(data, o))
}

const podTemplate = `spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "app:2"}]}}}`

// edit changes a snapshot.
type edit func(*Snapshot)

// snapshotOf is a new object, one second after it was applied.
func snapshotOf(base string, edits ...edit) *Snapshot {
	s := &Snapshot{Clock: clockAt(1), Waits: DefaultWaits(), TrackedAt: epoch, AwaitedSince: epoch, Listed: true, Applied: object(base)}
	s.Live = s.Applied
	applied("")(s)
	for _, edit := range edits {
		edit(s)
	}
	return s
}

// applied changes the manifest, and so every state of the object.
func applied(patch string) edit {
	return func(s *Snapshot) {
		s.Applied = object(inner(s.Applied), patch)
		s.Live = s.Applied
		s.Manifest = manifest.Wrap(s.Applied.Fields())
		s.Manifest.Settings, _ = manifest.ParseSettings(s.Manifest.Unstructured)
		s.Resource = kube.Resource{Group: s.Manifest.ID().Group, Kind: s.Manifest.GetKind(), HasStatus: true}
	}
}

func inner(o *kube.Object) string { return string(o.Raw[1 : len(o.Raw)-1]) }

func annotated(key, value string) edit {
	return applied(fmt.Sprintf("metadata: {annotations: {rollwatch.io/%s: %q}}", key, value))
}

func live(patch string) edit { return func(s *Snapshot) { s.Live = object(inner(s.Live), patch) } }

func status(fields string) edit { return live("status: {" + fields + "}") }

func updated(s *Snapshot) { s.Before = object(inner(s.Applied), "metadata: {generation: 0}") }

func unchanged(s *Snapshot) { s.Before = s.Applied }

func now(seconds float64) edit { return func(s *Snapshot) { s.Clock = clockAt(seconds) } }

// remembered keeps what a check at this point would.
func remembered(s *Snapshot) { s.Since = judged(s).Since }

func pods(all ...Pod) edit { return func(s *Snapshot) { s.Pods = all } }

func event(about types.UID, seconds float64, reason, message string) edit {
	return func(s *Snapshot) {
		s.Events = map[types.UID][]Event{about: {{Reason: reason, Message: message, Seen: after(seconds)}}}
	}
}

func answer(question Lookup, seconds float64, found *kube.Object) edit {
	return func(s *Snapshot) { s.Answers = map[Lookup]Answer{question: {Asked: after(seconds), Object: found}} }
}

func siblings(others Siblings) edit { return func(s *Snapshot) { s.Siblings = others } }

// state changes a pod's only container.
type state func(*corev1.Pod, *corev1.ContainerStatus)

func ready(pod *corev1.Pod, c *corev1.ContainerStatus) {
	unready(pod, c)
	c.Ready, pod.Status.Conditions = true, []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
}

func unready(pod *corev1.Pod, c *corev1.ContainerStatus) {
	pod.Status.Phase, c.State = corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
}

func unprobed(pod *corev1.Pod, _ *corev1.ContainerStatus) {
	pod.Spec.Containers[0].ReadinessProbe = nil
}

func terminating(pod *corev1.Pod, _ *corev1.ContainerStatus) { pod.DeletionTimestamp = &metav1.Time{} }

func stuck(reason, message string) state {
	return func(_ *corev1.Pod, c *corev1.ContainerStatus) {
		c.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
	}
}

var (
	badImage = stuck("InvalidImageName", "")
	noSecret = stuck("CreateContainerConfigError", `secret "token" not found`)
)

func crashed(times int32) state {
	return func(pod *corev1.Pod, c *corev1.ContainerStatus) {
		pod.Status.Phase, c.RestartCount = corev1.PodRunning, times-1
		c.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1}}
	}
}

func restartedAfter(life time.Duration) state {
	return func(_ *corev1.Pod, c *corev1.ContainerStatus) {
		c.RestartCount = 1
		c.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{
			ExitCode: 1, StartedAt: metav1.NewTime(serverEpoch.Add(-life)), FinishedAt: metav1.NewTime(serverEpoch),
		}
	}
}

// rawPod is a probed pod of a revision, which is also the UID of its ReplicaSet. It runs on a node of its own name.
func rawPod(name, revision string, states ...state) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: "shop", UID: types.UID(name), Labels: map[string]string{"controller-revision-hash": revision},
			OwnerReferences: []metav1.OwnerReference{{UID: types.UID(revision), Controller: new(true)}},
		},
		Spec:   corev1.PodSpec{NodeName: name, Containers: []corev1.Container{{Name: "app", Image: "app:2", ReadinessProbe: &corev1.Probe{}}}},
		Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "app"}}},
	}
	for _, change := range states {
		change(pod, &pod.Status.ContainerStatuses[0])
	}
	return pod
}

// newPod was first seen half a second into the run.
func newPod(name string, states ...state) Pod {
	return Pod{}.Observe(rawPod(name, "new", states...), after(0.5))
}

func oldPod(name string, states ...state) Pod {
	return Found(rawPod(name, "old", states...), clockAt(-1))
}

func replicaSet(replicas int32) edit {
	return func(s *Snapshot) {
		set := &appsv1.ReplicaSet{}
		set = must(set, object(podTemplate, "metadata: {uid: new}").Decode(set))
		set.Spec.Replicas, set.Spec.Template.Labels["pod-template-hash"] = &replicas, "new"
		s.ReplicaSets = []*appsv1.ReplicaSet{set}
	}
}

// verdictCase wants a state, and a text among the message, warnings and deletions.
type verdictCase struct {
	name  string
	state State
	text  string
	edits []edit
}

func when(name string, state State, text string, edits ...edit) verdictCase {
	return verdictCase{name, state, text, edits}
}

func judged(s *Snapshot) Verdict { return KindOf(s.Manifest).Check(s) }

func runCases(t *testing.T, base string, common []edit, cases ...verdictCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			v := judged(snapshotOf(base, append(common[:len(common):len(common)], c.edits...)...))
			var deleted []string
			for _, deletion := range v.Delete {
				deleted = append(deleted, deletion.Pod.Name)
			}
			said := fmt.Sprintf("%s | warns %q | deletes %s", v.Message, v.Warnings, deleted)
			if v.State != c.state || !strings.Contains(said, c.text) {
				t.Errorf("got %s: %s\nwant %s: %s", v.State, said, c.state, c.text)
			}
		})
	}
}
