package report

import (
	"cmp"
	"encoding/xml"
	"strings"
	"time"
)

type junitSuite struct {
	XMLName   xml.Name    `xml:"testsuite"`
	Name      string      `xml:"name,attr"`
	Tests     int         `xml:"tests,attr"`
	Failures  int         `xml:"failures,attr"`
	Errors    int         `xml:"errors,attr"`
	Skipped   int         `xml:"skipped,attr"`
	Seconds   float64     `xml:"time,attr"`
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string     `xml:"name,attr"`
	Class   string     `xml:"classname,attr"`
	File    string     `xml:"file,attr,omitempty"`
	Line    int        `xml:"line,attr,omitempty"`
	Seconds float64    `xml:"time,attr"`
	Failure *junitNote `xml:"failure"`
	Error   *junitNote `xml:"error"`
	Skipped *junitNote `xml:"skipped"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

func writeJUnit(to *stream, run *record) {
	suite := junitSuite{Name: run.title(), Seconds: seconds(run.end.Duration), Timestamp: run.began.UTC().Format(time.RFC3339)}
	for _, res := range run.resources {
		for _, e := range []Settled{res.verdict, res.rollback} {
			if e.Verdict != "" {
				suite.add(verdictCase(e))
			}
		}
	}
	for _, p := range run.end.Problems {
		suite.add(junitCase{
			Name: cmp.Or(run.place(p.ID, p.Source), "run"), Class: "rollwatch", File: p.Source.File, Line: p.Source.Line,
			Error: &junitNote{Message: oneLine(p.Message), Type: "problem", Text: p.Error()},
		})
	}
	// An interrupted run has no failed resource, but must not show as green; nor may a report be empty.
	whole := junitCase{Name: "run", Class: "rollwatch", Seconds: suite.Seconds}
	if run.end.Outcome != Success && suite.Failures+suite.Errors == 0 {
		whole.Error = &junitNote{Message: closing{run: run}.result(), Type: string(run.end.Outcome)}
	}
	if whole.Error != nil || suite.Tests == 0 {
		suite.add(whole)
	}
	to.print(xml.Header)
	to.encoded(xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: suite}, "", "  "))
}

func verdictCase(e Settled) junitCase {
	c := junitCase{
		Name: e.ID.String(), Class: cmp.Or(e.ID.Namespace, "cluster"),
		File: e.Source.File, Line: e.Source.Line, Seconds: seconds(e.Duration),
	}
	if e.Rollback {
		c.Name += " (rollback)"
	}
	switch e.Verdict {
	case Failed, TimedOut:
		c.Failure = &junitNote{Message: oneLine(e.Message), Type: string(e.Verdict), Text: strings.TrimSpace(explanation(e))}
	case Unfinished:
		c.Skipped = &junitNote{Message: joined(": ", verdictWords[Unfinished], oneLine(e.Message))}
	case Succeeded:
	}
	return c
}

func (s *junitSuite) add(c junitCase) {
	s.Cases = append(s.Cases, c)
	s.Tests++
	switch {
	case c.Failure != nil:
		s.Failures++
	case c.Error != nil:
		s.Errors++
	case c.Skipped != nil:
		s.Skipped++
	}
}
