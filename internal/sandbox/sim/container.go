package sim

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type role int

const (
	mainContainer role = iota
	initContainer
	sidecar
)

// container is a state machine. Each step changes the status and names the
// next step, and the pod publishes the status in between.
type container struct {
	pod      *pod
	spec     corev1.Container
	role     role
	script   script
	badImage error
	status   corev1.ContainerStatus

	begun       bool
	finished    bool // ended, and will not restart
	failedPulls int
	starts      int // of the current image
	runs        []*run
	lastExit    *corev1.ContainerStateTerminated

	next func()
	due  time.Time
}

func newContainer(p *pod, spec corev1.Container, role role, waitingReason string) *container {
	c := &container{pod: p, spec: spec, role: role}
	c.script, c.badImage = parseImage(spec.Image)
	c.status = corev1.ContainerStatus{Name: spec.Name, Image: spec.Image, Started: new(false)}
	c.wait(waitingReason, "")
	return c
}

func (c *container) then(delay time.Duration, step func()) {
	c.next, c.due = step, time.Now().Add(delay)
}

func (c *container) begin() {
	c.begun = true
	c.then(c.script.pull, c.create)
}

// create goes through a kubelet's checks in its order, and starts the container if they pass.
func (c *container) create() {
	image := c.spec.Image
	if c.badImage != nil {
		message := fmt.Sprintf("Failed to apply default image tag %q: couldn't parse image name %q: %v", image, image, c.badImage)
		c.warn("InspectFailed", message)
		c.warn("Failed", "Error: InvalidImageName")
		c.wait("InvalidImageName", message)
		c.then(c.script.backoff, c.create)
		return
	}
	if message := c.script.pullError(image); message != "" && c.failedPulls < c.script.times && !c.mayPullPrivate() {
		c.failPull(message)
		return
	}
	env, err := c.pod.environment(c.spec)
	if err == nil {
		err = c.checkNonRoot()
	}
	if err != nil {
		c.warn("Failed", "Error: "+err.Error())
		c.wait("CreateContainerConfigError", err.Error())
		c.then(c.script.backoff, c.create)
		return
	}
	c.start(env)
}

func (c *container) mayPullPrivate() bool {
	return c.script.behaviour == private && c.pod.hasPullSecret()
}

func (c *container) failPull(message string) {
	c.failedPulls++
	c.warn("Failed", fmt.Sprintf("Failed to pull image %q: %s", c.spec.Image, message))
	c.warn("Failed", "Error: ErrImagePull")
	c.wait("ErrImagePull", message)
	c.then(c.script.backoff/2, func() {
		c.warn("Failed", "Error: ImagePullBackOff")
		c.wait("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q: ErrImagePull: %s", c.spec.Image, message))
		c.then(c.script.backoff/2, c.create)
	})
}

func (c *container) start(env map[string]string) {
	c.starts++
	number := len(c.runs) + 1
	current := newRun(fmt.Sprintf("containerd://%s-%s-%d", c.pod.object.UID, c.spec.Name, number))
	c.runs = append(c.runs, current)
	c.status.RestartCount = int32(number - 1)
	c.status.ContainerID, c.status.Image, c.status.ImageID = current.id, c.spec.Image, "sim://"+c.spec.Image
	c.status.LastTerminationState = corev1.ContainerState{Terminated: c.lastExit}
	if c.script.behaviour == noExecutable {
		c.failStart()
		return
	}
	current.printed = env[LogVariable]
	current.opening = openingLines(c.spec.Name, number, c.script.lines, current.printed)
	c.status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(current.started).Rfc3339Copy()}}
	c.status.Started = new(c.spec.StartupProbe == nil)
	lifetime, code := c.fate()
	c.keepRunning(lifetime, code)
}

// fate says how long this run lasts and how it ends.
func (c *container) fate() (lifetime time.Duration, code int) {
	s := c.script
	scripted := false
	switch s.behaviour {
	case exits:
		scripted = true
	case crashes, outOfMemory:
		scripted = c.starts <= s.times && (s.until == "" || !c.pod.appIsReady(s.until))
	case firstPodsFail:
		scripted = c.pod.olderSiblings < s.times
	}
	switch {
	case scripted:
		return s.after, s.code
	case c.runsOnce() && s.behaviour != neverReady:
		return shortRun, 0
	default:
		return forever, 0
	}
}

// keepRunning probes the container until it is ready, and ends it when its time is up.
func (c *container) keepRunning(lifetime time.Duration, code int) {
	age := time.Since(c.currentRun().started)
	if age >= lifetime {
		c.exit(code)
		return
	}
	again := func() { c.keepRunning(lifetime, code) }
	if probed := c.spec.ReadinessProbe != nil || c.spec.StartupProbe != nil; probed && age < c.script.ready {
		if age >= c.script.backoff {
			c.warn("Unhealthy", c.probeFailure())
		}
		c.then(min(c.script.backoff, c.script.ready-age, lifetime-age), again)
		return
	}
	c.status.Ready, c.status.Started = c.role != initContainer, new(true)
	if lifetime != forever {
		c.then(lifetime-age, again)
	}
}

func (c *container) probeFailure() string {
	kind, probe := "Readiness", c.spec.ReadinessProbe
	if c.spec.StartupProbe != nil {
		kind, probe = "Startup", c.spec.StartupProbe
	}
	if probe.HTTPGet != nil {
		return kind + " probe failed: HTTP probe failed with statuscode: 503"
	}
	return kind + " probe failed: " + c.currentRun().printed
}

func (c *container) exit(code int) {
	c.terminate(code)
	if c.script.behaviour == outOfMemory && code != 0 {
		c.lastExit.Reason = "OOMKilled"
	}
	c.restartOrFinish()
}

func (c *container) failStart() {
	command := "/bin/nope"
	if len(c.spec.Command) > 0 {
		command = c.spec.Command[0]
	}
	message := fmt.Sprintf("failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed: "+
		"unable to start container process: exec: %q: stat %s: no such file or directory: unknown", command, command)
	c.warn("Failed", "Error: "+message)
	c.terminate(128)
	c.lastExit.Reason, c.lastExit.Message = "StartError", message
	c.restartOrFinish()
	if !c.finished {
		c.wait("RunContainerError", message)
	}
}

func (c *container) terminate(code int) {
	current := c.currentRun()
	current.end(code)
	c.lastExit = &corev1.ContainerStateTerminated{
		ExitCode: int32(code), Reason: "Error", ContainerID: current.id,
		StartedAt: metav1.NewTime(current.started).Rfc3339Copy(), FinishedAt: now(),
	}
	if code == 0 {
		c.lastExit.Reason = "Completed"
	}
	c.status.State = corev1.ContainerState{Terminated: c.lastExit}
	c.status.Ready, c.status.Started = c.role == initContainer && code == 0, new(false)
}

func (c *container) restartOrFinish() {
	never := c.pod.object.Spec.RestartPolicy == corev1.RestartPolicyNever
	switch {
	case c.runsOnce() && (never || c.lastExit.ExitCode == 0):
		c.finished = true
	case c.starts == 1:
		// A kubelet's first restart has no back-off, only the delay of noticing the exit.
		c.then(min(c.script.backoff/4, time.Second), c.create)
	default:
		c.then(c.script.backoff/2, c.backOff)
	}
}

func (c *container) backOff() {
	c.warn("BackOff", fmt.Sprintf("Back-off restarting failed container %s in pod %s", c.spec.Name, c.pod))
	c.wait("CrashLoopBackOff", fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", c.script.backoff, c.spec.Name, c.pod))
	c.then(c.script.backoff/2, c.create)
}

// changeImage restarts the container in place, as an edit of a live pod does.
func (c *container) changeImage(image string) {
	c.spec.Image, c.failedPulls, c.starts = image, 0, 0
	c.script, c.badImage = parseImage(image)
	if c.begun && !c.finished {
		if c.status.State.Running != nil {
			c.terminate(0)
		}
		c.begin()
	}
}

// kill ends the container for good. A server leaves cleanly on SIGTERM; a task is cut short.
func (c *container) kill() {
	c.next, c.finished = nil, true
	if c.status.State.Running == nil {
		return
	}
	if c.runsOnce() {
		c.terminate(143)
	} else {
		c.terminate(0)
	}
}

func (c *container) runsOnce() bool {
	return c.role == initContainer || c.role == mainContainer && c.pod.object.Spec.RestartPolicy != corev1.RestartPolicyAlways
}

func (c *container) succeeded() bool {
	return c.finished && c.lastExit != nil && c.lastExit.ExitCode == 0
}

// letsNextStart reports whether the containers after this init container or sidecar may start.
func (c *container) letsNextStart() bool {
	return c.succeeded() || c.role == sidecar && *c.status.Started
}

func (c *container) currentRun() *run { return c.runs[len(c.runs)-1] }

func (c *container) wait(reason, message string) {
	c.status.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
	c.status.LastTerminationState = corev1.ContainerState{Terminated: c.lastExit}
}

func (c *container) warn(reason, message string) {
	field := "spec.initContainers"
	if c.role == mainContainer {
		field = "spec.containers"
	}
	c.pod.warn(field+"{"+c.spec.Name+"}", reason, message)
}

// now has the API's precision, so that a status compares equal to its stored copy.
func now() metav1.Time { return metav1.Now().Rfc3339Copy() }
