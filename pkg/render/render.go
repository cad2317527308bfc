// Package render evaluates krane's ERB templates.
package render

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

// Options say what to render, and with which variables.
type Options struct {
	Paths       []string // files, directories, and "-" for Stdin
	Stdin       io.Reader
	Bindings    []string // each is @file, a JSON object, or k=v,k2=v2
	CurrentSHA  string   // current_sha is nil if this is empty
	PartialsDir string
	TaskID      string // deployment_id; drawn at random if this is empty
}

// template is one file of the input.
type template struct {
	manifest.File
	dir          string // absolute; "" for stdin
	isERB        bool
	deploymentID string

	output    []byte
	sameLines bool // each line of the output comes from that line of the file
}

// Render returns every template's output, or none. The error is
// manifest.Problems, which hold no rendered text and no binding's value, or
// else the context's.
func Render(ctx context.Context, options Options) (output []byte, warnings manifest.Problems, err error) {
	var r renderer
	if options.CurrentSHA != "" && strings.TrimSpace(options.CurrentSHA) == "" {
		r.fail(manifest.Source{}, "--current-sha cannot be blank")
	}
	variables := r.readBindings(options.Bindings)
	templates := r.readTemplates(options.Paths, options.Stdin)
	if len(r.problems) > 0 {
		return nil, r.warnings, r.problems
	}
	assignDeploymentIDs(templates, options)

	// One template can affect the next in Ruby, so the engine is chosen for all of them.
	if reason := renderNatively(templates, variables, options.CurrentSHA); reason != nil {
		r.renderInRuby(ctx, templates, variables, options, *reason)
	}
	if err := ctx.Err(); err != nil {
		return nil, r.warnings, err
	}
	for _, t := range templates {
		if t.output != nil && r.check(t) {
			output = appendDocuments(output, t.output)
		}
	}
	if len(r.problems) > 0 {
		return nil, r.warnings, r.problems
	}
	return output, r.warnings, nil
}

type renderer struct {
	problems, warnings manifest.Problems
}

func (r *renderer) fail(source manifest.Source, message string) {
	r.problems = append(r.problems, manifest.Problem{Source: source, Message: message})
}

func (r *renderer) failWith(err error) {
	problem, ok := errors.AsType[manifest.Problem](err)
	if !ok {
		problem.Message = err.Error()
	}
	r.problems = append(r.problems, problem)
}

func (r *renderer) warn(path, message string) {
	r.warnings = append(r.warnings, manifest.Problem{Source: manifest.Source{File: path}, Message: message})
}

// assignDeploymentIDs draws one ID for each directory, as krane does.
func assignDeploymentIDs(templates []*template, options Options) {
	ids := map[string]string{}
	for _, t := range templates {
		if ids[t.dir] == "" {
			ids[t.dir] = newDeploymentID(options)
		}
		t.deploymentID = ids[t.dir]
	}
}

func newDeploymentID(options Options) string {
	var random [8]byte
	_, _ = rand.Read(random[:]) // never fails
	switch {
	case options.TaskID != "":
		return options.TaskID
	case options.CurrentSHA != "":
		return fmt.Sprintf("%.8s-%x", options.CurrentSHA, random[:4])
	}
	return hex.EncodeToString(random[:])
}

// check returns whether the template's output is to be printed.
func (r *renderer) check(t *template) bool {
	if len(bytes.TrimSpace(t.output)) == 0 {
		r.warn(t.Path, "the result is blank")
		return false
	}
	problems := manifest.CheckSyntax(manifest.File{Path: t.Path, Data: t.output})
	for _, problem := range problems {
		if !t.sameLines && problem.Source.Line != 0 {
			problem.Message = fmt.Sprintf("line %d of the result: %s", problem.Source.Line, problem.Message)
			problem.Source.Line = 0
		}
		r.problems = append(r.problems, problem)
	}
	return len(problems) == 0
}

func appendDocuments(output, documents []byte) []byte {
	if !startsWithSeparator(documents) {
		output = append(output, "---\n"...)
	}
	output = append(output, documents...)
	if !bytes.HasSuffix(output, []byte("\n")) {
		output = append(output, '\n')
	}
	return output
}

func startsWithSeparator(documents []byte) bool {
	for line := range bytes.Lines(documents) {
		if content := bytes.TrimSpace(line); len(content) > 0 && line[0] != '#' {
			return bytes.HasPrefix(line, []byte("---"))
		}
	}
	return false
}
