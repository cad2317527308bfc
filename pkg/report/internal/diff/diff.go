// Package diff makes unified diffs that stay short for large documents.
package diff

import (
	"slices"
	"sort"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Unified returns the diff between two texts, or "" if they are equal.
//
// udiff gives up after a hundred edits and replaces all that lies between them,
// which turns a CRD upgrade into a rewrite. So it only sees the gaps between anchors.
func Unified(beforeName, afterName, before, after string) string {
	if before == after {
		return ""
	}
	var edits []udiff.Edit
	var from anchor
	for _, to := range append(anchors(before, after), anchor{before: len(before), after: len(after)}) {
		if removed, added := before[from.before:to.before], after[from.after:to.after]; removed != added {
			for _, edit := range udiff.Lines(removed, added) {
				edits = append(edits, udiff.Edit{Start: from.before + edit.Start, End: from.before + edit.End, New: edit.New})
			}
		}
		from = to
	}
	unified, err := udiff.ToUnified(beforeName, afterName, before, edits, udiff.DefaultContextLines)
	if err != nil {
		return udiff.Unified(beforeName, afterName, before, after)
	}
	return unified
}

// anchor is the byte offset of one line in both texts.
type anchor struct{ before, after int }

// anchors pairs the lines that occur equally often in both texts, and returns
// the most pairs that are in order in both.
func anchors(before, after string) []anchor {
	inBefore, inAfter := offsets(before), offsets(after)
	var pairs []anchor
	for line, places := range inBefore {
		if len(places) == len(inAfter[line]) {
			for i, place := range places {
				pairs = append(pairs, anchor{before: place, after: inAfter[line][i]})
			}
		}
	}
	slices.SortFunc(pairs, func(a, b anchor) int { return a.before - b.before })
	return longestRising(pairs)
}

func offsets(text string) map[string][]int {
	places := map[string][]int{}
	at := 0
	for line := range strings.Lines(text) {
		places[line] = append(places[line], at)
		at += len(line)
	}
	return places
}

func longestRising(pairs []anchor) []anchor {
	var ends []int // ends[n] is the pair that ends the best chain of length n+1
	previous := make([]int, len(pairs))
	for i, pair := range pairs {
		n := sort.Search(len(ends), func(n int) bool { return pairs[ends[n]].after > pair.after })
		if n > 0 {
			previous[i] = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, i)
		}
		ends[n] = i
	}
	if len(ends) == 0 {
		return nil
	}
	chain := make([]anchor, len(ends))
	for n, i := len(ends)-1, ends[len(ends)-1]; n >= 0; n, i = n-1, previous[i] {
		chain[n] = pairs[i]
	}
	return chain
}
