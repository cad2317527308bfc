package diff_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/rollwatch/rollwatch/pkg/report/internal/diff"
)

// schema returns something shaped like a CRD, in which every nth description is reworded.
func schema(fields, reworded int) string {
	var out strings.Builder
	for i := range fields {
		fmt.Fprintf(&out, "field%d:\n  description: about %d, reworded %t\n  type: string\n", i%(fields/2), i%(fields/2), i%reworded == 1)
	}
	return out.String()
}

func TestManyEditsToALargeDocumentStaySeparate(t *testing.T) {
	unified := diff.Unified("a", "b", schema(6000, 1), schema(6000, 10))
	if added := strings.Count(unified, "\n+ "); added != 600 || strings.Contains(unified, "\n-field") {
		t.Errorf("%d lines were added, want only the 600 descriptions", added)
	}
}

func BenchmarkLargeDocument(b *testing.B) {
	before, after := schema(6000, 1), schema(6000, 10)
	for b.Loop() {
		diff.Unified("a", "b", before, after)
	}
}

func TestDiffTurnsBeforeIntoAfter(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	document := func() (text string) {
		for range random.IntN(30) {
			text += fmt.Sprintf("line %d\n", random.IntN(12))
		}
		return text
	}
	for range 2000 {
		before, after := document(), document()
		unified := diff.Unified("a", "b", before, after)
		if got := patched(t, before, unified); got != after {
			t.Fatalf("patching\n%swith\n%sgave\n%swant\n%s", before, unified, got, after)
		}
	}
}

func patched(t *testing.T, before, unified string) string {
	t.Helper()
	lines, next, out := strings.SplitAfter(before, "\n"), 0, ""
	for line := range strings.Lines(strings.TrimPrefix(unified, "--- a\n+++ b\n")) {
		switch line[0] {
		case '@':
			var first int
			if _, err := fmt.Sscanf(line, "@@ -%d", &first); err != nil {
				t.Fatal(err)
			}
			for ; next < first-1; next++ {
				out += lines[next]
			}
		case '+':
			out += line[1:]
		case ' ':
			out += line[1:]
			next++
		case '-':
			next++
		}
	}
	return out + strings.Join(lines[next:], "")
}
