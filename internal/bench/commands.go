package main

import "context"

// command is a timed run of rollwatch on an installed release.
type command struct {
	name  string
	image string // of the first app, in the manifests
	code  int
	args  func(release) []string
}

func onRelease(verb string) func(release) []string {
	return func(r release) []string {
		return []string{verb, "-n", r.namespace, "--name", r.name, "-f", r.manifests()}
	}
}

// commands run in this order, each on what the one before left.
var commands = []command{
	{"render", firstImage, 0, func(r release) []string { return []string{"render", "-f", r.manifests()} }},
	{"plan, no change", firstImage, 0, onRelease("plan")},
	{"plan, one image", changedImage, 0, onRelease("plan")},
	{"watch", firstImage, 0, func(r release) []string { return []string{"watch", "-n", r.namespace, "-f", r.manifests()} }},
	{"restart two", firstImage, 0, func(r release) []string {
		return []string{"restart", "-n", r.namespace, "--deployments", r.appName(0), r.appName(1)}
	}},
	{"failing deploy", missingImage, 1, onRelease("deploy")},
	{"delete", firstImage, 0, func(r release) []string { return []string{"delete", "-n", r.namespace, "--name", r.name, "--yes"} }},
}

func (b *bench) measureCommands(ctx context.Context) results {
	all := results{}
	b.eachRound(func(size int, link string, round int, counted bool) {
		what := describe(size, link, round, counted)
		b.attempt(ctx, what+": install", func() error {
			return b.withSite(ctx, link, counted, func(s *site) error {
				r, err := s.newReleaseInOwnNamespace(ctx, "bench", size)
				if err != nil {
					return err
				}
				if _, err := s.measure(ctx, 0, s.deployCommands(rollwatch, r)...); err != nil {
					return err
				}
				for _, c := range commands {
					b.attempt(ctx, what+": "+c.name, func() error {
						one, err := s.measureCommand(ctx, c, r)
						if err == nil {
							all.add(scenario{size, link, c.name}, rollwatch, one)
						}
						return err
					})
				}
				return nil
			})
		})
	})
	return all
}

func (s *site) measureCommand(ctx context.Context, c command, r release) (sample, error) {
	if err := r.writeApp(0, c.image); err != nil {
		return sample{}, err
	}
	return s.measure(ctx, c.code, append([]string{s.bench.rollwatch}, c.args(r)...))
}
