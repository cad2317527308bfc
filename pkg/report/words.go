package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// plural returns "1 object" or "2 objects".
func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// elapsed writes a duration as 18.9s or 2m5s.
func elapsed(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// seconds is a duration for machines, to the millisecond.
func seconds(d time.Duration) float64 { return math.Round(d.Seconds()*1000) / 1000 }

// joined joins the parts that are not empty.
func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

// wrapped puts text between two marks, unless it is empty.
func wrapped(before, text, after string) string {
	if text == "" {
		return ""
	}
	return before + text + after
}

// indented returns text as whole lines that start with the margin.
func indented(margin, text string) string {
	if text == "" {
		return ""
	}
	return margin + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+margin) + "\n"
}

// oneLine folds a sentence that has line breaks or tabs.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// firstOf returns at most limit items, and how many it left out.
func firstOf[T any](items []T, limit int) ([]T, int) {
	shown := min(len(items), limit)
	return items[:shown], len(items) - shown
}

// tally counts things under labels, which it keeps in order of first use.
type tally []labelCount

type labelCount struct {
	label string
	n     int
}

func (t *tally) add(label string, n int) {
	if i := slices.IndexFunc(*t, func(c labelCount) bool { return c.label == label }); i >= 0 {
		(*t)[i].n += n
	} else if n > 0 {
		*t = append(*t, labelCount{label, n})
	}
}

// String returns "4 succeeded, 1 failed".
func (t tally) String() string {
	return strings.Join(each(t, func(c labelCount) string { return fmt.Sprintf("%d %s", c.n, c.label) }), ", ")
}
