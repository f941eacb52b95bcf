package report

import (
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/suite"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

func (c *junitCounts) add(status suite.Status) {
	switch c.Tests++; status {
	case suite.Failed:
		c.Failures++
	case suite.Errored:
		c.Errors++
	case suite.Unfinished:
		c.Skipped++
	case suite.Passed:
	}
}

type junitRoot struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Line    string        `xml:"line,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit returns the report for CI systems, with a test suite for each file or arm.
func (r Report) JUnit() ([]byte, error) {
	var root junitRoot
	for _, result := range r.Results {
		for a, arm := range result.Arms {
			group := junitSuite{Name: r.clean(result.Suite.Name())}
			if r.Trial {
				group.Name += "." + r.clean(arm.Name)
			}
			for i, c := range result.Suite.Cases {
				cell := result.Cells[i][a]
				group.Cases = append(group.Cases, r.junitCase(group.Name, c, cell))
				group.add(cell.Status(c))
				root.add(cell.Status(c))
			}
			root.Suites = append(root.Suites, group)
		}
	}
	data, err := xml.MarshalIndent(root, "", "  ")
	return []byte(xml.Header + string(data) + "\n"), err
}

func (r Report) junitCase(class string, c *suite.Case, cell suite.Cell) junitCase {
	list := func(texts func(*suite.Run) []string) string {
		return r.clean(strings.Join(distinct(cell, texts), "\n"))
	}
	seconds, colon, t := 0.0, strings.LastIndexByte(c.At, ':'), cell.Tally()
	for _, run := range cell {
		seconds += run.Latency.Seconds()
	}
	out := junitCase{Name: r.clean(c.Name), Class: class, File: r.clean(c.At[:colon]), Line: c.At[colon+1:], Time: fmt.Sprintf("%.3f", seconds), Output: list(remarksOf)}
	switch cell.Status(c) {
	case suite.Failed:
		text := list(failuresOf)
		first, _, _ := strings.Cut(text, "\n")
		out.Failure = &junitProblem{fmt.Sprintf("%s; %d of %d passed, and %s must", first, t.Passed, c.Repeat, percent(c.PassRate)), text}
	case suite.Errored:
		out.Error = &junitProblem{fmt.Sprintf("%d of %d runs could not finish", t.Errors, c.Repeat), list(errorsOf)}
	case suite.Unfinished:
		out.Skipped = &junitProblem{Message: "interrupted"}
	case suite.Passed:
		out.Output = strings.TrimSpace(list(failuresOf) + "\n" + out.Output)
	}
	return out
}
