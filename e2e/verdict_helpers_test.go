package e2e

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

var rollingKinds = map[string]func(name, image string) Object{
	"Deployment": Deployment, "StatefulSet": StatefulSet, "DaemonSet": DaemonSet,
}

// deployWith is Deploy with flags.
func (e *Env) deployWith(flags string, documents ...Document) *Result {
	e.T.Helper()
	return e.startDeploy(flags, documents...).Wait()
}

func (e *Env) startDeploy(flags string, documents ...Document) *Process {
	e.T.Helper()
	return e.Start(append([]string{"deploy", "-f", e.Write("app.yaml", documents...)}, strings.Fields(flags)...)...)
}

// timesOutOn wants a timeout that names a cause. A first run brings the cause
// about, however slow the cluster is, and a second one runs out of time on it.
func (e *Env) timesOutOn(cause string, documents ...Document) *Result {
	e.T.Helper()
	e.startDeploy("--grace 1ms", documents...).WaitFor(cause).Kill()
	return e.deployWith("--grace 1ms --progress-timeout 4s", documents...).Exits(70).Matches("No progress for 4s.*" + regexp.QuoteMeta(cause))
}

// wantReadyPods checks how many ready pods of an app run an image.
func (e *Env) wantReadyPods(app, image string, want int) {
	e.T.Helper()
	got := 0
	for _, pod := range e.Pods(app) {
		if pod.Spec.Containers[0].Image == image && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		}) {
			got++
		}
	}
	if got != want {
		e.T.Errorf("%d ready pods of %s run %s, want %d", got, app, image, want)
	}
}

func (e *Env) restartsOf(app string) (most int32) {
	for _, pod := range e.Pods(app) {
		for _, container := range pod.Status.ContainerStatuses {
			most = max(most, container.RestartCount)
		}
	}
	return most
}
