package main

import "path/filepath"

const (
	rollwatch = "rollwatch"
	bareLoop  = "bare"
	kubectl   = "kubectl"
	helm      = "helm"
	kapp      = "kapp"
	krane     = "krane"
)

// deployCommands returns the processes with which a tool gets from manifests to a verdict.
func (s *site) deployCommands(tool string, r release) [][]string {
	switch tool {
	case bareLoop:
		return [][]string{{filepath.Join(s.bench.dir, "bareloop"), r.namespace, r.manifests()}}
	case kubectl:
		return [][]string{
			{s.kubectl, "apply", "--server-side", "-n", r.namespace, "-f", r.manifests()},
			{s.kubectl, "rollout", "status", "deployment", "-n", r.namespace, "-l", r.selector()},
		}
	case helm:
		return [][]string{{s.helm, "upgrade", "--install", "--wait", "--timeout", runLimit.String(), "-n", r.namespace, r.name, r.chart}}
	case kapp:
		return [][]string{{kapp, "deploy", "--yes", "-n", r.namespace, "-a", r.name, "-f", r.manifests()}}
	case krane:
		return [][]string{{krane, "deploy", r.namespace, "sandbox", "--selector", r.selector(), "-f", r.manifests()}}
	default:
		return [][]string{{s.bench.rollwatch, "deploy", "-n", r.namespace, "--name", r.name, "-f", r.manifests()}}
	}
}

// kappOverBare is kapp's time divided by the bare loop's, both in seconds from
// one reference run on a sandbox. It covers the cases where kapp was the
// fastest peer, and stands in for kapp when that is not measured.
var kappOverBare = map[scenario]float64{
	{10, delayed, noChange}:    0.52 / 0.14,
	{200, delayed, noChange}:   0.90 / 0.33,
	{200, delayed, oneImage}:   2.69 / 0.44,
	{10, loopback, noChange}:   0.07 / 0.02,
	{200, loopback, install}:   1.93 / 1.00,
	{200, loopback, noChange}:  0.45 / 0.18,
	{2000, loopback, install}:  19.3 / 10.2,
	{2000, loopback, noChange}: 4.95 / 1.65,
	{2000, loopback, oneImage}: 7.72 / 1.63,
}
