package status

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	corev1 "k8s.io/api/core/v1"

	"github.com/rollwatch/rollwatch/pkg/resources"
)

func TestUnionsCoverTheirScopesInFewShortSelectors(t *testing.T) {
	var scopes []scope
	for i := range 2000 {
		pairs := labels.Set{"app": fmt.Sprint("service-", i)}
		if i%2 == 0 {
			pairs["tier"] = []string{"web", ""}[i%4/2]
		}
		scopes = append(scopes, scope{"shop", pairs.String(), true})
	}
	unions := unite(append(scopes, scopes[0]))
	covered := 0
	for _, u := range unions {
		selector, err := labels.Parse(u.selector)
		if err != nil || len(url.QueryEscape(u.selector)) > 4000 {
			t.Fatalf("bad selector (%v): %s", err, u.selector)
		}
		for _, member := range u.members {
			if pairs, _ := labels.ConvertSelectorToLabelsMap(member.selector); selector.Matches(pairs) {
				covered++
			}
		}
		if selector.Matches(labels.Set{"app": "stranger", "tier": "web"}) {
			t.Errorf("a stranger matches %s", u.selector)
		}
	}
	if covered != len(scopes) || len(unions) > 12 {
		t.Errorf("%d selectors cover %d of %d scopes", len(unions), covered, len(scopes))
	}
}

func TestCursorGivesEachLineOnceAcrossCuts(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 27))
	for range 200 {
		var stamps []time.Time
		var want, got []string
		at := time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)
		for i := range 50 {
			at = at.Add(time.Duration(random.IntN(3)) * 300 * time.Millisecond) // a third share a timestamp
			stamps, want = append(stamps, at), append(want, fmt.Sprint("line ", i))
		}
		var c cursor
		for end := 0; end < len(want); {
			c.rewind()
			since := c.at.Truncate(time.Second)
			end = random.IntN(len(want) + 1)
			for i, stamp := range stamps[:end] {
				if stamp.Before(since) {
					continue
				}
				if text, fresh := c.advance(stamp.Format(time.RFC3339Nano) + " " + want[i] + "\n"); fresh {
					got = append(got, text)
				}
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q", got)
		}
	}
}

func TestOnlyANewLowIsProgress(t *testing.T) {
	var d deadlines
	for i, step := range []struct {
		revision string
		left     int
		progress bool
	}{{"a", 9, true}, {"a", 7, true}, {"a", 9, false}, {"a", 7, false}, {"", 0, false}, {"b", 9, true}} {
		now := time.Unix(int64(i), 0)
		if d.note(resources.Work{Revision: step.revision, Left: step.left}, now); d.progressAt.Equal(now) != step.progress {
			t.Errorf("step %d: want progress to be %t", i, step.progress)
		}
	}
}

func TestProgressAcrossScaling(t *testing.T) {
	var d deadlines
	for i, step := range []struct {
		size, left int
		progress   bool
	}{{3, 20, true}, {9, 80, true}, {9, 70, true}, {3, 20, false}, {9, 80, false}, {9, 60, true}} {
		now := time.Unix(int64(i), 0)
		if d.note(resources.Work{Size: step.size, Left: step.left}, now); d.progressAt.Equal(now) != step.progress {
			t.Errorf("step %d: want progress to be %t", i, step.progress)
		}
	}
}

func TestEventsThatSayTheSameAreShownOnce(t *testing.T) {
	got := summarise([]resources.Event{
		{Reason: "FailedCreate", Message: `Error creating: pods "web-a" is forbidden: no`},
		{Reason: "FailedCreate", Message: `(combined from similar events): Error creating: pods "web-b" is forbidden: no`},
	})
	if want := []string{"FailedCreate: Error creating: no"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyWhatAContainerPrintedIsCensored(t *testing.T) {
	for _, c := range []struct{ reason, message, shown string }{
		{"Unhealthy", "Readiness probe failed: password is hunter2", "Readiness probe failed"},
		{"Unhealthy", "Liveness probe failed: dial tcp 10.0.0.1:80: refused\nhunter2", "Liveness probe failed"},
		{"ProbeWarning", "Readiness probe warning: hunter2", "Readiness probe warning"},
		{"FailedPostStartHook", "Exec lifecycle hook failed - error: hunter2", "Exec lifecycle hook failed - error"},
		{"Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 503", ""},
		{"Unhealthy", `Startup probe failed: Get "http://10.0.0.1:80/": dial tcp 10.0.0.1:80: connect: connection refused`, ""},
		{"Unhealthy", "Readiness probe failed: dial tcp 10.0.0.1:80: i/o timeout", ""},
		{"FailedMount", "MountVolume.SetUp failed: no such volume", ""},
	} {
		q := quotes{withheld: map[types.UID]map[types.UID]string{}}
		if got, want := q.censor(&corev1.Event{Reason: c.reason, Message: c.message}), cmp.Or(c.shown, c.message); got != want {
			t.Errorf("%q is shown as %q, want %q", c.message, got, want)
		}
	}
}
