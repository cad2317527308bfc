package resources

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Sentence turns a verdict's clause into a sentence.
func Sentence(clause string) string {
	if clause == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(clause)
	return string(unicode.ToUpper(first)) + strings.TrimRight(clause[size:], ".") + "."
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// some lists a few names and counts the rest.
func some(names []string) string {
	const shown = 5
	names = slices.Sorted(slices.Values(names))
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// oneLine fits someone else's message into a sentence of ours. The report's
// masking allows for exactly these changes, and knows a cut by its "…".
func oneLine(text string) string {
	const limit = 600
	text = strings.TrimRight(strings.Join(strings.Fields(text), " "), ".: ")
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return text
}

// detailed appends a detail to a clause, if there is one.
func detailed(clause, detail string) string {
	if detail = oneLine(detail); detail == "" {
		return clause
	}
	return clause + ": " + detail
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
