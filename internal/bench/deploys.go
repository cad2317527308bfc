package main

import (
	"context"
	"fmt"
	"slices"
)

const (
	install  = "install"
	noChange = "no-change"
	oneImage = "one-image"
)

var steps = []string{install, noChange, oneImage}

// eachRound calls trial for every size, link and round. The counted round comes last.
func (b *bench) eachRound(trial func(size int, link string, round int, counted bool)) {
	for _, size := range b.sizes {
		for _, link := range b.links {
			for round := range b.rounds {
				trial(size, link, round, false)
			}
			if b.count {
				trial(size, link, b.rounds, true)
			}
		}
	}
}

func describe(size int, link string, round int, counted bool) string {
	if counted {
		return fmt.Sprintf("%d objects, %s, counting", size, link)
	}
	return fmt.Sprintf("%d objects, %s, round %d", size, link, round+1)
}

func (b *bench) measureDeploys(ctx context.Context) results {
	all := results{}
	b.eachRound(func(size int, link string, round int, counted bool) {
		for i := range b.tools {
			// Each round starts with another tool, so that drift in the machine favours none.
			tool := b.tools[(i+round)%len(b.tools)]
			b.attempt(ctx, describe(size, link, round, counted)+": "+tool, func() error {
				return b.withSite(ctx, link, counted, func(s *site) error {
					if err := s.warmUp(ctx, tool); err != nil {
						return err
					}
					r, err := s.newReleaseInOwnNamespace(ctx, "bench", size)
					if err != nil {
						return err
					}
					return s.takeSteps(ctx, tool, r, func(step string, one sample) { all.add(scenario{size, link, step}, tool, one) })
				})
			})
		}
	})
	return all
}

// takeSteps runs the chosen steps on a new release. The install always runs, as the others need it.
func (s *site) takeSteps(ctx context.Context, tool string, r release, record func(step string, one sample)) error {
	observer, err := s.observe(ctx, r)
	if err != nil {
		return err
	}
	defer observer.changes.Stop()
	rollouts := r.apps()
	for _, step := range steps {
		if step != install && !slices.Contains(s.bench.steps, step) {
			continue
		}
		if step == oneImage {
			rollouts++
			if err := r.writeApp(0, changedImage); err != nil {
				return err
			}
		}
		one, err := s.measure(ctx, 0, s.deployCommands(tool, r)...)
		if err != nil {
			return err
		}
		decided, err := observer.decision(rollouts)
		if err != nil {
			return err
		}
		if step != noChange {
			one.lag = one.ended.Sub(decided)
		}
		record(step, one)
	}
	return nil
}
