package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

// eventsWith returns one event of each type that has strings, filled with a name and a text.
func eventsWith(name, text string) []Event {
	id := manifest.ID{Group: name, Kind: "K" + name, Namespace: "ns", Name: "web"}
	other := manifest.ID{Kind: name, Namespace: name, Name: name}
	source := manifest.Source{File: name, Line: 1}
	log := Log{Pod: name, Container: name, Previous: true, Lines: []string{text}}
	return []Event{
		Started{Command: "deploy", Context: name, Namespace: name, Release: name},
		NamespaceRead{Labels: map[string]string{name: name}},
		StageStarted{Name: name},
		Acted{ID: id, Source: source, Action: Kept, Reason: text},
		Acted{ID: other, Action: Created},
		Progress{ID: id, Waiting: text},
		Notice{Level: Warning, ID: id, Source: source, Message: text},
		Retried{Request: name, Cause: text},
		Logged{ID: other, Log: log},
		Settled{ID: id, Source: source, Verdict: Failed, Message: text, Events: []string{text}, Logs: []Log{log}, Hint: text, More: []string{name}},
		RolledBack{Verdict: Failed, Message: text},
		Planned{Changes: []Change{{
			ID: id, Source: source, Action: Updated, Stage: name, Hook: manifest.HookEvent(name),
			Notes: []string{text}, Before: text + "\na\n", After: text + "\n" + text + "\n",
		}}},
		Finished{Outcome: Failure, Problems: manifest.Problems{{ID: id, Source: source, Message: text}, {Message: text + "."}}},
	}
}

func redacted(values []string, events ...Event) []Event {
	var got []Event
	sink := Redacting(func(e Event) { got = append(got, e) })
	sink(SecretsRead{Values: values})
	for _, event := range events {
		sink(event)
	}
	return got
}

func TestRedactingMasksTextAndLeavesNames(t *testing.T) {
	events := eventsWith("hunter22", "it is hunter22")
	if diff := cmp.Diff(eventsWith("hunter22", "it is ***"), redacted([]string{"hunter22"}, events...)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	if diff := cmp.Diff(eventsWith("hunter22", "it is hunter22"), events); diff != "" {
		t.Errorf("the sender's events were changed:\n%s", diff)
	}
}

func TestValueThatIsPartOfTheObjectsName(t *testing.T) {
	got := redacted([]string{"postgres"}, Settled{
		ID: deployment("postgres-main"), Message: "postgres-main-0 crashed", Logs: []Log{{Lines: []string{"password=postgres"}}},
	})
	wantParts(t, fmt.Sprint(got), "postgres-main-0 crashed", "password=***")
}

func TestValueSplitByColourCodes(t *testing.T) {
	got := redacted([]string{"hunter22"}, Notice{Level: Info, Message: "is \x1b[31mhunt\x1b[0mer22"})
	if _, stderr := play(t, Options{}, got...); !strings.HasSuffix(stderr, "is ***\n") {
		t.Errorf("got %q", stderr)
	}
}
