package main

import (
	"fmt"
	"strconv"
	"strings"
)

const absent = "-"

func printHeader(title string, columns ...string) {
	fmt.Printf("\n### %s\n\n", title)
	printRow(append([]string{"Objects", "Link", "Step"}, columns...))
	fmt.Println(strings.Repeat("|---", 3+len(columns)) + "|")
}

func printRow(cells []string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func (s scenario) print(cells ...string) {
	printRow(append([]string{strconv.Itoa(s.size), s.link, s.step}, cells...))
}

func (b *bench) scenarios(sizes []int, steps []string) []scenario {
	var all []scenario
	for _, size := range sizes {
		for _, link := range b.links {
			for _, step := range steps {
				all = append(all, scenario{size, link, step})
			}
		}
	}
	return all
}

func formatIf(known bool, format string, args ...any) string {
	if !known {
		return absent
	}
	return fmt.Sprintf(format, args...)
}

func (s summary) time() string   { return formatIf(s.timed, "%.3f", s.seconds) }
func (s summary) memory() string { return formatIf(s.timed, "%.0f", s.peakMB) }
func (s summary) lag() string    { return formatIf(s.timed && s.lagMS != 0, "%.0f", s.lagMS) }
func (s summary) calls() string  { return formatIf(s.counted, "%d (%d)", s.requests, s.writeRequests) }

func (b *bench) printDeploys(all results) {
	for _, table := range []struct {
		title  string
		format func(summary) string
	}{
		{"Seconds from start to verdict", summary.time},
		{"API requests (of which writes)", summary.calls},
		{"Peak memory, MB", summary.memory},
		{"Milliseconds from the deciding event to the exit", summary.lag},
	} {
		printHeader(table.title, b.tools...)
		for _, s := range b.scenarios(b.sizes, b.steps) {
			var cells []string
			for _, tool := range b.tools {
				cells = append(cells, table.format(all.summary(s, tool)))
			}
			s.print(cells...)
		}
	}
	b.printSpeedTargets(all)
	b.printOtherTargets(all)
}

func (b *bench) printCrowded(all results) {
	for _, tool := range crowdedTools {
		printHeader(fmt.Sprintf("%s beside %d pods and as many Secrets", tool, b.crowd), "Empty, s", "Crowded, s", "Ratio", "Empty, MB", "Crowded, MB")
		for _, s := range b.scenarios(crowdedSizes, b.steps) {
			empty, crowded := all.summary(s, tool+emptyNamespace), all.summary(s, tool+crowdedNamespace)
			s.print(empty.time(), crowded.time(), formatIf(empty.timed && crowded.timed, "%.2fx", crowded.seconds/empty.seconds), empty.memory(), crowded.memory())
		}
	}
}

func (b *bench) printCommands(all results) {
	var names []string
	for _, c := range commands {
		names = append(names, c.name)
	}
	printHeader("Other commands", "Seconds", "Requests (writes)", "Peak MB")
	for _, s := range b.scenarios(b.sizes, names) {
		sum := all.summary(s, rollwatch)
		s.print(sum.time(), sum.calls(), sum.memory())
	}
}
