package resources

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// container is a container's status together with its spec.
type container struct {
	*corev1.ContainerStatus
	spec          *corev1.Container
	init, sidecar bool // a sidecar is declared among the init containers, but is not one
	meantToEnd    bool
}

// containers returns those that have a status, in the order that they start.
func containers(pod *corev1.Pod) []container {
	var all []container
	add := func(specs []corev1.Container, statuses []corev1.ContainerStatus, early bool) {
		for i := range specs {
			j := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == specs[i].Name })
			if j < 0 {
				continue
			}
			c := container{ContainerStatus: &statuses[j], spec: &specs[i]}
			c.sidecar = early && orZero(specs[i].RestartPolicy) == corev1.ContainerRestartPolicyAlways
			c.init = early && !c.sidecar
			c.meantToEnd = c.init || !early && runsOnce(pod)
			all = append(all, c)
		}
	}
	add(pod.Spec.InitContainers, pod.Status.InitContainerStatuses, true)
	add(pod.Spec.Containers, pod.Status.ContainerStatuses, false)
	return all
}

// runs counts the container's starts.
func (c container) runs() int {
	if c.State.Running == nil && c.lastExit() == nil {
		return int(c.RestartCount)
	}
	return int(c.RestartCount) + 1
}

// crashes counts the runs that ended when they should not have. It does not go
// by CrashLoopBackOff, which a kubelet shows late, briefly or never.
func (c container) crashes() int {
	if c.State.Running != nil || c.completed() {
		return int(c.RestartCount)
	}
	return c.runs()
}

func (c container) completed() bool {
	return c.meantToEnd && c.State.Terminated != nil && c.State.Terminated.ExitCode == 0
}

func (c container) starting() bool {
	reason := orZero(c.State.Waiting).Reason
	return reason == "ContainerCreating" || reason == "PodInitializing"
}

func (c container) lastExit() *corev1.ContainerStateTerminated {
	if c.State.Terminated != nil {
		return c.State.Terminated
	}
	return c.LastTerminationState.Terminated
}

func (c container) String() string {
	if c.init {
		return fmt.Sprintf("init container %q", c.Name)
	}
	return fmt.Sprintf("container %q", c.Name)
}
