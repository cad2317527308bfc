package render

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

//go:embed driver.rb
var driver string

// rubyRequest goes to the driver's stdin.
type rubyRequest struct {
	Bindings   []layer        `json:"bindings,omitempty"`
	CurrentSHA string         `json:"current_sha,omitempty"`
	Templates  []rubyTemplate `json:"templates"`
}

type rubyTemplate struct {
	Path         string   `json:"path"`
	Text         string   `json:"text"`
	DeploymentID string   `json:"deployment_id"`
	PartialsDirs []string `json:"partials_dirs,omitempty"`
}

// rubyResponse comes from the driver's stdout.
type rubyResponse struct {
	Results []struct {
		Output  *string `json:"output"` // nil if the template failed
		Printed bool    `json:"printed"`
	} `json:"results"`
	Problems []struct {
		manifest.Source
		Message string `json:"message"`
	} `json:"problems"`
}

// renderInRuby fills in the output of each template that does not fail.
func (r *renderer) renderInRuby(ctx context.Context, templates []*template, variables *bindings, options Options, reason manifest.Problem) {
	request := rubyRequest{Bindings: variables.layers, CurrentSHA: options.CurrentSHA}
	var sent []*template
	for _, t := range templates {
		if !t.isERB {
			t.output, t.sameLines = append([]byte{}, t.Data...), true
			continue
		}
		sent = append(sent, t)
		request.Templates = append(request.Templates, rubyTemplate{
			Path: t.Path, Text: string(t.Data), DeploymentID: t.deploymentID, PartialsDirs: partialsDirs(t, options.PartialsDir),
		})
	}
	response, err := runDriver(ctx, request)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		r.fail(reason.Source, reason.Message+"; that needs Ruby, and there is no `ruby` on PATH")
		return
	case err != nil:
		r.failWith(err)
		return
	}
	for _, problem := range response.Problems {
		r.fail(problem.Source, problem.Message)
	}
	for i, result := range response.Results {
		if result.Output != nil {
			sent[i].output = []byte(*result.Output)
		}
		if result.Printed {
			r.warn(sent[i].Path, "what the template wrote with puts or print is left out; use <%= %>")
		}
	}
}

func partialsDirs(t *template, given string) []string {
	var dirs []string
	if given != "" {
		dirs = append(dirs, absolute(given))
	}
	if t.dir != "" {
		dirs = append(dirs, filepath.Join(t.dir, "partials"), filepath.Join(t.dir, "..", "partials"))
	}
	return dirs
}

func runDriver(ctx context.Context, request rubyRequest) (rubyResponse, error) {
	var response rubyResponse
	input, err := json.Marshal(request)
	if err != nil {
		return response, err
	}
	var stderr strings.Builder
	command := exec.CommandContext(ctx, "ruby", "-EUTF-8", "-e", driver)
	command.Stdin, command.Stderr = bytes.NewReader(input), &stderr
	command.WaitDelay = time.Second // a program that a template started may hold the pipes
	output, err := command.Output()
	if err != nil {
		// The driver closes stderr before it reads any data, so this can only be about Ruby itself.
		detail, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
		return response, fmt.Errorf("ruby failed: %w. %s", err, detail)
	}
	if json.Unmarshal(output, &response) != nil || len(response.Problems) == 0 && len(response.Results) != len(request.Templates) {
		return response, errors.New("ruby ended before it had rendered every template")
	}
	return response, nil
}
