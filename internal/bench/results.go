package main

import (
	"slices"
	"time"
)

// scenario is a row of a table. Its step is a command's name in the commands mode.
type scenario struct {
	size       int
	link, step string
}

// sample is one run of one tool.
type sample struct {
	elapsed time.Duration
	ended   time.Time
	lag     time.Duration // from the deciding event to the exit
	peak    int64         // resident bytes

	// A counted run went through the recording proxy, so its times are not used.
	counted          bool
	requests, writes int
}

type cell struct {
	scenario
	column string // a tool, and in the crowded mode its namespace
}

type results map[cell][]sample

func (r results) add(s scenario, column string, one sample) {
	r[cell{s, column}] = append(r[cell{s, column}], one)
}

// summary has the medians of the timed runs, and the counts of the counted one.
type summary struct {
	timed, counted          bool
	seconds, lagMS, peakMB  float64
	requests, writeRequests int
}

func (r results) summary(s scenario, column string) summary {
	var sum summary
	var seconds, lags, peaks []float64
	for _, one := range r[cell{s, column}] {
		if one.counted {
			sum.counted, sum.requests, sum.writeRequests = true, one.requests, one.writes
			continue
		}
		seconds = append(seconds, one.elapsed.Seconds())
		lags = append(lags, one.lag.Seconds()*1000)
		peaks = append(peaks, float64(one.peak)/1e6)
	}
	if sum.timed = len(seconds) > 0; sum.timed {
		sum.seconds, sum.lagMS, sum.peakMB = median(seconds), median(lags), median(peaks)
	}
	return sum
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
