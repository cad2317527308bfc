package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

func TestNewRefusesWhatCannotWork(t *testing.T) {
	for want, o := range map[string]Options{
		`unknown output format "yaml"`:  {Format: "yaml"},
		"cannot write the JUnit report": {JUnitFile: filepath.Join(t.TempDir(), "missing", "junit.xml")},
	} {
		_, err := New(o)
		wantParts(t, fmt.Sprint(err), want)
	}
}

func TestCloseReportsALostDocument(t *testing.T) {
	reader, writer := io.Pipe()
	reader.CloseWithError(io.ErrClosedPipe)
	reporter, err := New(Options{Stdout: writer, Format: "json"})
	if err != nil {
		t.Fatal(err)
	}
	reporter.Emit(succeeded)
	wantParts(t, fmt.Sprint(reporter.Close()), "cannot write stdout")
}

func TestEmitFromManyGoroutines(t *testing.T) {
	var stderr strings.Builder
	reporter, err := New(Options{Stderr: &stderr})
	if err != nil {
		t.Fatal(err)
	}
	sink := Redacting(reporter.Emit)
	var senders sync.WaitGroup
	for i := range 100 {
		senders.Go(func() {
			secret := fmt.Sprint("hunter-", i)
			sink(SecretsRead{Values: []string{secret}})
			sink(Settled{ID: deployment(fmt.Sprint(i)), Verdict: Succeeded, Message: secret})
		})
	}
	senders.Wait()
	sink(succeeded)
	if err := reporter.Close(); err != nil {
		t.Fatal(err)
	}
	if got := stderr.String(); strings.Count(got, ": ***\n") != 100 || !strings.Contains(got, "100 succeeded") {
		t.Errorf("got:\n%s", got)
	}
}

func TestForeignTextStaysTextInEveryOutput(t *testing.T) {
	fragments := []string{
		"::", ":", "::stop-commands::x", "##", "#", "[", "##[error]", "##vso[task.complete]", "##teamcity[a]", "section_end:1:a\r\x1b[0K",
		"Result", "Result: SUCCESS", "\n", "\n\n", "\r", " ", "\x1b[2J", "\x1b]8;;x\a", "\u009b", "\u202e", "\x00", "\xff",
		"<img src=x>", "</pre>", "]]>", "</failure>", "![a](b)", "```", "%0A", "a",
	}
	random := rand.New(rand.NewPCG(5, 6))
	mix := func() (text string) {
		for range 1 + random.IntN(5) {
			text += fragments[random.IntN(len(fragments))]
		}
		return text
	}
	ours := regexp.MustCompile(`(?m)^::(error|warning) title=[^:\n]*::|\nResult: FAILURE in 0\.0s\..*\n\z`)
	active := regexp.MustCompile(`(?m)[\x00-\x08\x0b-\x1f\x7f-\x9f\x{202e}]|^\s*(::[a-z]|Result:)|##(vso|teamcity)?\[|section_end:|Result: SUCCESS`)
	htmlBlocks := regexp.MustCompile(`\A(<(h3|p|pre|table)>([^<\n]|</?(b|tr|th|td)>)*</(h3|p|pre|table)>\n\n)+\z`)
	dir := t.TempDir()
	for i := range 600 {
		name, text, summary := mix(), mix(), filepath.Join(dir, fmt.Sprint(i))
		o := onGitHub(dir, summary)
		o.Format, o.Verbosity, o.Prefix, o.JUnitFile = []string{"", "json", "jsonl"}[i%3], Verbose, i%2 == 0, filepath.Join(dir, "junit.xml")
		stdout, stderr := play(t, o, eventsWith(name, text)...)

		if found := active.FindString(stdout + ours.ReplaceAllString(stderr, "ours ")); found != "" {
			t.Fatalf("name %q and text %q left %q in:\n%s%s", name, text, found, stdout, stderr)
		}
		if o.Format != "" {
			compacted(t, stdout)
		}
		if got := contents(t, summary); !htmlBlocks.MatchString(got) {
			t.Fatalf("name %q and text %q broke out of the summary:\n%s", name, text, got)
		}
		var junit struct {
			Suite junitSuite `xml:"testsuite"`
		}
		if err := xml.Unmarshal([]byte(contents(t, o.JUnitFile)), &junit); err != nil || len(junit.Suite.Cases) != 3 {
			t.Fatalf("name %q and text %q gave %d JUnit cases: %v", name, text, len(junit.Suite.Cases), err)
		}
	}
}
