package report

import (
	"fmt"
	"math"
	"strings"

	"github.com/fatih/color"
)

// closing builds the report that ends a run.
type closing struct {
	run     *record
	colours palette
	limit   int // of resources in one list
}

func closingReport(run *record, colours palette, verbosity Verbosity) string {
	c := closing{run: run, colours: colours, limit: routineLines}
	if verbosity == Verbose {
		c.limit = math.MaxInt
	}
	blocks := each(run.findings(), c.finding)
	if verbosity != Quiet {
		blocks = append(blocks, c.applied(), c.stillRolling())
	}
	report := joined("\n", append(blocks, c.rollback(), c.result()+"\n")...)
	if verbosity != Quiet && run.start.Command != "" {
		return "\n" + report // apart from the log
	}
	return report
}

func (c closing) finding(f finding) string {
	first := f.members[0]
	tone, limit := bad, c.limit
	if first.Verdict == TimedOut {
		tone = caution
	}
	if f.label == problemLabel {
		limit = math.MaxInt // each one has to be fixed
	}
	label := c.colours.paint(tone, f.label) + "  "
	if len(f.members) == 1 && c.run.place(first.ID, first.Source) == "" {
		return label + strings.TrimPrefix(indented("  ", first.Message), "  ")
	}
	headings := each(f.members, func(e Settled) string { return label + c.run.place(e.ID, e.Source) })
	return list(headings, limit) + indented("  ", f.details())
}

// applied says how far a run got that was cut short.
func (c closing) applied() string {
	if outcome := c.run.end.Outcome; outcome != Interrupted && outcome != Unknown {
		return ""
	}
	changed := c.run.where(func(res *resource) bool {
		return written(res.action) || res.action == Pruned || res.action == Deleted || res.action == Deleting
	})
	return c.section(strong, "Applied before the run ended:", each(changed, func(res *resource) string {
		return c.run.name(res.id) + ": " + joined(", then ", string(res.action), string(res.afterwards))
	}))
}

func (c closing) stillRolling() string {
	rolling := c.run.where(func(res *resource) bool { return res.verdict.Verdict == Unfinished })
	return c.section(caution, "Still rolling when the run ended:", each(rolling, func(res *resource) string {
		return joined(": ", c.run.name(res.id), res.verdict.Message)
	}))
}

func (c closing) rollback() string {
	verdict := c.run.rollback.Verdict
	if verdict == "" {
		return ""
	}
	tone := bad
	if verdict == Succeeded {
		tone = good
	}
	undone := c.run.where(func(res *resource) bool { return res.afterwards != None || res.rollback.Verdict != "" })
	lines := each(undone, func(res *resource) string {
		return c.run.name(res.id) + ": " + joined(", ", string(res.afterwards), verdictWords[res.rollback.Verdict])
	})
	if cause := c.run.rollback.Message; cause != "" {
		lines = append([]string{"It did not succeed: " + cause}, lines...)
	}
	return c.section(tone, "Rollback:", lines)
}

var verdictWords = map[Verdict]string{Succeeded: "succeeded", Failed: "failed", TimedOut: "timed out", Unfinished: "still rolling"}

func (c closing) section(tone color.Attribute, title string, lines []string) string {
	return wrapped(c.colours.paint(tone, title)+"\n", indented("  ", list(lines, c.limit)), "")
}

func list(lines []string, limit int) string {
	shown, more := firstOf(lines, limit)
	text := indented("", strings.Join(shown, "\n"))
	if more > 0 {
		text += fmt.Sprintf("and %d more (--verbose lists them)\n", more)
	}
	return text
}

// result returns the last line. Pipelines written for krane search it for
// "Result: SUCCESS", "Result: FAILURE" and "Result: TIMED OUT".
func (c closing) result() string {
	word, tone := "FAILURE", bad
	switch c.run.end.Outcome {
	case Success:
		word, tone = "SUCCESS", good
	case Timeout, Unknown:
		word, tone = "TIMED OUT", caution
	case Interrupted:
		word, tone = "INTERRUPTED", caution
	case Failure:
	}
	line := c.colours.paint(tone, "Result: "+word) + " in " + elapsed(c.run.end.Duration) + "."
	if c.run.end.Outcome == Unknown {
		line += " The cluster was out of sight: outcome unknown."
	}
	return joined(" ", line, wrapped("", c.totals(), "."), rollbackSentences[c.run.rollback.Verdict], c.reassurance())
}

var rollbackSentences = map[Verdict]string{
	Succeeded:  "The rollback succeeded.",
	Failed:     "The rollback failed.",
	TimedOut:   "The rollback timed out.",
	Unfinished: "The rollback did not finish.",
}

func (c closing) totals() string {
	n := c.run.counts()
	var t tally
	t.add(verdictWords[Succeeded], n.Succeeded)
	t.add(verdictWords[Failed], n.Failed)
	t.add(verdictWords[TimedOut], n.TimedOut)
	t.add(verdictWords[Unfinished], n.Unfinished)
	t.add("pruned", n.Pruned)
	t.add("deleted", n.Deleted)
	t.add("kept", n.Kept)
	return t.String()
}

func (c closing) reassurance() string {
	run := c.run
	switch {
	case run.start.Command == "plan" || run.start.Command == "watch" || run.start.Command == "render":
		return ""
	case !run.end.Changed:
		return "Nothing was changed."
	case run.deploying() && run.end.Outcome != Success && run.counts().Pruned == 0 &&
		len(run.where(func(res *resource) bool { return res.action == Deleting })) == 0:
		return "Nothing was pruned."
	}
	return ""
}
