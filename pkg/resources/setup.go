package resources

import (
	"cmp"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/rollwatch/rollwatch/pkg/kube"
)

func (c *check) diagnosePod(pod Pod) cause {
	scheduled, ready := podCondition(pod.Pod, corev1.PodScheduled), podCondition(pod.Pod, corev1.PodReady)
	switch {
	case pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "":
		return cause{severity: delayed, what: "a pod was stopped (" + pod.Status.Reason + ")", detail: pod.Status.Message}
	case scheduled.Status == corev1.ConditionFalse:
		detail, _, _ := strings.Cut(cmp.Or(scheduled.Message, scheduled.Reason), " preemption:")
		return cause{
			severity: delayed, what: "a pod cannot be scheduled", detail: detail,
			hint: "Compare the pod's requests, selectors, tolerations and claims with what the nodes offer.",
		}
	case ready.Reason == "ReadinessGatesNotReady":
		return cause{severity: slow, what: "a readiness gate is closed", detail: ready.Message}
	case ended(pod.Pod) || !awaitsSandbox(pod.Pod):
		return cause{}
	}
	// Until its first container is tried, only events say what holds a pod up.
	return c.diagnoseSetUp(pod)
}

func (c *check) diagnoseSetUp(pod Pod) cause {
	lacks := func(e Event) bool { return e.Reason == "FailedMount" && missingFromVolume(pod.Pod, e.Message) != nil }
	if event, found := c.lastEvent(pod.UID, func(e Event) bool { return lacks(e) && !c.arrived(missingFromVolume(pod.Pod, e.Message), e.Seen) }); found {
		absent := missingFromVolume(pod.Pod, event.Message).cause("a volume needs")
		absent.reported = event.Seen
		return absent
	}
	failure := because("FailedMount", "FailedAttachVolume", "FailedMapVolume", "FailedCreatePodSandBox")
	if event, found := c.lastEvent(pod.UID, func(e Event) bool { return failure(e) && !lacks(e) }); found {
		return cause{severity: delayed, what: "a pod cannot be set up (" + event.Reason + ")", detail: event.Message}
	}
	if event, found := c.lastEvent(pod.UID, lacks); found {
		return missingFromVolume(pod.Pod, event.Message).late()
	}
	return cause{}
}

func awaitsSandbox(pod *corev1.Pod) bool {
	for _, container := range containers(pod) {
		if !container.starting() || container.runs() > 0 {
			return false
		}
	}
	return true
}

var absentItem = regexp.MustCompile(`for volume "([^"]+)".*references non-existent (?:secret|config) key: (\S+)`)

func missingFromVolume(pod *corev1.Pod, message string) *missing {
	m := absentItem.FindStringSubmatch(message)
	if m == nil {
		return missingIn(message, pod.Namespace)
	}
	for _, volume := range pod.Spec.Volumes {
		switch {
		case volume.Name != m[1]:
		case volume.Secret != nil:
			return &missing{ref: kube.Secrets.At(pod.Namespace, volume.Secret.SecretName), key: m[2]}
		case volume.ConfigMap != nil:
			return &missing{ref: kube.ConfigMaps.At(pod.Namespace, volume.ConfigMap.Name), key: m[2]}
		}
	}
	return nil
}
