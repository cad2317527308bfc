package manifest

import "strings"

// Problem is a mistake, or a warning, that has a place in the input.
type Problem struct {
	Source  Source
	ID      ID // zero when the problem is not about one object
	Message string
}

func (p Problem) Error() string {
	var parts []string
	if p.Source.File != "" {
		parts = append(parts, p.Source.String())
	}
	if p.ID.Kind != "" {
		parts = append(parts, p.ID.String())
	}
	return strings.Join(append(parts, p.Message), ": ")
}

// Problems reports every mistake at once.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

// Err returns the problems as an error, or nil if there are none.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	return ps
}

// Problem returns a problem with this object.
func (o *Object) Problem(message string) Problem {
	return Problem{Source: o.Source, ID: o.ID(), Message: message}
}
