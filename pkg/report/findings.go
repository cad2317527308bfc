package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rollwatch/rollwatch/pkg/report/internal/plain"
)

// finding is one cause of a bad outcome, with every resource that it struck.
type finding struct {
	label   string // such as FAILED
	members []Settled
}

const problemLabel = "ERROR"

// findings returns failures, then timeouts, then the same for a rollback, then problems.
func (r *record) findings() []finding {
	var found []finding
	index := map[[2]string]int{}
	add := func(label string, e Settled) {
		cause := [2]string{label, e.Message}
		if _, seen := index[cause]; !seen {
			index[cause] = len(found)
			found = append(found, finding{label: label})
		}
		found[index[cause]].members = append(found[index[cause]].members, e)
	}
	collect := func(label string, verdict Verdict, of func(*resource) Settled) {
		for _, res := range r.resources {
			if e := of(res); e.Verdict == verdict {
				add(label, e)
			}
		}
	}
	ofRun := func(res *resource) Settled { return res.verdict }
	ofRollback := func(res *resource) Settled { return res.rollback }
	collect("FAILED", Failed, ofRun)
	collect("TIMED OUT", TimedOut, ofRun)
	collect("ROLLBACK FAILED", Failed, ofRollback)
	collect("ROLLBACK TIMED OUT", TimedOut, ofRollback)
	for _, p := range r.end.Problems {
		add(problemLabel, Settled{ID: p.ID, Source: p.Source, Verdict: Failed, Message: p.Message})
	}
	return found
}

// details explains a finding by its first member. One cause, such as a crash,
// can have different reasons behind it, so a few other logs are added.
func (f finding) details() string {
	const mostExamples = 3
	examples := f.members[:1:1]
	for _, member := range f.members[1:] {
		known := slices.ContainsFunc(examples, func(e Settled) bool { return sameLogs(e, member) })
		if len(examples) < mostExamples && len(member.Logs) > 0 && !known {
			examples = append(examples, member)
		}
	}
	return indented("", f.members[0].Message) + strings.Join(each(examples, evidence), "") + advice(f.members[0])
}

func sameLogs(a, b Settled) bool {
	return slices.EqualFunc(a.Logs, b.Logs, func(a, b Log) bool { return slices.Equal(a.Lines, b.Lines) })
}

// explanation is all that is known about one verdict.
func explanation(e Settled) string { return finding{members: []Settled{e}}.details() }

func evidence(e Settled) string {
	text := wrapped("Events:\n", indented("  ", strings.Join(e.Events, "\n")), "")
	for _, log := range e.Logs {
		title := "Log of " + log.Pod
		if slices.ContainsFunc(e.Logs, func(other Log) bool { return other.Container != log.Container }) {
			title += fmt.Sprintf(", container %q", log.Container)
		}
		if log.Previous {
			title += ", last run"
		}
		if lines := indented("  ", strings.Join(log.Lines, "\n")); lines != "" {
			text += title + ":\n" + lines
		} else {
			text += title + ": empty\n"
		}
	}
	return text
}

func advice(e Settled) string {
	return indented("", wrapped("Hint: ", e.Hint, "")) + wrapped("More: ", plain.Shell(e.More), "\n")
}
