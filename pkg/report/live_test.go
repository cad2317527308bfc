package report

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

func viewOf(events ...Event) *liveView {
	run := newRecord("")
	run.read(started)
	for _, event := range events {
		run.read(event)
	}
	return &liveView{run: run}
}

func TestFrameAt80Columns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		view := viewOf(
			Progress{ID: web, Waiting: "2 of 4 new pods are available", Ready: 2, Total: 4},
			Progress{ID: deployment("api"), Waiting: "0 of 1 new pod available; no node has enough memory", Total: 1},
			Progress{ID: manifest.ID{Kind: "Service", Name: "lb"}, Waiting: "no address yet"},
			Progress{ID: deployment("done"), Waiting: "starting"}, Settled{ID: deployment("done"), Verdict: Succeeded})
		time.Sleep(65 * time.Second)
		frame := strings.NewReplacer("█", "#", "░", "-").Replace(strings.Join(view.frame(79, 10), "\n"))
		wantText(t, frame, `
Deployment/web #####----- 2/4 2 of 4 new pods are available                1m5s
Deployment/api ---------- 0/1 no node has enough memory                    1m5s
Service/lb                    no address yet                               1m5s`)
	})
}

func TestFrameFitsEveryTerminal(t *testing.T) {
	var events []Event
	for i := range 2000 {
		name := strings.Repeat("名a", i%20) + fmt.Sprint(i)
		events = append(events, Progress{ID: deployment(name), Waiting: strings.Repeat("待つ\t👩\u200d💻\n", i%30), Ready: i, Total: i % 5 * 300})
	}
	view := viewOf(events...)
	for width := range 130 {
		for _, height := range []int{-1, 1, 2, mostRows} {
			frame := view.frame(width, height)
			if len(frame) > max(height, 0) {
				t.Fatalf("%d rows in a height of %d", len(frame), height)
			}
			for _, row := range frame {
				if runewidth.StringWidth(row) > width || strings.ContainsAny(row, "\t\n") {
					t.Fatalf("%q does not fit %d columns", row, width)
				}
			}
		}
	}
	wantParts(t, view.frame(79, mostRows)[mostRows-1], "and 1986 more")
}
