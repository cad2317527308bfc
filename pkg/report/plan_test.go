package report

import (
	"testing"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

var planned = Planned{Changes: []Change{
	{ID: manifest.ID{Kind: "Job", Name: "migrate"}, Action: Created, Hook: manifest.PreUpgrade, Weight: -5, After: "kind: Job\n"},
	{ID: deployment("same"), Action: Unchanged},
	{ID: web, Source: webSource, Action: Updated, Notes: []string{"its pods are replaced"}, Before: "a: 1\nb: 1\n", After: "a: 1\nb: 2\n"},
	{ID: deployment("old"), Action: Pruned, Before: "a: 1\n"},
	{ID: manifest.ID{Kind: "PersistentVolume", Name: "data"}, Action: Kept, Notes: []string{"it holds data"}, Before: "a: 1\n"},
}}

func TestPlan(t *testing.T) {
	stdout, _ := play(t, Options{}, started, planned, succeeded)
	wantText(t, stdout, `
RUN  Job/migrate  pre-upgrade hook, weight -5
--- live/Job/migrate
+++ planned/Job/migrate
@@ -0,0 +1 @@
+kind: Job

UPDATE  Deployment/web  (deploy/web.yaml:1)
  its pods are replaced
--- live/Deployment/web
+++ planned/Deployment/web
@@ -1,2 +1,2 @@
 a: 1
-b: 1
+b: 2

PRUNE  Deployment/old
--- live/Deployment/old
+++ planned/Deployment/old
@@ -1 +0,0 @@
-a: 1

KEEP  PersistentVolume/data
  it holds data

Plan: 1 to update, 1 to prune, 1 hook to run, 1 unchanged, 1 kept.
`)
}

func TestPlanWithoutChanges(t *testing.T) {
	stdout, _ := play(t, Options{}, started, Planned{Changes: []Change{{ID: web, Action: Unchanged}}}, succeeded)
	wantText(t, stdout, "No changes.\n")
}

func TestPlanAsData(t *testing.T) {
	for _, format := range []string{"json", "jsonl"} {
		stdout, _ := play(t, Options{Format: format}, started, planned, succeeded)
		wantParts(t, compacted(t, stdout),
			`"name":"migrate","action":"created","hook":{"event":"pre-upgrade","weight":-5}`, `\n-b: 1\n+b: 2\n"`, `"summary":"Plan: 1 to update`)
	}
}
