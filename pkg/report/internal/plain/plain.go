// Package plain keeps text from users and clusters from acting as anything but text.
package plain

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text returns s with nothing left that a terminal, a CI runner or a search
// for the Result line would obey. Newlines and tabs stay.
func Text(s string) string {
	s = Visible(s)
	if !strings.Contains(s, "::") && !strings.Contains(s, "##") &&
		!strings.Contains(s, "Result:") && !strings.Contains(s, "section_") {
		return s
	}
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = defuse(line)
	}
	return strings.Join(lines, "\n")
}

// Line is Text for a value that must stay on one line.
func Line(s string) string { return Text(strings.ReplaceAll(Visible(s), "\n", " ")) }

// Visible drops colour and cursor sequences, which many programs write into
// their logs, and spells out every other character that has no glyph.
func Visible(s string) string {
	if printableASCII(s) {
		return s
	}
	var out strings.Builder
	var previous rune
	for s != "" {
		if n := controlSequence(s); n > 0 {
			s = s[n:]
			continue
		}
		r, size := utf8.DecodeRuneInString(s)
		s = s[size:]
		switch {
		case r == '\r' && (s == "" || s[0] == '\n'):
		case r == '\r':
			out.WriteByte(' ')
		case r == '\n' || r == '\t' || joins(previous, r) || !hidden(r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		}
		previous = r
	}
	return out.String()
}

func printableASCII(s string) bool {
	for i := range len(s) {
		if c := s[i]; (c < ' ' || c > '~') && c != '\n' && c != '\t' {
			return false
		}
	}
	return true
}

// controlSequence returns the length of the CSI sequence that s starts with, or 0.
func controlSequence(s string) int {
	rest, found := strings.CutPrefix(s, "\x1b[")
	rest = strings.TrimLeft(rest, "0123456789;:?")
	if !found || rest == "" || !isLetter(rest[0]) {
		return 0
	}
	return len(s) - len(rest) + 1
}

func hidden(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) || r == '\ufffe' || r == '\uffff'
}

// joins recognises the zero-width characters that emoji and some scripts need.
func joins(previous, r rune) bool {
	return (r == '\u200c' || r == '\u200d') && previous > unicode.MaxASCII && !hidden(previous) && !unicode.IsSpace(previous)
}

// Markers that count anywhere in a line: GitLab's sections, and the verdicts
// that pipelines grep for.
var markers = strings.NewReplacer(
	"section_start:", "section_start :",
	"section_end:", "section_end :",
	"Result: SUCCESS", "Result : SUCCESS",
	"Result: FAILURE", "Result : FAILURE",
	"Result: TIMED OUT", "Result : TIMED OUT",
	"Result: INTERRUPTED", "Result : INTERRUPTED",
)

// defuse breaks each command in a line with one space, so that it still reads as it did.
func defuse(line string) string {
	line = defuseHashes(markers.Replace(line))
	rest := strings.TrimLeftFunc(line, unicode.IsSpace)
	indent := line[:len(line)-len(rest)]
	switch {
	case strings.HasPrefix(rest, "Result:"):
		return indent + "Result " + rest[len("Result"):]
	case len(rest) > 2 && rest[:2] == "::" && isLetter(rest[2]): // not the address ::1
		return indent + ": " + rest[1:]
	}
	return line
}

// defuseHashes breaks ##[ (GitHub, Azure), ##vso[ (Azure) and ##teamcity[.
func defuseHashes(line string) string {
	var out strings.Builder
	for {
		at := strings.Index(line, "##")
		if at < 0 {
			return out.String() + line
		}
		rest := strings.TrimLeft(line[at:], "#")
		out.WriteString(line[:len(line)-len(rest)])
		if strings.HasPrefix(strings.TrimLeftFunc(rest, unicode.IsLetter), "[") {
			out.WriteByte(' ')
		}
		line = rest
	}
}

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
