package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/suite"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

//go:embed page.html
var pageTemplate string

type page struct {
	Title, Summary string
	Arms           []pageArm
	Verdicts       []pageVerdict
	Coverage       []string
	Grids          []pageGrid
}

type pageArm struct {
	Name, Model, Score, Rate, Interval, Cost string
	// Low, Point and Width place the interval on the chart, in percent.
	Low, Point, Width float64
	Graded            bool
}

type pageVerdict struct{ Finding, Verdict, Evidence string }

type pageGrid struct {
	Title string
	Arms  []string
	Rows  []pageRow
}

type pageRow struct {
	Name  string
	Cells []pageCell
}

type pageCell struct {
	ID, Title, At string
	// Label is a score or, where nothing is expected, an answer.
	Class, Label string
	Runs         []pageRun
}

type pageRun struct {
	Class, Summary    string
	Open              bool
	Problems, Remarks []string
	Transcript        []suite.Entry
}

// HTML returns one page that needs nothing else. It has no script, and its policy forbids any.
func (r Report) HTML() ([]byte, error) {
	var p page
	var paths []string
	for n, result := range r.Results {
		grid := pageGrid{Title: result.Suite.Path}
		for a, arm := range result.Arms {
			grid.Arms, p.Arms = append(grid.Arms, arm.Name), append(p.Arms, r.pageArm(result, a))
		}
		for i, c := range result.Suite.Cases {
			row := pageRow{Name: c.Name}
			for a, cell := range result.Cells[i] {
				row.Cells = append(row.Cells, cellOf(fmt.Sprintf("c%d-%d-%d", n, i, a), c, result.Arms[a], cell))
			}
			grid.Rows = append(grid.Rows, row)
		}
		shown, all := comparisons(result)
		for _, c := range shown {
			p.Verdicts = append(p.Verdicts, pageVerdict{c.Finding, c.Verdict, evidence(c, all)})
		}
		p.Grids, paths = append(p.Grids, grid), append(paths, result.Suite.Path)
	}
	if p.Title, p.Summary, p.Coverage = strings.Join(paths, ", "), r.summary(), r.coverage(); r.Trial {
		if p.Summary = fmt.Sprintf("A trial of %s on %s", words.Count(len(p.Arms), "arm"), words.Count(len(p.Grids[0].Rows), "case")); r.interrupted() {
			p.Summary += ", interrupted"
		}
	}
	layout, err := template.New("page").Funcs(template.FuncMap{"text": r.clean}).Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = layout.Execute(&out, p)
	return out.Bytes(), err
}

func (r Report) pageArm(result *suite.Result, a int) pageArm {
	column := result.Column(a)
	t := column.Tally()
	usage, latency := column.Cost()
	arm := pageArm{
		Name: result.Arms[a].Name, Model: result.Arms[a].Model, Score: score(t), Rate: rate(t), Interval: interval(t), Graded: t.Runs > 0,
		Cost: fmt.Sprintf("%s in, %s out, %s a run", words.Count(usage.Input, "token"), words.Number(usage.Output), render.Duration(latency)),
		Low:  100 * t.Interval()[0], Point: 100 * t.Rate(), Width: 100 * (t.Interval()[1] - t.Interval()[0]),
	}
	if !r.Trial {
		arm.Name = result.Suite.Name()
	} else if strings.HasSuffix(arm.Name, arm.Model) {
		arm.Model = ""
	}
	return arm
}

func cellOf(id string, c *suite.Case, arm suite.Arm, cell suite.Cell) pageCell {
	status := cell.Status(c)
	out := pageCell{ID: id, Title: c.Name + ", " + arm.Name, At: c.At, Class: string(status), Label: strings.TrimSuffix(string(status)+" "+score(cell.Tally()), " -")}
	if !c.Graded() && status == suite.Passed {
		if out.Class, out.Label = "answer", cell[0].Answer; out.Label == "" {
			out.Label = "(no answer)"
		}
	}
	opened := max(0, slices.IndexFunc(cell, func(run *suite.Run) bool { return !run.Passed() }))
	for i, run := range cell {
		class, ending := suite.Unfinished, "answered"
		switch {
		case run.Err != nil:
			class, ending = suite.Errored, "could not finish"
		case len(run.Failures) > 0:
			class, ending = suite.Failed, "failed"
		case run.Graded:
			class, ending = suite.Passed, "passed"
		}
		summary := fmt.Sprintf("Run %d %s: %s, %s, %s", i+1, ending, words.Count(run.Steps, "step"), words.Count(run.Usage.Input+run.Usage.Output, "token"), render.Duration(run.Latency))
		out.Runs = append(out.Runs, pageRun{string(class), summary, i == opened, append(errorsOf(run), failuresOf(run)...), remarksOf(run), run.Transcript})
	}
	return out
}
