package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/fatih/color"
)

// console writes the lines that people read while a run goes on.
type console struct {
	run      *record
	to       *stream
	colours  palette
	quiet    bool
	stamped  bool
	prefixed bool
	lastLine time.Time
}

// say prints text under a label such as "created" or "warning".
func (c *console) say(tone color.Attribute, label, text string) {
	const labelWidth = 10
	padding := strings.Repeat(" ", max(labelWidth-len(label), 1))
	text = strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+strings.Repeat(" ", labelWidth))
	c.print(c.colours.paint(tone, label) + padding + text)
}

func (c *console) warn(format string, args ...any) {
	c.say(caution, "warning", sanitise.line(fmt.Sprintf(format, args...)))
}

// print puts the margin before each line of text.
func (c *console) print(text string) {
	if c.quiet {
		return
	}
	c.lastLine = time.Now()
	margin := ""
	if c.stamped {
		margin = c.lastLine.UTC().Format(time.TimeOnly) + " "
	}
	if c.prefixed {
		margin += "[" + c.run.start.Context + "][" + c.run.start.Namespace + "] "
	}
	c.to.print(indented(c.colours.paint(faint, margin), text))
}
