package report

import (
	"github.com/rollwatch/rollwatch/pkg/manifest"
)

// rewriter makes a copy of an event with each string replaced. It is the only
// code that knows which strings an event has, so a new field belongs here.
type rewriter struct {
	name func(string) string              // identifiers, paths and command words
	text func(manifest.ID, string) string // sentences and YAML about an object
	line func(string) string              // one line of a log
}

func (w rewriter) event(event Event) Event {
	switch e := event.(type) {
	case Started:
		return Started{Command: e.Command, Context: w.name(e.Context), Namespace: w.name(e.Namespace), Release: w.name(e.Release)}
	case NamespaceRead:
		labels := make(map[string]string, len(e.Labels))
		for key, value := range e.Labels {
			labels[w.name(key)] = w.name(value)
		}
		return NamespaceRead{Labels: labels}
	case StageStarted:
		e.Name = w.name(e.Name)
		return e
	case Acted:
		e.ID, e.Source, e.Reason = w.id(e.ID), w.source(e.Source), w.text(e.ID, e.Reason)
		return e
	case Progress:
		e.ID, e.Waiting = w.id(e.ID), w.text(e.ID, e.Waiting)
		return e
	case Notice:
		e.ID, e.Source, e.Message = w.id(e.ID), w.source(e.Source), w.text(e.ID, e.Message)
		return e
	case Retried:
		return Retried{Request: w.name(e.Request), Cause: w.text(manifest.ID{}, e.Cause)}
	case Logged:
		return Logged{ID: w.id(e.ID), Log: w.log(e.Log)}
	case Settled:
		return w.settled(e)
	case RolledBack:
		e.Message = w.text(manifest.ID{}, e.Message)
		return e
	case Planned:
		return Planned{Changes: each(e.Changes, w.change)}
	case Finished:
		e.Problems = each(e.Problems, w.problem)
		return e
	}
	return event
}

func (w rewriter) settled(e Settled) Settled {
	e.Message, e.Hint, e.Events = w.text(e.ID, e.Message), w.text(e.ID, e.Hint), w.texts(e.ID, e.Events)
	e.ID, e.Source, e.Logs, e.More = w.id(e.ID), w.source(e.Source), each(e.Logs, w.log), each(e.More, w.name)
	return e
}

func (w rewriter) change(c Change) Change {
	c.Before, c.After, c.Notes = w.text(c.ID, c.Before), w.text(c.ID, c.After), w.texts(c.ID, c.Notes)
	c.ID, c.Source, c.Stage = w.id(c.ID), w.source(c.Source), w.name(c.Stage)
	c.Hook = manifest.HookEvent(w.name(string(c.Hook)))
	return c
}

func (w rewriter) problem(p manifest.Problem) manifest.Problem {
	return manifest.Problem{ID: w.id(p.ID), Source: w.source(p.Source), Message: w.text(p.ID, p.Message)}
}

func (w rewriter) log(l Log) Log {
	l.Pod, l.Container, l.Lines = w.name(l.Pod), w.name(l.Container), each(l.Lines, w.line)
	return l
}

func (w rewriter) id(id manifest.ID) manifest.ID {
	return manifest.ID{Group: w.name(id.Group), Kind: w.name(id.Kind), Namespace: w.name(id.Namespace), Name: w.name(id.Name)}
}

func (w rewriter) source(s manifest.Source) manifest.Source {
	s.File = w.name(s.File)
	return s
}

func (w rewriter) texts(about manifest.ID, texts []string) []string {
	return each(texts, func(s string) string { return w.text(about, s) })
}

// each maps a slice into a new one, keeping nil as nil.
func each[T, U any](items []T, convert func(T) U) []U {
	if items == nil {
		return nil
	}
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
