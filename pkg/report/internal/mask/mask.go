// Package mask hides known values in text.
package mask

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Hidden stands in for a value.
const Hidden = "***"

// cutMark follows text that was cut short, perhaps in the middle of a value.
const cutMark = "…"

const (
	shortest = 4 // shorter values are never masked
	anywhere = 6 // shorter values are masked only as whole words
)

// Set is a set of values to hide. The zero value is empty, and safe for concurrent use.
type Set struct {
	mu      sync.Mutex
	pending []string // values whose forms nobody has needed yet
	forms   map[string]bool
	// lengths holds the lengths of the forms that start with each prefix, longest
	// last. A position in a text thus costs a look-up per length, not per value.
	lengths map[string][]int
	sorted  []string // the forms in order; nil until a text with a cut needs them
}

// Add puts values in the set. The work is left to the next call of Mask.
func (s *Set) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending = append(s.pending, values...)
}

// Mask replaces each value in text, except those that are part of a public name.
func (s *Set) Mask(text string, public ...string) string {
	if len(text) < shortest {
		return text
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.index()
	if len(s.forms) == 0 {
		return text
	}
	var out strings.Builder
	done := 0 // text before this is written or hidden
	cut := -1 // the next cut mark
	for at := 0; at+shortest <= len(text); at++ {
		if cut < at {
			cut = nextCut(text, at)
		}
		end := s.matchEnd(text, at, cut, public)
		if at == 0 { // a sentence may have given a value a capital
			end = max(end, s.matchEnd(uncapitalised(text), at, cut, public))
		}
		if end <= max(at, done) {
			continue
		}
		if at >= done { // otherwise it overlaps the last value and shares its mask
			out.WriteString(text[done:at])
			out.WriteString(Hidden)
		}
		done = end
	}
	return out.String() + text[done:]
}

func (s *Set) index() {
	if s.forms == nil {
		s.forms, s.lengths = map[string]bool{}, map[string][]int{}
	}
	for _, value := range s.pending {
		for _, form := range forms(value) {
			s.forms[form], s.sorted = true, nil
			prefix := form[:shortest]
			if i, found := slices.BinarySearch(s.lengths[prefix], len(form)); !found {
				s.lengths[prefix] = slices.Insert(s.lengths[prefix], i, len(form))
			}
		}
	}
	s.pending = nil
}

func nextCut(text string, from int) int {
	before, _, _ := strings.Cut(text[from:], cutMark)
	return from + len(before)
}

// uncapitalised returns a text of the same length that starts with a small letter, if there is one.
func uncapitalised(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if small := unicode.ToLower(first); small != first && utf8.RuneLen(small) == size {
		return string(small) + text[size:]
	}
	return text
}

// matchEnd returns the end of the value, whole or cut short, that starts at the position, or 0.
func (s *Set) matchEnd(text string, at, cut int, public []string) int {
	if len(s.lengths[text[at:at+shortest]]) == 0 {
		return 0
	}
	end := s.longestMatch(text, at, public)
	if cut < len(text) && cut-at >= shortest && s.startsAForm(text[at:cut]) {
		return max(end, cut)
	}
	return end
}

func (s *Set) startsAForm(start string) bool {
	if s.sorted == nil {
		s.sorted = slices.Sorted(maps.Keys(s.forms))
	}
	i, _ := slices.BinarySearch(s.sorted, start)
	return i < len(s.sorted) && strings.HasPrefix(s.sorted[i], start)
}

// longestMatch returns the end of the longest value that starts at the position, or 0.
func (s *Set) longestMatch(text string, at int, public []string) int {
	for _, length := range slices.Backward(s.lengths[text[at:at+shortest]]) {
		end := at + length
		if end > len(text) || !s.forms[text[at:end]] {
			continue
		}
		insideWord := length < anywhere && (midWord(text, at) || midWord(text, end))
		isName := slices.ContainsFunc(public, func(name string) bool { return strings.Contains(name, text[at:end]) })
		if !insideWord && !isName {
			return end
		}
	}
	return 0
}

// midWord says whether a position lies between two letters or two digits.
func midWord(text string, at int) bool {
	if at == 0 || at == len(text) {
		return false
	}
	before, after := rune(text[at-1]), rune(text[at])
	return max(before, after) <= unicode.MaxASCII &&
		(unicode.IsLetter(before) && unicode.IsLetter(after) || unicode.IsDigit(before) && unicode.IsDigit(after))
}
