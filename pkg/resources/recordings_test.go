package resources

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

type recording struct {
	Situation string
	Statuses  []struct {
		Seconds float64
		Status  corev1.PodStatus
	}
	Events []Event
}

// The recordings do not time their events.
const eventsAt = 1.0

func TestKubeletRecordings(t *testing.T) {
	const never = 60
	wants := map[string]struct {
		state   State
		seconds float64
		text    string
	}{
		"healthy":                 {Succeeded, 4.4, ""},
		"crash-at-once":           {Failed, 18.5, `container "main" crashed 3 times (exit 1)`},
		"crash-after-2s-no-probe": {Failed, 22.5, `container "main" crashed 3 times (exit 1)`},
		"init-crash":              {Failed, 14.5, `init container "init" crashed 3 times (exit 1)`},
		"tag-not-found":           {Failed, 1.3, "was not found"},
		"invalid-image-name":      {Failed, 1.3, "must be lowercase"},
		"no-such-executable":      {Failed, 2.4, `exec: "/bin/nope"`},
		"run-as-non-root":         {Failed, 1.4, "runAsNonRoot"},
		"missing-secret-env":      {Failed, 16.2, `container "main" needs Secret "absent"`},
		"missing-secret-volume":   {Failed, eventsAt + 15, `a volume needs Secret "absent"`},
		"registry-down":           {Waiting, never, "connection refused"},
		"probe-fails":             {Waiting, never, "readiness probe"},
		"run-once-fails":          {Failed, 3.5, "exit 3"},
		"run-once-succeeds":       {Succeeded, 3.5, ""},
	}
	lines := bytes.Split(bytes.TrimSpace(must(os.ReadFile("../../testdata/kubelet-recordings.jsonl"))), []byte("\n"))
	if len(lines) != len(wants) {
		t.Fatalf("%d recordings, want %d", len(lines), len(wants))
	}
	for _, line := range lines {
		var r recording
		r = *must(&r, json.Unmarshal(line, &r))
		t.Run(r.Situation, func(t *testing.T) {
			v, s := replay(r, never)
			want := wants[r.Situation]
			if v.State != want.state || !s.Now.Equal(after(want.seconds)) || !strings.Contains(v.Message, want.text) {
				t.Errorf("got %s after %s: %s\nwant %+v", v.State, s.Now.Sub(epoch), v.Message, want)
			}
		})
	}
}

// replay looks at a pod only when the tracker would: on a change, on an answer, and when the verdict asks.
func replay(r recording, end float64) (Verdict, *Snapshot) {
	s := snapshotOf("apiVersion: v1, kind: Pod")
	s.Answers = map[Lookup]Answer{}
	var pod Pod
	var v Verdict
	for statuses := r.Statuses; ; {
		next := after(end)
		if len(statuses) > 0 {
			next = after(statuses[0].Seconds)
		}
		if s.Events == nil && next.After(after(eventsAt)) {
			next, s.Events = after(eventsAt), map[types.UID][]Event{"web": r.Events}
		} else if !v.RecheckAt.IsZero() && v.RecheckAt.Before(next) {
			next = v.RecheckAt
		} else if len(statuses) > 0 {
			pod, statuses = pod.Observe(recordedPod(r.Situation, statuses[0].Status), next), statuses[1:]
		}
		s.Now, s.Pods, s.Since = next, []Pod{pod}, v.Since
		v = judged(s)
		for question := range v.Needs.Lookups {
			s.Answers[question] = Answer{Asked: s.Now}
			v = judged(s)
		}
		if v.State != Waiting || !next.Before(after(end)) {
			return v, s
		}
	}
}

// recordedPod gives a status the spec that it implies.
func recordedPod(situation string, status corev1.PodStatus) *corev1.Pod {
	pod := &corev1.Pod{Status: status}
	pod.UID, pod.Spec.InitContainers, pod.Spec.Containers = "web", []corev1.Container{{Name: "init"}}, []corev1.Container{{Name: "main"}}
	if i := slices.IndexFunc(status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.Name == "main" }); i >= 0 {
		pod.Spec.Containers[0].Image = status.ContainerStatuses[i].Image
	}
	if situation == "probe-fails" {
		pod.Spec.Containers[0].ReadinessProbe = &corev1.Probe{}
	}
	if strings.HasPrefix(situation, "run-once") {
		pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	}
	return pod
}
