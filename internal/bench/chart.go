package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
)

const (
	chartNamespace = "chart"
	planInstall    = "plan, install"
	planNoChange   = "plan, no change"
)

var chartSteps = []string{planInstall, install, noChange, planNoChange}

// chartTools are those that can deploy rendered manifests of any kind.
func (b *bench) chartTools() []string {
	return slices.DeleteFunc(slices.Clone(b.tools), func(tool string) bool { return tool != rollwatch && tool != kubectl && tool != kapp })
}

func (b *bench) measureChart(ctx context.Context) results {
	all := results{}
	for _, link := range b.links {
		for range b.rounds {
			for _, tool := range b.chartTools() {
				b.attempt(ctx, "chart, "+link+": "+tool, func() error {
					return b.withSite(ctx, link, false, func(s *site) error {
						return s.deployChart(ctx, tool, func(step string, one sample) { all.add(scenario{link: link, step: step}, tool, one) })
					})
				})
			}
		}
	}
	return all
}

func (s *site) deployChart(ctx context.Context, tool string, record func(step string, one sample)) error {
	if err := s.warmUp(ctx, tool); err != nil {
		return err
	}
	r, err := s.newReleaseInOwnNamespace(ctx, chartNamespace, 0)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(s.bench.chart)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(r.manifests(), "chart.yaml"), text, 0o600); err != nil {
		return err
	}
	for _, step := range chartSteps {
		commands := s.deployCommands(tool, r)
		switch planning := step == planInstall || step == planNoChange; {
		case planning && tool != rollwatch:
			continue
		case planning:
			commands = [][]string{append([]string{s.bench.rollwatch}, onRelease("plan")(r)...)}
		case tool == kubectl: // a chart's workloads do not carry the benchmark's label
			commands[1] = []string{s.kubectl, "rollout", "status", "deployment,statefulset,daemonset", "-n", r.namespace}
		}
		one, err := s.measure(ctx, 0, commands...)
		if err != nil {
			return err
		}
		record(step, one)
	}
	return nil
}

func (b *bench) printChart(all results) {
	printHeader(filepath.Base(b.chart)+": seconds (peak MB)", b.chartTools()...)
	for _, s := range b.scenarios([]int{0}, chartSteps) {
		cells := []string{"the chart's", s.link, s.step}
		for _, tool := range b.chartTools() {
			sum := all.summary(s, tool)
			cells = append(cells, formatIf(sum.timed, "%s (%s)", sum.time(), sum.memory()))
		}
		printRow(cells)
	}
}
