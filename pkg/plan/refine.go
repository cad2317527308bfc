package plan

import (
	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/report"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

// Refine settles an update with the answer of its dry run.
func (s *Step) Refine(preview *kube.Object, takeover bool) {
	switch {
	case s.Action != report.Updated || s.Event != "":
	case s.RunsOnce() && s.runDiffers(preview):
		s.Action, s.Reason = report.Recreated, "it has changed"
	case !takeover && s.sameAs(preview):
		s.Action = report.Unchanged
	}
}

// Unchecked settles an update that cannot have a dry run. A Job or Pod that we
// applied from another body runs again, since no server would patch its template.
func (s *Step) Unchecked() {
	if s.Action == report.Updated && s.RunsOnce() && s.Live.Annotations[manifest.AppliedAnnotation] != "" && !s.AppliedBefore() {
		s.Action, s.Reason = report.Recreated, "it has changed"
	}
}

// runDiffers says whether a Job or Pod has to run again. Patching would leave
// the pods of the old template, or the old result, to decide.
func (s *Step) runDiffers(preview *kube.Object) bool {
	before, after := tree.MapAt(s.Live.Fields(), "spec"), tree.MapAt(preview.Fields(), "spec")
	if s.Resource == kube.Jobs && resources.StateOfRun(s.Resource.GroupKind(), s.Live) == resources.RunActive {
		return !sameValue(before["template"], after["template"])
	}
	return !sameValue(before, after)
}
