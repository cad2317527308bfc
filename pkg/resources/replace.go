package resources

import (
	"fmt"
	"slices"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

// onDelete is a StatefulSet or DaemonSet whose controller replaces no pod by itself.
type onDelete struct {
	updated, outdated []Pod // those that are staying
	want              int
	minReady          int32
	// inTurn says whether every pod that must exist before this one's replacement can does exist.
	inTurn func(Pod) bool
}

// passesAsItIs is the default rule, under which old pods may stay.
func (c *check) passesAsItIs(w onDelete) (Verdict, bool) {
	updated := c.countAvailable(w.updated, w.minReady)
	exist := len(w.updated) + len(w.outdated)
	switch {
	case exist < w.want:
		return waiting("%d of %s exist", exist, count(w.want, "pod")).counting(exist, w.want), false
	case updated < len(w.updated):
		return newPodsAvailable(updated, len(w.updated)), false
	case w.want > 0 && updated == 0 && c.countAvailable(w.outdated, w.minReady) == 0:
		return waiting("no pod is available").counting(0, w.want), false
	case len(w.outdated) == 0:
		return succeeded(""), true
	}
	c.warn("the update strategy is OnDelete, so the old revision stays on %d of %s until they are deleted", len(w.outdated), count(w.want, "pod"))
	return succeeded(fmt.Sprintf("%s still on the old revision", count(len(w.outdated), "pod"))), true
}

// replacePods adds to a waiting verdict the outdated pods to delete now, or who has to.
func (c *check) replacePods(v Verdict, w onDelete) Verdict {
	if v.State != Waiting || len(w.outdated) == 0 {
		return v
	}
	mode := c.Manifest.Settings.ReplacePods
	why := "it runs an old revision, and replace-pods is " + string(mode)
	switch mode {
	case manifest.ReplaceTogether:
		for _, pod := range w.outdated {
			v.Delete = append(v.Delete, Deletion{pod.Pod, why})
		}
	case manifest.ReplaceOneByOne:
		if pod, ok := c.nextToReplace(w); ok {
			v.Delete = []Deletion{{pod.Pod, why}}
		}
	case manifest.ReplaceNever:
		v.Message += fmt.Sprintf("; the update strategy is OnDelete, so someone has to delete %s", some(names(w.outdated)))
		if v.Hint == "" {
			v.Hint = "Delete the old pods, or set rollwatch.io/replace-pods to have them deleted for you."
		}
	}
	return v
}

func (c *check) nextToReplace(w onDelete) (Pod, bool) {
	if c.countAvailable(w.updated, w.minReady) < len(w.updated) {
		return Pod{}, false
	}
	if i := slices.IndexFunc(w.outdated, func(pod Pod) bool { return !isReady(pod.Pod) }); i >= 0 {
		return w.outdated[i], w.inTurn(w.outdated[i])
	}
	return w.outdated[len(w.outdated)-1], len(w.updated)+len(w.outdated) >= w.want
}

// nameUnready adds to a waiting verdict the first old pod that is not ready.
func (c *check) nameUnready(v Verdict, outdated []Pod) Verdict {
	i := slices.IndexFunc(outdated, func(pod Pod) bool { return !isReady(pod.Pod) })
	if v.State != Waiting || i < 0 {
		return v
	}
	found := c.diagnose(outdated[i])
	v.Message += "; " + detailed(fmt.Sprintf("pod %s of an old revision is not ready", outdated[i].Name), found.String())
	if v.Culprit == nil {
		v.Culprit = found.culprit
		v.Hint = fmt.Sprintf("The controller does not replace pod %s while it is not ready. Fix it or delete it.", outdated[i].Name)
	}
	return v
}

func newPodsAvailable(available, want int) Verdict {
	return waiting("%d of %s available", min(available, want), count(want, "new pod")).counting(available, want)
}

func anyReady(pods []Pod) bool {
	return slices.ContainsFunc(pods, func(pod Pod) bool { return isReady(pod.Pod) })
}

func names(pods []Pod) []string {
	all := make([]string, len(pods))
	for i, pod := range pods {
		all[i] = pod.Name
	}
	return all
}

// split separates the pods that pass a test from the others.
func split(pods []Pod, test func(Pod) bool) (passing, others []Pod) {
	for _, pod := range pods {
		if test(pod) {
			passing = append(passing, pod)
		} else {
			others = append(others, pod)
		}
	}
	return passing, others
}
