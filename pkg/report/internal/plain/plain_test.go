package plain_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rollwatch/rollwatch/pkg/report/internal/plain"
)

func TestText(t *testing.T) {
	for input, want := range map[string]string{
		"two\n\tlines":                "two\n\tlines",
		"日本語 👩\u200d💻":                "日本語 👩\u200d💻",
		"::1 localhost, std::vector":  "::1 localhost, std::vector",
		"## Title [x], the Result: 3": "## Title [x], the Result: 3",
		"\x1b[1;31mred\x1b[0m":        "red",
		"\x1b]0;title\a":              `\x1b]0;title\a`,
		"a\r\nb\rc\r":                 "a\nb c",
		"\u009b2J\u202eabc\xff":       `\u009b2J\u202eabc` + "\ufffd",
		"ok\n \t::error::x":           "ok\n \t: :error::x",
		":\x1b[0m:add-mask::x":        ": :add-mask::x",
		"x ##[group]y ##vso[task.a]":  "x ## [group]y ## vso[task.a]",
		"##teamcity[buildProblem]":    "## teamcity[buildProblem]",
		"section_start:1:a":           "section_start :1:a",
		"Result: anything":            "Result : anything",
		"log: Result: SUCCESS":        "log: Result : SUCCESS",
	} {
		if got := plain.Text(input); got != want {
			t.Errorf("Text(%q) = %q, want %q", input, got, want)
		}
	}
}

func TestNoMixOfFragmentsStaysActive(t *testing.T) {
	fragments := []string{
		":", "::", "#", "##", "[", "]", "vso", "teamcity", "error", "Result", "Result:", " SUCCESS", "section_", "start:", "end:",
		" ", "\t", "\n", "\r", "\x1b", "\x1b[", "0m", "\x00", "\x7f", "\u0085", "\u009b", "\xc2", "\x9b", "\u00a0",
		"\u200b", "\u200d", "\u2028", "\u202e", "\u2066", "\ufeff", "é",
	}
	active := regexp.MustCompile(`(?m)[\x00-\x08\x0b-\x1f\x7f-\x9f\x{2028}-\x{202e}\x{2066}-\x{2069}\x{200b}\x{feff}]` +
		`|^[\s\p{Z}\x{200d}]*(::[a-z]|Result:)|##(vso|teamcity)?\[|section_(start|end):|Result: SUCCESS`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		var input string
		for range random.IntN(9) {
			input += fragments[random.IntN(len(fragments))]
		}
		text, line := plain.Text(input), plain.Line(input)
		if active.MatchString(text) || !utf8.ValidString(text) || plain.Text(text) != text {
			t.Fatalf("Text(%q) = %q", input, text)
		}
		if active.MatchString(line) || strings.Contains(line, "\n") {
			t.Fatalf("Line(%q) = %q", input, line)
		}
	}
}

func TestQuoting(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{plain.Shell([]string{"kubectl", "--context=a/b", "it's", "$(x)", ""}), `kubectl --context=a/b 'it'\''s' '$(x)' ''`},
		{plain.HTML("<b>&\n\n# x"), "&lt;b&gt;&amp;&#10;&#10;# x"},
		{plain.WorkflowMessage("5%0A\nb"), "5%250A%0Ab"},
		{plain.WorkflowProperty("a::b,c"), "a%3A%3Ab%2Cc"},
		{plain.Tag("a,b|c#d e"), "a_b_c_d_e"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
