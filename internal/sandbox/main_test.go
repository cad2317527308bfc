package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollwatch/rollwatch/internal/sandbox"
)

var cluster *sandbox.Cluster

func TestMain(m *testing.M) {
	var err error
	if cluster, err = sandbox.Start(context.Background(), sandbox.Options{}); err == nil {
		if m.Run() != 0 {
			err = errors.New("tests failed")
		}
		err = errors.Join(err, cluster.Stop())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

var namespaces atomic.Int64

func newNamespace(t *testing.T) string {
	t.Helper()
	name := fmt.Sprintf("test-%d", namespaces.Add(1))
	must(t, cluster.CreateNamespace(t.Context(), name))
	return name
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func newPod(name, image string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: image}}},
	}
}

func createPod(t *testing.T, namespace string, pod *corev1.Pod) {
	t.Helper()
	_, err := cluster.Client.CoreV1().Pods(namespace).Create(t.Context(), pod, metav1.CreateOptions{})
	must(t, err)
}

// awaitPod waits for a pod to be in the state that summarize words like this.
func awaitPod(t *testing.T, namespace, name, state string) {
	t.Helper()
	eventually(t, name+" to be "+state, func() bool {
		pod, err := cluster.Client.CoreV1().Pods(namespace).Get(t.Context(), name, metav1.GetOptions{})
		return err == nil && summarize(pod) == state
	})
}

// Not parallel, so it has the cluster to itself.
func TestAPIServerRestartKeepsDataAndNodes(t *testing.T) {
	namespace := newNamespace(t)
	must(t, cluster.RestartAPIServer(t.Context()))
	createPod(t, namespace, newPod("after", "nginx"))
	awaitPod(t, namespace, "after", "Running running ready")
}
