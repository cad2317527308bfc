package sim

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// retryDelay spaces out writes while the API server is away.
const retryDelay = 200 * time.Millisecond

// pod plays one bound pod in a goroutine that sleeps until a step is due or the pod changes.
type pod struct {
	sim           *Simulator
	ctx           context.Context
	cancel        context.CancelFunc
	node          string
	ip            string
	olderSiblings int // pods that its controller had before it
	watched       atomic.Pointer[corev1.Pod]
	woken         chan struct{}

	object    *corev1.Pod
	observed  int64 // the generation that the containers reflect
	startTime metav1.Time
	mounted   bool
	mountDue  time.Time
	stopTime  time.Time
	killed    bool

	mu         sync.Mutex   // guards the containers against the log server
	containers []*container // init containers first
}

func newPod(s *Simulator, object *corev1.Pod, serial, olderSiblings int) *pod {
	p := &pod{
		sim: s, object: object, node: object.Spec.NodeName, olderSiblings: olderSiblings,
		ip:    fmt.Sprintf("10.%d.%d.%d", 1+serial>>16, byte(serial>>8), byte(serial)),
		woken: make(chan struct{}, 1),
	}
	p.ctx, p.cancel = context.WithCancel(s.ctx)
	p.watched.Store(object)
	waitingReason := "ContainerCreating"
	for _, spec := range object.Spec.InitContainers {
		waitingReason = "PodInitializing"
		role := initContainer
		if spec.RestartPolicy != nil && *spec.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			role = sidecar
		}
		p.containers = append(p.containers, newContainer(p, spec, role, waitingReason))
	}
	for _, spec := range object.Spec.Containers {
		p.containers = append(p.containers, newContainer(p, spec, mainContainer, waitingReason))
	}
	return p
}

// String names the pod as a kubelet's messages do.
func (p *pod) String() string {
	return fmt.Sprintf("%s_%s(%s)", p.object.Name, p.object.Namespace, p.object.UID)
}

func (p *pod) notify(object *corev1.Pod) {
	p.watched.Store(object)
	p.wake()
}

func (p *pod) wake() {
	select {
	case p.woken <- struct{}{}:
	default:
	}
}

func (p *pod) play() {
	for {
		var alarm <-chan time.Time
		if due := p.sync(); !due.IsZero() {
			alarm = time.After(time.Until(due))
		}
		select {
		case <-p.ctx.Done():
			return
		case <-p.woken:
		case <-alarm:
		}
	}
}

// sync takes the steps that are due, publishes the result, and returns when to come back, if ever.
func (p *pod) sync() time.Time {
	// The watch can lag behind the response to our own last write.
	watched := p.watched.Load()
	if order, _ := resourceversion.CompareResourceVersion(watched.ResourceVersion, p.object.ResourceVersion); order > 0 {
		p.object = watched
	}

	var due time.Time
	var err error
	switch {
	case !p.sim.kubeletRuns(p.node):
		err = p.publish(markUnready)
	case isTerminal(p.object.Status.Phase):
		err = p.finishDeletion()
	default:
		due = p.advance()
		if err = p.publish(p.describe); err == nil && p.killed {
			err = p.finishDeletion()
		}
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return time.Now().Add(retryDelay)
	}
	return due
}

func (p *pod) advance() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.observed = p.object.Generation
	if p.startTime.IsZero() {
		p.startTime = now()
	}
	if p.object.DeletionTimestamp != nil {
		return p.shutDown()
	}
	if !p.mount() {
		return p.mountDue
	}
	if p.outcome() != "" {
		// The phase turns final one sync after the last exit, once the sidecars are gone too.
		p.killAll()
		return time.Time{}
	}
	for i, spec := range slices.Concat(p.object.Spec.InitContainers, p.object.Spec.Containers) {
		if c := p.containers[i]; c.spec.Image != spec.Image {
			c.changeImage(spec.Image)
		}
	}
	due := p.stepContainers()
	if p.outcome() != "" {
		return time.Now()
	}
	return due
}

func (p *pod) stepContainers() (due time.Time) {
	mayStart := true
	for _, c := range p.containers {
		if mayStart && !c.begun {
			c.begin()
		}
		if step := c.next; step != nil && !c.due.After(time.Now()) {
			c.next = nil
			step()
		}
		if c.next != nil && (due.IsZero() || c.due.Before(due)) {
			due = c.due
		}
		if c.role != mainContainer && !c.letsNextStart() {
			mayStart = false
		}
	}
	return due
}

func (p *pod) mount() bool {
	if p.mounted || time.Now().Before(p.mountDue) {
		return p.mounted
	}
	for _, volume := range p.object.Spec.Volumes {
		if err := p.checkVolume(volume); err != nil {
			p.warn("", "FailedMount", fmt.Sprintf("MountVolume.SetUp failed for volume %q : %v", volume.Name, err))
			p.mountDue = time.Now().Add(p.containers[len(p.containers)-1].script.backoff)
			return false
		}
		if claim := volume.PersistentVolumeClaim; claim != nil {
			p.sim.claims.enqueue(p.object.Namespace, claim.ClaimName)
		}
	}
	p.mounted = true
	return true
}

// shutDown gives the containers the time that they ask for, within the grace period.
func (p *pod) shutDown() time.Time {
	if p.stopTime.IsZero() {
		p.stopTime = time.Now()
	}
	var slowest time.Duration
	for _, c := range p.containers {
		if c.status.State.Running != nil {
			slowest = max(slowest, c.script.stop)
		}
	}
	grace := time.Duration(*p.object.DeletionGracePeriodSeconds) * time.Second
	if due := p.stopTime.Add(min(slowest, grace)); time.Now().Before(due) {
		return due
	}
	p.killAll()
	return time.Time{}
}

func (p *pod) killAll() {
	p.killed = true
	for _, c := range p.containers {
		c.kill()
	}
}

func (p *pod) finishDeletion() error {
	// At a grace period of zero only finalizers still hold the pod.
	if grace := p.object.DeletionGracePeriodSeconds; grace == nil || *grace == 0 {
		return nil
	}
	return p.sim.client.CoreV1().Pods(p.object.Namespace).Delete(p.ctx, p.object.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)),
		Preconditions:      metav1.NewUIDPreconditions(string(p.object.UID)),
	})
}

// publish writes the edited status, if it differs. A conflict is retried here
// and now, so that no state is skipped.
func (p *pod) publish(edit func(*corev1.PodStatus)) error {
	pods := p.sim.client.CoreV1().Pods(p.object.Namespace)
	for {
		edited := *p.object
		edited.Status = *p.object.Status.DeepCopy()
		edit(&edited.Status)
		if equality.Semantic.DeepEqual(edited.Status, p.object.Status) {
			return nil
		}
		stored, err := pods.UpdateStatus(p.ctx, &edited, metav1.UpdateOptions{FieldManager: "kubelet"})
		if err == nil {
			p.object = stored
		}
		if !apierrors.IsConflict(err) {
			return err
		}
		stored, err = pods.Get(p.ctx, p.object.Name, metav1.GetOptions{})
		if err != nil || stored.UID != p.object.UID || isTerminal(stored.Status.Phase) {
			return err
		}
		p.object = stored
	}
}

func (p *pod) warn(fieldPath, reason, message string) {
	subject := &corev1.ObjectReference{
		APIVersion: "v1", Kind: "Pod", Namespace: p.object.Namespace, Name: p.object.Name, UID: p.object.UID, FieldPath: fieldPath,
	}
	p.sim.events.Event(subject, corev1.EventTypeWarning, reason, message)
}
