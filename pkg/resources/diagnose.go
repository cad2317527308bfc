package resources

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// diagnose returns the gravest reason why a pod is not available.
func (c *check) diagnose(pod Pod) cause {
	worst := c.diagnosePod(pod)
	for _, container := range containers(pod.Pod) {
		if found := c.diagnoseContainer(pod, container); found.severity > worst.severity {
			worst = found
		}
	}
	if worst.culprit == nil {
		worst.culprit = &Culprit{Pod: pod.Pod}
	}
	worst.onNewPod = c.isNew(pod)
	return worst
}

func (c *check) diagnoseContainer(pod Pod, container container) cause {
	state, history := orZero(container.State.Waiting), pod.pasts[container.Name]
	switch {
	case container.completed(), container.sidecar && ended(pod.Pod):
		return cause{}
	case container.State.Running == nil && lacksExecutable(state.Message):
		return c.noExecutable(pod, container, state.Message)
	case container.State.Running == nil && lacksExecutable(startError(container)):
		return c.noExecutable(pod, container, startError(container))
	}
	switch state.Reason {
	case "InvalidImageName", "ErrImageNeverPull", "SignatureValidationFailed":
		return cause{
			severity: hopeless, what: fmt.Sprintf("%s cannot use image %q (%s)", container, container.spec.Image, state.Reason),
			detail: state.Message, hint: "Correct the image in the manifest.", reported: c.Now, // no retry can change it
		}
	case "ErrImagePull", "ImagePullBackOff", "RegistryUnavailable", "ImageInspectError":
		return c.diagnosePull(pod, container)
	case "CreateContainerConfigError":
		return c.diagnoseConfig(pod, container)
	case "CreateContainerError":
		found := cause{severity: mayHeal, what: container.String() + " cannot be created", detail: state.Message}
		if containsAny(state.Message, "failed to reserve container name", "name is reserved", "deadline exceeded") {
			found.severity = delayed
		}
		return c.withRetries(pod, found)
	}
	if history.crashes > history.forgiven && !c.recovered(container, history) {
		return c.diagnoseCrash(pod, container)
	}
	if container.State.Running == nil {
		return cause{}
	}
	found := c.diagnoseRunning(pod, container)
	found.culprit = &Culprit{Pod: pod.Pod, Container: container.Name}
	return found
}

// recovered says whether a container that once crashed has since stayed up. One
// that has yet to pass its probe may be killed for it, so it needs longer.
func (c *check) recovered(container container, history past) bool {
	trial := c.trial(container)
	if !container.Ready {
		trial += shortRun
	}
	return container.State.Running != nil && c.reached(history.started.Add(trial))
}

// startError returns why the runtime could not start the last run. What a
// program itself says on exit may hold the same words, and is not this.
func startError(container container) string {
	if exit := orZero(container.lastExit()); exit.Reason == "StartError" || exit.Reason == "ContainerCannotRun" {
		return exit.Message
	}
	return ""
}

func lacksExecutable(message string) bool {
	return strings.Contains(message, "executable file") && strings.Contains(message, "not found") ||
		strings.Contains(message, `exec: "`) && containsAny(message, "no such file or directory", "permission denied", "is a directory")
}

func (c *check) noExecutable(pod Pod, container container, message string) cause {
	if i := strings.Index(message, `exec: "`); i >= 0 {
		message = message[i:]
	}
	return c.withRetries(pod, cause{
		severity: hopeless, what: container.String() + " cannot run its command", detail: strings.TrimSuffix(message, ": unknown"),
		hint: "Check the container's command against what the image holds.", reported: pod.pasts[container.Name].crashedStart,
	})
}

func (c *check) diagnoseConfig(pod Pod, container container) cause {
	message := container.State.Waiting.Message
	if containsAny(message, "runAsNonRoot", "non-root policy") {
		detail, _, _ := strings.Cut(message, " (pod:")
		return c.withRetries(pod, cause{
			severity: hopeless, what: container.String() + " may not run as root", detail: detail,
			hint: "Set runAsUser to a number other than 0, or use an image whose user is one.",
		})
	}
	found := cause{severity: mayHeal, what: container.String() + " cannot be configured", detail: message}
	if absent := missingIn(message, pod.Namespace); absent != nil {
		found = c.withRetries(pod, absent.cause(container.String()+" needs"))
		if c.arrived(absent, found.reported) {
			return absent.late()
		}
	} else if strings.Contains(message, "failed to sync") {
		found.severity = delayed
	}
	return c.withRetries(pod, found)
}

// withRetries dates a cause by the kubelet's events, as the status stays the same from try to try.
func (c *check) withRetries(pod Pod, found cause) cause {
	if event, seen := c.lastEvent(pod.UID, because("Failed")); seen {
		found.reported, found.repeated = Latest(found.reported, event.Seen), event.Seen.Sub(pod.Seen) > c.Waits.Grace/2
	}
	return found
}

func (c *check) diagnoseCrash(pod Pod, container container) cause {
	history, exit := pod.pasts[container.Name], orZero(container.lastExit())
	crashes := history.crashes - history.forgiven
	found := cause{
		severity: crashing, what: container.String() + " crashed", past: history, down: container.State.Running == nil,
		detail:  startError(container),
		culprit: &Culprit{Pod: pod.Pod, Container: container.Name, Crashes: crashes, Previous: container.State.Terminated == nil},
	}
	if crashes > 1 {
		found.what += fmt.Sprintf(" %d times", crashes)
	}
	found.what += " (" + describeExit(exit) + ")"
	killed, wasKilled := c.lastEvent(pod.UID, func(e Event) bool {
		return e.about(container) && (e.Reason == "FailedPostStartHook" || containsAny(e.Message, "Liveness probe", "Startup probe"))
	})
	switch {
	case exit.Reason == "OOMKilled":
		found.hint = "Raise the container's memory limit, or find out why it needs more."
	case wasKilled:
		found.detail = killed.Message
	case exit.ExitCode == 0 && container.lastExit() != nil:
		found.hint = "The container must keep running; work that ends belongs in a Job."
	}
	return found
}

func describeExit(exit corev1.ContainerStateTerminated) string {
	if exit.Reason == "OOMKilled" {
		return fmt.Sprintf("out of memory, exit %d", exit.ExitCode)
	}
	return fmt.Sprintf("exit %d", exit.ExitCode)
}

func (e Event) about(container container) bool {
	return e.FieldPath == "" || strings.HasSuffix(e.FieldPath, "{"+container.Name+"}")
}

func (c *check) diagnoseRunning(pod Pod, container container) cause {
	name, probe := "readiness", container.spec.ReadinessProbe
	if container.spec.StartupProbe != nil && !valueOr(container.Started, false) {
		name, probe = "startup", container.spec.StartupProbe
	}
	switch {
	case container.init:
		return cause{severity: slow, what: container.String() + " is still running"}
	case container.meantToEnd:
		return cause{}
	case container.Ready && !c.reached(pod.pasts[container.Name].started.Add(c.trial(container))):
		return cause{severity: slow, what: fmt.Sprintf("%s has no readiness probe, so it must stay up for %s", container, c.trial(container))}
	case container.Ready || probe == nil:
		return cause{}
	}
	found := cause{
		severity: slow, what: fmt.Sprintf("%s has not passed its %s probe (%s)", container, name, describeProbe(probe)),
		hint: "Check that the probe matches what the container serves, and read its log.",
	}
	if event, seen := c.lastEvent(pod.UID, func(e Event) bool {
		return e.Reason == "Unhealthy" && e.about(container) && strings.HasPrefix(strings.ToLower(e.Message), name)
	}); seen {
		_, found.detail, _ = strings.Cut(event.Message, ":")
	}
	return found
}

func describeProbe(probe *corev1.Probe) string {
	switch {
	case probe.HTTPGet != nil:
		return fmt.Sprintf("GET %s on port %s", probe.HTTPGet.Path, probe.HTTPGet.Port.String())
	case probe.TCPSocket != nil:
		return "TCP port " + probe.TCPSocket.Port.String()
	case probe.GRPC != nil:
		return fmt.Sprintf("gRPC port %d", probe.GRPC.Port)
	case probe.Exec != nil && len(probe.Exec.Command) > 0:
		return "running " + probe.Exec.Command[0] // its arguments often hold a password
	}
	return "of an unknown type"
}
