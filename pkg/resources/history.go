package resources

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Pod is a pod with what has been seen of its past, which its status does not keep.
type Pod struct {
	*corev1.Pod
	Seen       time.Time // when it appeared; zero if it was there at the first look
	readySince time.Time
	pasts      map[string]past // by container
}

// past is one container's history. A zero time means before the first look.
type past struct {
	runs    int
	started time.Time // when the latest run began

	crashes      int
	forgiven     int       // crashes from before a long healthy run
	crashedStart time.Time // when the latest run that crashed began
	crashedAt    time.Time // and when it was seen to have ended
	limitReached time.Time // when it had crashed crashLimit times

	pullError  string // later back-off messages may leave the cause out
	pullsTried int
	pulled     time.Time // when the latest pull failed
	pullFailed bool      // the status is that failure, not the back-off after it
}

// healthyRun is the uptime after which a kubelet, too, forgets earlier crashes.
const healthyRun = 10 * time.Minute

// Found starts the history of a pod that was there before anyone was looking.
func Found(pod *corev1.Pod, clock Clock) Pod {
	p := Pod{}.Observe(pod, time.Time{})
	if ready := podCondition(pod, corev1.PodReady); ready.Status == corev1.ConditionTrue {
		p.readySince = clock.Local(ready.LastTransitionTime.Time)
	}
	for _, c := range containers(pod) {
		if c.State.Running == nil {
			continue
		}
		history := p.pasts[c.Name]
		history.started = clock.Local(c.State.Running.StartedAt.Time)
		if clock.Now.Sub(history.started) > healthyRun {
			history.forgiven = history.crashes
		}
		p.pasts[c.Name] = history
	}
	return p
}

// Observe returns the history with one more state. The zero Pod starts that of a new pod.
func (p Pod) Observe(pod *corev1.Pod, now time.Time) Pod {
	next := Pod{Pod: pod, Seen: p.Seen, readySince: p.readySince, pasts: map[string]past{}}
	if p.Pod == nil {
		next.Seen = now
	}
	if p.Pod == nil || !isReady(p.Pod) {
		next.readySince = now
	}
	for _, c := range containers(pod) {
		next.pasts[c.Name] = p.pasts[c.Name].observe(c, now)
	}
	return next
}

func (h past) observe(c container, now time.Time) past {
	previousRuns, previousStart := h.runs, h.started
	if runs := c.runs(); runs > h.runs {
		h.runs, h.started = runs, now
	}
	if crashes := c.crashes(); crashes > h.crashes {
		if h.crashes-h.forgiven < crashLimit {
			h.limitReached = now
		}
		h.crashes, h.crashedStart, h.crashedAt = crashes, now, now
		if crashes <= previousRuns {
			h.crashedStart = previousStart
		}
	}

	state := orZero(c.State.Waiting)
	failedNow := state.Reason == "ErrImagePull"
	if failedNow && (!h.pullFailed || state.Message != h.pullError) || state.Reason == "ImagePullBackOff" && h.pullsTried == 0 {
		h.pullsTried, h.pulled, h.pullError = h.pullsTried+1, now, state.Message
	}
	h.pullFailed = failedNow
	return h
}

func podCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

func isReady(pod *corev1.Pod) bool {
	return podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func runsOnce(pod *corev1.Pod) bool {
	return pod.Spec.RestartPolicy == corev1.RestartPolicyNever || pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure
}
