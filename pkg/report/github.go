package report

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/report/internal/plain"
)

const (
	mostAnnotations = 10 // of each level; GitHub drops the rest
	annotationBytes = 4000
	// Quoting makes text at most five times as long, so these keep a summary under GitHub's 1 MiB.
	summaryBytes     = 60_000
	summaryTableRows = 100
	summaryCellBytes = 300
)

// github tells GitHub Actions how a run ended.
type github struct {
	run    *record
	out    *console
	getenv func(string) string
}

func (g github) publish() {
	g.annotate()
	if path := g.getenv("GITHUB_STEP_SUMMARY"); path != "" {
		if err := appendTo(path, g.summary()); err != nil {
			g.out.warn("cannot write the step summary: %v", err)
		}
	}
}

func (g github) annotate() {
	warnings, _ := firstOf(g.run.warnings, mostAnnotations)
	for _, w := range warnings {
		if !g.out.quiet {
			g.command("warning", g.run.name(w.ID), w.Source, w.Message)
		}
	}
	left := mostAnnotations
	for _, f := range g.run.findings() {
		members, _ := firstOf(f.members, left)
		left -= len(members)
		for _, e := range members {
			g.command("error", joined(" ", f.label, g.run.name(e.ID)), e.Source, explanation(e))
		}
	}
}

func (g github) command(level, title string, source manifest.Source, message string) {
	properties := "title=" + plain.WorkflowProperty(cmp.Or(title, "rollwatch"))
	if file := g.inWorkspace(source.File); file != "" {
		properties = fmt.Sprintf("file=%s,line=%d,%s", plain.WorkflowProperty(file), max(source.Line, 1), properties)
	}
	message = plain.WorkflowMessage(clipped(strings.TrimSpace(message), annotationBytes))
	g.out.to.print("::" + level + " " + properties + "::" + message + "\n")
}

// inWorkspace returns a file's path from the top of the checkout, which is how
// GitHub knows it, or "" for stdin and files elsewhere.
func (g github) inWorkspace(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	workspace, workspaceErr := filepath.Abs(g.getenv("GITHUB_WORKSPACE"))
	absolute, fileErr := filepath.Abs(file)
	relative, err := filepath.Rel(workspace, absolute)
	if errors.Join(workspaceErr, fileErr, err) != nil || !filepath.IsLocal(relative) {
		return ""
	}
	return plain.Line(filepath.ToSlash(relative))
}

// summary is HTML, each block on one line, so that none of it is read as Markdown.
func (g github) summary() string {
	report := strings.TrimSpace(closingReport(g.run, palette{}, Normal))
	details, result := "", report
	if at := strings.LastIndexByte(report, '\n'); at >= 0 {
		details, result = strings.TrimSpace(report[:at]), report[at+1:]
	}
	if g.run.plan != nil {
		var plan strings.Builder
		planPrinter{run: g.run, to: &stream{to: &plan}}.read(*g.run.plan)
		details = joined("\n\n", details, plan.String())
	}
	return joined("\n\n",
		"<h3>"+plain.HTML(clipped(g.run.title(), summaryCellBytes))+"</h3>",
		"<p><b>"+plain.HTML(result)+"</b></p>",
		wrapped("<pre>", plain.HTML(clipped(details, summaryBytes)), "</pre>"),
		g.table(),
	) + "\n\n"
}

// table lists the resources to which something happened.
func (g github) table() string {
	eventful := g.run.where(func(res *resource) bool {
		return res.action != Unchanged || res.verdict.Verdict != Succeeded && res.verdict.Verdict != ""
	})
	shown, more := firstOf(eventful, summaryTableRows)
	rows := strings.Join(each(shown, func(res *resource) string {
		cells := []string{g.run.name(res.id), string(res.action), verdictWords[res.verdict.Verdict], ""}
		if res.verdict.Verdict != "" {
			cells[3] = elapsed(res.verdict.Duration)
		}
		return "<tr>" + strings.Join(each(cells, func(cell string) string {
			return "<td>" + plain.HTML(clipped(cell, summaryCellBytes)) + "</td>"
		}), "") + "</tr>"
	}), "")
	if more > 0 {
		rows += fmt.Sprintf(`<tr><td colspan="4">and %d more</td></tr>`, more)
	}
	return wrapped("<table><tr><th>Resource</th><th>Action</th><th>Verdict</th><th>Time</th></tr>", rows, "</table>")
}

func clipped(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "… (cut short; the log has the rest)"
}

func appendTo(path, text string) error {
	file, err := os.OpenFile(filepath.Clean(path), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
