package main

import (
	"testing"
	"time"
)

func TestSpeedTarget(t *testing.T) {
	for _, test := range []struct {
		name     string
		scenario scenario
		millis   map[string]int
		want     string
	}{
		{"twice the fastest peer", scenario{10, delayed, install}, map[string]int{rollwatch: 500, kubectl: 1000, helm: 3000}, "yes"},
		{"twice only a slower peer", scenario{10, delayed, install}, map[string]int{rollwatch: 600, kubectl: 1000, helm: 3000}, "**no**"},
		{"the install of 200 needs 8x", scenario{200, delayed, install}, map[string]int{rollwatch: 2000, kubectl: 15000}, "**no**"},
		{"near the bare loop on loopback", scenario{10, loopback, install}, map[string]int{rollwatch: 200, bareLoop: 160, kubectl: 300}, "yes"},
		{"near the bare loop when delayed", scenario{10, delayed, install}, map[string]int{rollwatch: 200, bareLoop: 160, kubectl: 300}, "**no**"},
		{"scaled kapp stands in", scenario{10, delayed, noChange}, map[string]int{rollwatch: 300, bareLoop: 140, kubectl: 900}, "**no**"},
		{"measured kapp is not scaled", scenario{10, delayed, noChange}, map[string]int{rollwatch: 300, bareLoop: 140, kapp: 700}, "yes"},
		{"no peer", scenario{10, delayed, install}, map[string]int{rollwatch: 1}, absent},
		{"no rollwatch", scenario{10, loopback, install}, map[string]int{bareLoop: 160, kubectl: 300}, absent},
	} {
		all := results{}
		for tool, millis := range test.millis {
			all.add(test.scenario, tool, sample{elapsed: time.Duration(millis) * time.Millisecond})
		}
		if _, got := speedTarget(all, test.scenario); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func TestCountedRunsAreNotTimed(t *testing.T) {
	all, s := results{}, scenario{10, loopback, install}
	for _, one := range []sample{{elapsed: 3 * time.Second}, {elapsed: time.Second}, {elapsed: time.Hour, counted: true, requests: 7}} {
		all.add(s, rollwatch, one)
	}
	if got := all.summary(s, rollwatch); got.seconds != 2 || got.requests != 7 {
		t.Errorf("got %+v", got)
	}
}
