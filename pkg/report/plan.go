package report

import (
	"fmt"
	"strings"

	"github.com/fatih/color"

	"github.com/rollwatch/rollwatch/pkg/report/internal/diff"
)

// planPrinter writes a plan for people.
type planPrinter struct {
	run     *record
	to      *stream
	colours palette
}

var planVerbs = map[Action]struct {
	verb string
	tone color.Attribute
}{
	Created:   {"create", good},
	Updated:   {"update", caution},
	Recreated: {"recreate", bad},
	Restarted: {"restart", caution},
	Restored:  {"restore", caution},
	Pruned:    {"prune", bad},
	Deleted:   {"delete", bad},
	Kept:      {"keep", usual},
	Unchanged: {"leave", usual},
	None:      {"leave", usual},
}

func (p planPrinter) read(event Event) {
	plan, ok := event.(Planned)
	if !ok {
		return
	}
	var out strings.Builder
	for _, change := range plan.Changes {
		if change.alters() || change.Action == Kept || len(change.Notes) > 0 {
			out.WriteString(p.heading(change) + indented("  ", strings.Join(change.Notes, "\n")) + p.diff(change) + "\n")
		}
	}
	p.to.print(out.String() + p.colours.paint(strong, planSummary(plan)) + "\n")
}

func (p planPrinter) heading(c Change) string {
	style := planVerbs[c.Action]
	if c.Hook != "" && written(c.Action) {
		style.verb = "run"
	}
	heading := p.colours.paint(style.tone, strings.ToUpper(style.verb)) + "  " + p.colours.paint(strong, p.run.place(c.ID, c.Source))
	if c.Hook != "" {
		heading += fmt.Sprintf("  %s hook, weight %d", c.Hook, c.Weight)
	}
	return heading + "\n"
}

func (p planPrinter) diff(c Change) string {
	unified := c.diff()
	if unified == "" && c.Action == Updated && c.After != "" && len(c.Notes) == 0 {
		return "  No visible difference: only masked values or bookkeeping change.\n"
	}
	tones := map[byte]color.Attribute{'+': good, '-': bad, '@': busy}
	var out strings.Builder
	for line := range strings.Lines(unified) {
		out.WriteString(p.colours.paint(tones[line[0]], strings.TrimSuffix(line, "\n")) + "\n")
	}
	return out.String()
}

func (c Change) alters() bool { return c.Action != None && c.Action != Unchanged && c.Action != Kept }

func (c Change) diff() string {
	if !c.alters() {
		return ""
	}
	return diff.Unified("live/"+c.ID.String(), "planned/"+c.ID.String(), c.Before, c.After)
}

func planSummary(plan Planned) string {
	var altered, left tally
	hooks := 0
	for _, c := range plan.Changes {
		switch {
		case c.Hook != "" && written(c.Action):
			hooks++
		case c.alters():
			altered.add("to "+planVerbs[c.Action].verb, 1)
		case c.Action == Kept:
			left.add("kept", 1)
		default:
			left.add("unchanged", 1)
		}
	}
	toDo := altered.String()
	if hooks > 0 {
		toDo = joined(", ", toDo, plural(hooks, "hook")+" to run")
	}
	if toDo == "" {
		return "No changes."
	}
	return "Plan: " + joined(", ", toDo, left.String()) + "."
}
