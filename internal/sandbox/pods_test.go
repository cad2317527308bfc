package sandbox_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// summarize words a pod's phase, each container's state and restart count, and its readiness.
func summarize(pod *corev1.Pod) string {
	words := []string{string(pod.Status.Phase)}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		word := "running"
		if c.State.Waiting != nil {
			word = c.State.Waiting.Reason
		} else if c.State.Terminated != nil {
			word = fmt.Sprintf("%s(%d)", c.State.Terminated.Reason, c.State.Terminated.ExitCode)
		}
		if c.RestartCount > 0 {
			word += fmt.Sprintf("+%d", c.RestartCount)
		}
		words = append(words, word)
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
			words = append(words, "ready")
		}
	}
	return strings.Join(words, " ")
}

func TestPodHistories(t *testing.T) {
	t.Parallel()
	probed := func(s *corev1.PodSpec) {
		s.Containers[0].ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"true"}}}}
	}
	never := func(s *corev1.PodSpec) { s.RestartPolicy = corev1.RestartPolicyNever }
	for _, test := range []struct {
		name, image string
		edit        func(*corev1.PodSpec)
		// history leaves out the states before any container's first attempt.
		history []string
		event   string
	}{
		{name: "unknown-image", image: "registry.test:5000/team/app:1.2", history: []string{"Running running ready"}},
		{name: "slow-probe", image: "sim/ok/ready-2s", edit: probed, history: []string{"Running running", "Running running ready"}},
		{name: "never-ready", image: "sim/unready", edit: probed, history: []string{"Running running"}, event: "Readiness probe failed"},
		{name: "crash", image: "sim/crash/times-2", event: "Back-off restarting failed container main",
			history: []string{"Running Error(1)", "Running Error(1)+1", "Running CrashLoopBackOff+1", "Running running+2 ready"}},
		{name: "late-oom", image: "sim/oom/after-1s", history: []string{"Running running ready", "Running OOMKilled(137)", "Running running+1 ready"}},
		{name: "missing-tag", image: "sim/missing:v2", event: "sim/missing:v2: not found",
			history: []string{"Pending ErrImagePull", "Pending ImagePullBackOff", "Pending ErrImagePull"}},
		{name: "flaky-registry", image: "sim/flaky-registry", event: "503 Service Unavailable",
			history: []string{"Pending ErrImagePull", "Pending ImagePullBackOff", "Running running ready"}},
		{name: "invalid-name", image: "App::1", history: []string{"Pending InvalidImageName"}, event: "(library/App) must be lowercase"},
		{name: "typo", image: "sim/crash/time-2", history: []string{"Pending InvalidImageName"}, event: `unknown key "time"`},
		{name: "no-executable", image: "sim/no-exec", history: []string{"Running RunContainerError", "Running RunContainerError+1", "Running CrashLoopBackOff+1"}},
		{name: "root", image: "sim/root", history: []string{"Pending CreateContainerConfigError"}, event: "image will run as root",
			edit: func(s *corev1.PodSpec) { s.SecurityContext = &corev1.PodSecurityContext{RunAsNonRoot: new(true)} }},
		{name: "run-once-fails", image: "sim/exit/after-1s/code-3", edit: never, history: []string{"Running running ready", "Running Error(3)", "Failed Error(3)"}},
		{name: "on-failure", image: "sim/crash/times-1", edit: func(s *corev1.PodSpec) { s.RestartPolicy = corev1.RestartPolicyOnFailure },
			history: []string{"Running Error(1)", "Running running+1 ready", "Running Completed(0)+1", "Succeeded Completed(0)+1"}},
		{name: "init-fails", image: "app", history: []string{"Pending Error(1) PodInitializing", "Failed Error(1) PodInitializing"},
			edit: func(s *corev1.PodSpec) {
				never(s)
				s.InitContainers = []corev1.Container{{Name: "init", Image: "sim/crash"}}
			}},
		{name: "sidecar", image: "app", history: []string{"Running running running ready", "Running running Completed(0)", "Succeeded Completed(0) Completed(0)"},
			edit: func(s *corev1.PodSpec) {
				never(s)
				s.InitContainers = []corev1.Container{{Name: "mesh", Image: "mesh", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}}
			}},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			namespace, pod := newNamespace(t), newPod(test.name, test.image)
			if test.edit != nil {
				test.edit(&pod.Spec)
			}
			if diff := cmp.Diff(test.history, recordHistory(t, namespace, pod, len(test.history))); diff != "" {
				t.Errorf("history (-want +got):\n%s", diff)
			}
			if test.event != "" {
				awaitEvent(t, namespace, test.event)
			}
		})
	}
}

func recordHistory(t *testing.T, namespace string, pod *corev1.Pod, length int) (history []string) {
	t.Helper()
	pods := cluster.Client.CoreV1().Pods(namespace)
	created, err := pods.Create(t.Context(), pod, metav1.CreateOptions{})
	must(t, err)
	changes, err := pods.Watch(t.Context(), metav1.ListOptions{ResourceVersion: created.ResourceVersion, TimeoutSeconds: new(int64(120))})
	must(t, err)
	defer changes.Stop()
	for change := range changes.ResultChan() {
		pod, ok := change.Object.(*corev1.Pod)
		if !ok {
			t.Fatal(change.Object)
		}
		switch state := summarize(pod); state {
		case "Pending", "Pending ContainerCreating", "Pending PodInitializing PodInitializing":
		default:
			if history = slices.Compact(append(history, state)); len(history) == length {
				return history
			}
		}
	}
	return history
}

func awaitEvent(t *testing.T, namespace, text string) {
	t.Helper()
	eventually(t, "an event with "+text, func() bool {
		events, err := cluster.Client.CoreV1().Events(namespace).List(t.Context(), metav1.ListOptions{})
		must(t, err)
		return slices.ContainsFunc(events.Items, func(event corev1.Event) bool { return strings.Contains(event.Message, text) })
	})
}

func TestPodsHealWhenTheirNeedsAreMet(t *testing.T) {
	t.Parallel()
	namespace := newNamespace(t)
	viaEnv, viaVolume := newPod("env", "app"), newPod("volume", "app")
	viaEnv.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "late"}}}}
	viaVolume.Spec.Volumes = []corev1.Volume{{Name: "v", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "late"}}}}
	for _, pod := range []*corev1.Pod{viaEnv, viaVolume, newPod("client", "sim/crash/until-env"), newPod("edited", "sim/missing")} {
		createPod(t, namespace, pod)
	}
	awaitPod(t, namespace, "env", "Pending CreateContainerConfigError")
	awaitEvent(t, namespace, `MountVolume.SetUp failed for volume "v" : secret "late" not found`)
	awaitEvent(t, namespace, "Back-off restarting failed container")
	awaitEvent(t, namespace, "ErrImagePull")

	core := cluster.Client.CoreV1()
	_, err := core.Secrets(namespace).Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "late"}}, metav1.CreateOptions{})
	must(t, err)
	_, err = core.Pods(namespace).Patch(t.Context(), "edited", types.StrategicMergePatchType,
		[]byte(`{"spec":{"containers":[{"name":"main","image":"app"}]}}`), metav1.PatchOptions{})
	must(t, err)
	eventually(t, "every pod to be ready", func() bool {
		pods, err := core.Pods(namespace).List(t.Context(), metav1.ListOptions{})
		must(t, err)
		return !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return !strings.HasSuffix(summarize(&pod), " ready") })
	})
}

func TestLogs(t *testing.T) {
	t.Parallel()
	namespace, pod := newNamespace(t), newPod("chatty", "sim/crash/times-1/lines-2")
	pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "WHO", Value: "world"}, {Name: "SIM_LOG", Value: "hello $(WHO)"}}
	createPod(t, namespace, pod)
	awaitPod(t, namespace, "chatty", "Running running+1 ready")
	pods := cluster.Client.CoreV1().Pods(namespace)

	for want, options := range map[string]corev1.PodLogOptions{
		"starting main, run 2\nline 1\nline 2\nhello world\n": {},
		"hello world\nleaving with status 1\n":                {Previous: true, TailLines: new(int64(2))},
		"starting":                                            {LimitBytes: new(int64(8))},
		"":                                                    {SinceTime: new(metav1.Date(2999, 1, 1, 0, 0, 0, 0, metav1.Now().Location()))},
	} {
		got, err := pods.GetLogs("chatty", &options).DoRaw(t.Context())
		if err != nil || string(got) != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}

	stream, err := pods.GetLogs("chatty", &corev1.PodLogOptions{Follow: true, Timestamps: true}).Stream(t.Context())
	must(t, err)
	defer stream.Close()
	must(t, pods.Delete(t.Context(), "chatty", metav1.DeleteOptions{}))
	if got, err := io.ReadAll(stream); err != nil || !strings.HasSuffix(string(got), "Z leaving with status 0\n") {
		t.Errorf("followed log is %q, %v", got, err)
	}
}

func TestOnlyTheFirstPodsOfAnOwnerFail(t *testing.T) {
	t.Parallel()
	namespace := newNamespace(t)
	owner, err := cluster.Client.CoreV1().ConfigMaps(namespace).Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "owner"}}, metav1.CreateOptions{})
	must(t, err)
	for i, want := range []string{"Failed Error(1)", "Succeeded Completed(0)"} {
		pod := newPod(fmt.Sprintf("attempt-%d", i), "sim/bad-pods")
		pod.Spec.RestartPolicy = corev1.RestartPolicyNever
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap"))}
		createPod(t, namespace, pod)
		awaitPod(t, namespace, pod.Name, want)
	}
}

func TestImageEditRestartsALivePod(t *testing.T) {
	t.Parallel()
	namespace := newNamespace(t)
	createPod(t, namespace, newPod("live", "app:1"))
	awaitPod(t, namespace, "live", "Running running ready")
	_, err := cluster.Client.CoreV1().Pods(namespace).Patch(t.Context(), "live", types.StrategicMergePatchType,
		[]byte(`{"spec":{"containers":[{"name":"main","image":"app:2"}]}}`), metav1.PatchOptions{})
	must(t, err)
	awaitPod(t, namespace, "live", "Running running+1 ready")
}

func TestPrivateImageNeedsAPullSecret(t *testing.T) {
	t.Parallel()
	namespace, pod := newNamespace(t), newPod("private", "sim/private")
	pod.Spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: "login"}}
	createPod(t, namespace, pod)
	awaitEvent(t, namespace, "pull access denied")
	_, err := cluster.Client.CoreV1().Secrets(namespace).Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "login"}}, metav1.CreateOptions{})
	must(t, err)
	awaitPod(t, namespace, "private", "Running running ready")
}

func TestSlowStopEndsWithAShorterGracePeriod(t *testing.T) {
	t.Parallel()
	namespace, pod := newNamespace(t), newPod("slow", "sim/ok/stop-1h")
	pod.Spec.TerminationGracePeriodSeconds = new(int64(3600))
	createPod(t, namespace, pod)
	awaitPod(t, namespace, "slow", "Running running ready")
	pods := cluster.Client.CoreV1().Pods(namespace)
	must(t, pods.Delete(t.Context(), "slow", metav1.DeleteOptions{}))
	awaitPod(t, namespace, "slow", "Running running ready")
	must(t, pods.Delete(t.Context(), "slow", *metav1.NewDeleteOptions(1)))
	eventually(t, "the pod to go", func() bool {
		_, err := pods.Get(t.Context(), "slow", metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
}
