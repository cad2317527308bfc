package report

import (
	"io"

	"github.com/fatih/color"

	"github.com/rollwatch/rollwatch/pkg/report/internal/terminal"
)

// The colours, by what they mean.
const (
	usual   = color.Reset
	good    = color.FgGreen
	bad     = color.FgRed
	caution = color.FgYellow
	busy    = color.FgCyan
	strong  = color.Bold
	faint   = color.Faint
)

// palette colours text for one stream. Its zero value colours nothing.
type palette struct{ enabled bool }

func paletteFor(w io.Writer, getenv func(string) string) palette {
	return palette{enabled: getenv("NO_COLOR") == "" && getenv("TERM") != "dumb" && terminal.Open(w) != nil}
}

func (p palette) paint(tone color.Attribute, text string) string {
	if !p.enabled || tone == usual || text == "" {
		return text
	}
	c := color.New(tone)
	c.EnableColor() // the library's own choice looks only at stdout
	return c.Sprint(text)
}
