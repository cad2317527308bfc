package plan

import (
	"encoding/json"
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/release"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// Write is what a run did to one object.
type Write struct {
	// Step is the first step that tried to write it.
	Step *Step
	// After is the object as last written; nil if no write is known to have succeeded.
	After *kube.Object
	// EventDone says that the hook's event has succeeded.
	EventDone bool
}

// Journal is what a run has done so far.
type Journal struct {
	Writes map[manifest.ID]Write
	// Dropped objects are gone, or no longer the release's.
	Dropped map[manifest.ID]bool
}

// Equal says whether nothing was done between two journals of a run.
func (j Journal) Equal(other Journal) bool {
	return maps.Equal(j.Writes, other.Writes) && maps.Equal(j.Dropped, other.Dropped)
}

// Intent returns the record to store before the first write: whatever happens
// afterwards, it lists everything that the release may have in the cluster.
func Intent(world World, plan *Plan) release.Record {
	record := world.Stored.Clone()
	record.Installed = plan.Upgrade
	record.DeleteHooks = record.DeleteHooks || HasDeleteHooks(world.Items)
	for step := range plan.Steps() {
		entry := release.Entry{
			ID: step.ID(), Version: step.Resource.Version, Counted: record.Entries[step.ID()].Counted,
			Unfinished: step.Event != "", Depth: step.depth,
		}
		switch old := record.Entries[entry.ID]; {
		case step.Live == nil:
			entry.Replicas, entry.Pods = old.Replicas, old.Pods
		case step.Action != report.Recreated && !step.Deferred && !step.Stale:
			entry.UID = step.Live.UID
		default:
			entry = recreating(entry, step)
		}
		record.Entries[entry.ID] = entry
	}
	return record
}

// recreating notes in an entry what would be lost if a run ended between a deletion and the creation.
func recreating(entry release.Entry, step *Step) release.Entry {
	if step.holdReplicas && step.liveReplicas() != nil {
		entry.Replicas = json.Number(fmt.Sprint(step.liveReplicas()))
	}
	var set appsv1.StatefulSet
	if step.Resource == kube.StatefulSets && step.Live.Decode(&set) == nil {
		entry.Pods = metav1.FormatLabelSelector(set.Spec.Selector)
	}
	return entry
}

// RollingBack returns the record to store before a rollback: what it creates,
// hooks included, gets a UID that no record has yet.
func RollingBack(world World, deployed *Plan, journal Journal, rollback *Rollback) release.Record {
	record, intent := Progressed(world, deployed, journal), Intent(world, deployed)
	for step := range rollback.Steps() {
		if step.Event != "" {
			record.Entries[step.ID()] = release.Entry{ID: step.ID(), Version: step.Resource.Version, Unfinished: true}
		} else if step.Action != report.Restored {
			record.Entries[step.ID()] = intent.Entries[step.ID()]
		}
	}
	return record
}

// Progressed returns the record for what a run has done so far.
func Progressed(world World, plan *Plan, journal Journal) release.Record {
	record := Intent(world, plan)
	for step := range plan.Steps() {
		if _, tried := journal.Writes[step.ID()]; tried || !step.Writes() {
			continue
		}
		delete(record.Entries, step.ID())
		if old, recorded := world.Stored.Entries[step.ID()]; recorded {
			record.Entries[step.ID()] = old
		}
	}
	for id, write := range journal.Writes {
		entry, recorded := record.Entries[id]
		if !recorded {
			entry = release.Entry{ID: id, Version: write.Step.Resource.Version}
		}
		entry.Unfinished = write.Step.Event != "" && !write.EventDone
		if write.After != nil {
			entry.UID, entry.Replicas, entry.Pods = write.After.UID, "", ""
		}
		record.Entries[id] = entry
	}
	for id := range journal.Dropped {
		delete(record.Entries, id)
	}
	return record
}

// Succeeded returns the record after a deploy has succeeded.
func Succeeded(world World, plan *Plan, journal Journal) release.Record {
	record := Progressed(world, plan, journal)
	record.Installed, record.DeleteHooks = true, HasDeleteHooks(world.Items)
	counted := countedItems(world.Items)
	for id, entry := range record.Entries {
		entry.Counted = counted[id]
		record.Entries[id] = entry
	}
	return record
}

func countedItems(items []Item) map[manifest.ID]bool {
	counted := make(map[manifest.ID]bool, len(items))
	for _, item := range items {
		if item.Settings.Hook == nil && !item.RunsOnce() {
			counted[item.ID()] = true
		}
	}
	return counted
}

// leaving returns the recorded objects that are no longer in the input, and
// the hooks of an event that failed earlier.
func leaving(world World, plan *Plan) []release.Entry {
	record := world.Stored.Clone()
	for _, item := range world.Items {
		if !record.Entries[item.ID()].Unfinished {
			delete(record.Entries, item.ID())
		}
	}
	for step := range plan.Steps() {
		delete(record.Entries, step.ID())
	}
	return record.Sorted()
}
