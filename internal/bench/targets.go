package main

import (
	"fmt"
	"slices"
)

const (
	wantSpeedup        = 2.0
	wantInstallSpeedup = 8.0 // for 200 objects over the delayed link
	wantOverBare       = 1.3 // on loopback, in place of the speed-up
	wantLagMS          = 100
	wantPeakMB         = 100 // at 2,000 objects
)

// fastestPeer has no name if no peer was measured.
func fastestPeer(all results, s scenario) (name string, seconds float64) {
	consider := func(peer string, time float64) {
		if name == "" || time < seconds {
			name, seconds = peer, time
		}
	}
	for _, peer := range []string{kubectl, helm, kapp, krane} {
		if sum := all.summary(s, peer); sum.timed {
			consider(peer, sum.seconds)
		}
	}
	bare := all.summary(s, bareLoop)
	if ratio, known := kappOverBare[s]; known && bare.timed && !all.summary(s, kapp).timed {
		consider("kapp (scaled)", ratio*bare.seconds)
	}
	return name, seconds
}

// speedTarget words the target, and judges it if the measurements allow.
func speedTarget(all results, s scenario) (target, verdict string) {
	ours, bare := all.summary(s, rollwatch), all.summary(s, bareLoop)
	peer, peerSeconds := fastestPeer(all, s)
	want := wantSpeedup
	if s == (scenario{200, delayed, install}) {
		want = wantInstallSpeedup
	}
	target = fmt.Sprintf("%gx", want)
	met, judged := peer != "" && peerSeconds >= want*ours.seconds, peer != ""
	if s.link == loopback {
		target += fmt.Sprintf(", or %gx bare", wantOverBare)
		met = met || bare.timed && ours.seconds <= wantOverBare*bare.seconds
		judged = met || judged && bare.timed
	}
	return target, formatIf(ours.timed && judged, "%s", yesOrNo(met))
}

func yesOrNo(met bool) string {
	if met {
		return "yes"
	}
	return "**no**"
}

func (b *bench) printSpeedTargets(all results) {
	printHeader("Speed targets", "rollwatch, s", "Fastest peer, s", "Speed-up", "Over bare loop", "Target", "Met")
	for _, s := range b.scenarios(b.sizes, b.steps) {
		ours, bare := all.summary(s, rollwatch), all.summary(s, bareLoop)
		peer, peerSeconds := fastestPeer(all, s)
		target, verdict := speedTarget(all, s)
		s.print(ours.time(), formatIf(peer != "", "%.3f %s", peerSeconds, peer),
			formatIf(ours.timed && peer != "", "%.2fx", peerSeconds/ours.seconds),
			formatIf(ours.timed && bare.timed, "%.2fx", ours.seconds/bare.seconds), target, verdict)
	}
}

func (b *bench) printOtherTargets(all results) {
	printHeader("Other targets", "Target", "Measured", "Met")
	for _, s := range b.scenarios(b.sizes, b.steps) {
		ours := all.summary(s, rollwatch)
		if ours.counted && s.step == noChange {
			s.print("No writes", fmt.Sprintf("%d of %d requests", ours.writeRequests, ours.requests), yesOrNo(ours.writeRequests == 0))
		}
		if !ours.timed {
			continue
		}
		if s.step != noChange {
			s.print(fmt.Sprintf("Exit within %d ms", wantLagMS), fmt.Sprintf("%.0f ms", ours.lagMS), yesOrNo(ours.lagMS <= wantLagMS))
		}
		if s.size == 2000 {
			s.print(fmt.Sprintf("At most %d MB", wantPeakMB), ours.memory()+" MB", yesOrNo(ours.peakMB <= wantPeakMB))
		}
		if i := slices.Index(b.sizes, s.size); i > 0 {
			printGrowth(all, s, b.sizes[i-1])
		}
	}
}

func printGrowth(all results, s scenario, smallerSize int) {
	large, small := all.summary(s, rollwatch), all.summary(scenario{smallerSize, s.link, s.step}, rollwatch)
	if !small.timed {
		return
	}
	objects := float64(s.size) / float64(smallerSize)
	time, memory := large.seconds/small.seconds, large.peakMB/small.peakMB
	s.print(fmt.Sprintf("At most %gx the cost of %d objects", objects, smallerSize),
		fmt.Sprintf("%.1fx time, %.1fx memory", time, memory), yesOrNo(time <= objects && memory <= objects))
}
