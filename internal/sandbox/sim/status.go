package sim

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

const hostIP = "10.200.0.1"

// describe fills in the parts of a pod's status that its kubelet owns.
func (p *pod) describe(status *corev1.PodStatus) {
	status.Phase = p.phase()
	status.StartTime = &p.startTime
	status.HostIP, status.HostIPs = hostIP, []corev1.HostIP{{IP: hostIP}}
	if p.mounted {
		status.PodIP, status.PodIPs = p.ip, []corev1.PodIP{{IP: p.ip}}
	}
	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	for _, c := range p.containers {
		if c.role == mainContainer {
			status.ContainerStatuses = append(status.ContainerStatuses, *c.status.DeepCopy())
		} else {
			status.InitContainerStatuses = append(status.InitContainerStatuses, *c.status.DeepCopy())
		}
	}

	containersReady := p.containersReady()
	for _, condition := range []corev1.PodCondition{
		newCondition(corev1.PodReadyToStartContainers, p.mounted && !p.killed),
		p.initialized(),
		p.ready(status, containersReady),
		containersReady,
		newCondition(corev1.PodScheduled, true),
	} {
		setCondition(status, condition)
	}

	if p.sim.reportsPodGeneration {
		status.ObservedGeneration = p.observed
		for i := range status.Conditions {
			status.Conditions[i].ObservedGeneration = p.observed
		}
	}
}

// outcome is the phase that the containers have earned, or empty while any has yet to finish.
func (p *pod) outcome() corev1.PodPhase {
	outcome := corev1.PodSucceeded
	for _, c := range p.containers {
		switch {
		case c.role == sidecar || c.succeeded():
		case c.role == initContainer && c.finished:
			return corev1.PodFailed
		case c.finished:
			outcome = corev1.PodFailed
		case c.role == mainContainer:
			return ""
		}
	}
	return outcome
}

func (p *pod) phase() corev1.PodPhase {
	if p.killed {
		return p.outcome()
	}
	for _, c := range p.containers {
		if c.role == mainContainer && len(c.runs) == 0 {
			return corev1.PodPending
		}
	}
	return corev1.PodRunning
}

func (p *pod) initialized() corev1.PodCondition {
	var incomplete []string
	for _, c := range p.containers {
		if c.role != mainContainer && !c.letsNextStart() {
			incomplete = append(incomplete, c.spec.Name)
		}
	}
	// A sidecar that crashes later does not undo initialization.
	mainBegun := p.containers[len(p.containers)-1].begun
	condition := newCondition(corev1.PodInitialized, len(incomplete) == 0 || mainBegun)
	if condition.Status == corev1.ConditionFalse {
		condition.Reason, condition.Message = "ContainersNotInitialized", fmt.Sprintf("containers with incomplete status: %s", incomplete)
	} else if p.outcome() == corev1.PodSucceeded {
		condition.Reason = "PodCompleted"
	}
	return condition
}

func (p *pod) containersReady() corev1.PodCondition {
	var unready []string
	for _, c := range p.containers {
		if c.role != initContainer && !c.status.Ready {
			unready = append(unready, c.spec.Name)
		}
	}
	condition := newCondition(corev1.ContainersReady, len(unready) == 0)
	switch outcome := p.outcome(); {
	case outcome == corev1.PodSucceeded:
		condition.Reason = "PodCompleted"
	case outcome == corev1.PodFailed:
		condition.Reason = "PodFailed"
	case len(unready) > 0:
		condition.Reason, condition.Message = "ContainersNotReady", fmt.Sprintf("containers with unready status: %s", unready)
	}
	return condition
}

func (p *pod) ready(status *corev1.PodStatus, containersReady corev1.PodCondition) corev1.PodCondition {
	ready := containersReady
	ready.Type = corev1.PodReady
	for _, gate := range p.object.Spec.ReadinessGates {
		if ready.Status == corev1.ConditionTrue && !holds(status, gate.ConditionType) {
			ready.Status, ready.Reason = corev1.ConditionFalse, "ReadinessGatesNotReady"
			ready.Message = fmt.Sprintf("the status of pod readiness gate %q is not \"True\"", gate.ConditionType)
		}
	}
	return ready
}

// markUnready does what the node lifecycle controller does to the pods of a dead node.
func markUnready(status *corev1.PodStatus) {
	if holds(status, corev1.PodReady) {
		setCondition(status, newCondition(corev1.PodReady, false))
	}
}

func newCondition(kind corev1.PodConditionType, holds bool) corev1.PodCondition {
	if holds {
		return corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue}
	}
	return corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse}
}

func setCondition(status *corev1.PodStatus, condition corev1.PodCondition) {
	condition.LastTransitionTime = now()
	for i, old := range status.Conditions {
		if old.Type == condition.Type {
			if old.Status == condition.Status {
				condition.LastTransitionTime = old.LastTransitionTime
			}
			status.Conditions[i] = condition
			return
		}
	}
	status.Conditions = append(status.Conditions, condition)
}

func holds(status *corev1.PodStatus, kind corev1.PodConditionType) bool {
	return slices.ContainsFunc(status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == kind && c.Status == corev1.ConditionTrue
	})
}

func isTerminal(phase corev1.PodPhase) bool {
	return phase == corev1.PodSucceeded || phase == corev1.PodFailed
}
