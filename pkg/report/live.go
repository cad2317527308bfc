package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/rollwatch/rollwatch/pkg/report/internal/terminal"
)

const (
	mostRows    = 15
	barWidth    = 10
	clockWidth  = 6
	widthForBar = 70 // narrower terminals give the bar's room to the text
	widthForAll = 40 // and still narrower ones that of the count and the clock
)

// liveView keeps a row per unfinished resource at the bottom of a terminal.
type liveView struct {
	run     *record
	screen  *terminal.Screen
	size    terminal.Size
	colours palette
}

// read removes the frame as soon as it is empty; ticks do all other drawing.
func (v *liveView) read(Event) {
	if v.run.waiting == 0 {
		v.clear()
	}
}

func (v *liveView) clear() { v.screen.Draw(nil) }

func (v *liveView) draw() {
	width, height := v.size()
	// The last column is left free, as some terminals wrap on reaching it.
	// Half the height lets rows that a resize wraps stay within reach of the cursor.
	v.screen.Draw(v.frame(width-1, min((height-1)/2, mostRows)))
}

func (v *liveView) frame(width, height int) []string {
	unfinished := v.run.unfinished()
	if height < 1 || width < 1 {
		return nil
	}
	if len(unfinished) > height {
		height-- // for the line that counts the rest
	}
	shown, more := firstOf(unfinished, height)
	var columns rowColumns
	for _, res := range shown {
		columns.name = max(columns.name, min(runewidth.StringWidth(v.run.name(res.id)), width*2/5))
		columns.count = max(columns.count, len(readyCount(res.progress)))
	}
	rows := each(shown, func(res *resource) string { return v.row(res, columns, width) })
	if more > 0 {
		text := fmt.Sprintf("and %d more; %d done", more, v.run.counts().Succeeded)
		rows = append(rows, v.colours.paint(faint, runewidth.Truncate(text, width, "…")))
	}
	return rows
}

type rowColumns struct{ name, count int }

func (v *liveView) row(res *resource, columns rowColumns, width int) string {
	name, waiting := oneLine(v.run.name(res.id)), oneLine(res.progress.Waiting)
	if width < widthForAll {
		return runewidth.Truncate(joined(": ", shortened(name, width*2/3), waiting), width, "…")
	}
	cells := []string{runewidth.FillRight(shortened(name, columns.name), columns.name)}
	room := width - columns.name - 1 - clockWidth - 1
	if columns.count > 0 && width >= widthForBar {
		cells = append(cells, v.bar(res.progress))
		room -= barWidth + 1
	}
	if columns.count > 0 {
		cells = append(cells, fmt.Sprintf("%*s", columns.count, readyCount(res.progress)))
		room -= columns.count + 1
	}
	// Where room is short the cause is worth more than a count that the row already has.
	counted := fmt.Sprintf("%d of %d ", res.progress.Ready, res.progress.Total)
	if _, cause, found := strings.Cut(waiting, "; "); found && strings.HasPrefix(waiting, counted) && runewidth.StringWidth(waiting) > room {
		waiting = cause
	}
	return strings.Join(append(cells,
		runewidth.FillRight(runewidth.Truncate(waiting, room, "…"), room),
		v.colours.paint(faint, fmt.Sprintf("%*s", clockWidth, clock(time.Since(res.since)))),
	), " ")
}

func (v *liveView) bar(p Progress) string {
	if p.Total <= 0 {
		return strings.Repeat(" ", barWidth)
	}
	done, todo := "█", "░"
	if runewidth.StringWidth(done) != 1 { // East Asian locales draw blocks twice as wide
		done, todo = "#", "-"
	}
	filled := min(max(p.Ready*barWidth/p.Total, 0), barWidth)
	return v.colours.paint(good, strings.Repeat(done, filled)) + v.colours.paint(faint, strings.Repeat(todo, barWidth-filled))
}

func readyCount(p Progress) string {
	if p.Total <= 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", p.Ready, p.Total)
}

// shortened cuts out the middle, since the names in a release mostly differ at the end.
func shortened(name string, width int) string {
	excess := runewidth.StringWidth(name) - width
	if excess <= 0 {
		return name
	}
	head := runewidth.Truncate(name, width/3+1, "…")
	return head + runewidth.TruncateLeft(name, excess+runewidth.StringWidth(head), "")
}

func clock(d time.Duration) string {
	if d >= time.Hour {
		return strings.TrimSuffix(d.Truncate(time.Minute).String(), "0s")
	}
	return d.Truncate(time.Second).String()
}
