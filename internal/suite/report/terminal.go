package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/suite"
	"github.com/kunna-agent/kunna-agent/internal/suite/stats"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

const (
	// A longer table shows only the cases that need a look.
	mostRows = 100
	// A case shows this many of its different failures.
	mostFailures = 5
)

// Terminal writes the report for a person.
func (r Report) Terminal(out *render.Output) {
	for _, result := range r.Results {
		if r.Trial {
			trialTables(out, result)
		} else {
			testTable(out, result)
		}
		r.details(out, result)
	}
	if r.Trial {
		verdicts(out, r.Results[0])
	}
	for _, line := range r.coverage() {
		out.Linef(render.Yellow, "%s", line)
	}
	if !r.Trial {
		out.Linef(render.Bold, "%s", r.summary())
	} else if r.interrupted() {
		out.Linef(render.Yellow, "Interrupted: these figures cover the runs that had finished.")
	}
}

func styleOf(status suite.Status) render.Style {
	return map[suite.Status]render.Style{suite.Passed: render.Green, suite.Failed: render.Red, suite.Errored: render.Yellow, suite.Unfinished: render.Dim}[status]
}

// heading makes a table's first row, in which all but the first few columns hold numbers.
func heading(texts int, titles ...string) []render.Cell {
	row := make([]render.Cell, len(titles))
	for i, title := range titles {
		row[i] = render.Cell{Text: title, Style: render.Dim, Right: i >= texts}
	}
	return row
}

func figures(texts ...string) []render.Cell {
	row := make([]render.Cell, len(texts))
	for i, text := range texts {
		row[i] = render.Cell{Text: text, Right: true}
	}
	return row
}

func testTable(out *render.Output, result *suite.Result) {
	if out.Raw(out.Paint(render.Bold, result.Suite.Path)); result.Arms[0].Model != "" {
		out.Raw(out.Paint(render.Dim, " on "+result.Arms[0].Model))
	}
	out.Raw("\n")
	// pass^k is shown for one k that every repeated case reaches.
	k := 0
	for _, c := range result.Suite.Cases {
		if c.Repeat > 1 && (k == 0 || c.Repeat < k) {
			k = min(c.Repeat, 3)
		}
	}
	titles := []string{"", "case", "passed", "95% interval", "tokens", "time"}
	if k > 0 {
		titles = append(titles, fmt.Sprintf("pass^%d", k), "needs")
	}
	rows := [][]render.Cell{heading(2, titles...)}
	for i, c := range result.Suite.Cases {
		cell := result.Cells[i][0]
		status, t := cell.Status(c), cell.Tally()
		if len(result.Cells) > mostRows && (len(rows) > mostRows || status == suite.Passed || status == suite.Unfinished) {
			continue
		}
		usage, latency := cell.Cost()
		row := append([]render.Cell{{Text: string(status), Style: styleOf(status)}, {Text: words.Clip(c.Name, 60)}},
			figures(score(t), interval(t), words.Number(usage.Input+usage.Output), render.Duration(latency))...)
		if k > 0 && t.Runs >= k {
			row = append(row, figures(percent(stats.PassK(t.Passed, t.Runs)[k-1]), percent(c.PassRate))...)
		}
		rows = append(rows, row)
	}
	if len(rows) > 1 {
		out.Table(rows)
	}
	if hidden := len(result.Cells) - len(rows) + 1; hidden > 0 {
		out.Linef(render.Dim, "  %s not listed; --json and --html have every one", words.Count(hidden, "case"))
	}
	out.Raw("\n")
}

func trialTables(out *render.Output, result *suite.Result) {
	out.Linef(render.Bold, "%s", result.Suite.Path)
	rows, titles := [][]render.Cell{heading(2, "variant", "model", "passed", "rate", "95% interval", "tokens in", "out", "time")}, []string{"case"}
	for a, arm := range result.Arms {
		column := result.Column(a)
		t := column.Tally()
		usage, latency := column.Cost()
		rows, titles = append(rows, append([]render.Cell{{Text: arm.Variant}, {Text: arm.Model}},
			figures(score(t), rate(t), interval(t), words.Number(usage.Input), words.Number(usage.Output), render.Duration(latency))...)), append(titles, arm.Name)
	}
	out.Table(rows)
	out.Raw("\n")
	rows = [][]render.Cell{heading(1, titles...)}
	for i, c := range result.Suite.Cases {
		if !c.Graded() || len(result.Cells) > mostRows {
			continue
		}
		row := []render.Cell{{Text: words.Clip(c.Name, 60)}}
		for _, cell := range result.Cells[i] {
			row = append(row, render.Cell{Text: score(cell.Tally()), Style: styleOf(cell.Status(c)), Right: true})
		}
		rows = append(rows, row)
	}
	if len(rows) > 1 {
		out.Table(rows)
		out.Raw("\n")
	}
	for i, c := range result.Suite.Cases {
		if !c.Graded() {
			out.Linef(render.Bold, "%s", c.Name)
			sideBySide(out, result.Arms, result.Cells[i])
		}
	}
}

// sideBySide shows each arm's first answer, in columns where they fit.
func sideBySide(out *render.Output, arms []suite.Arm, cells []suite.Cell) {
	const narrowest, widest, gap = 28, 60, 2
	across := max(1, min(len(arms), (out.Width()-gap)/(narrowest+gap)))
	width := max(narrowest, min(widest, (out.Width()-2*gap)/across-gap))
	for first := 0; first < len(arms); first += across {
		count := min(across, len(arms)-first)
		rows := [][]render.Cell{make([]render.Cell, count)}
		for column := range count {
			rows[0][column] = render.Cell{Text: render.Fit(arms[first+column].Name, width), Style: render.Cyan}
			answer, cell := "(no answer)", cells[first+column]
			if at := slices.IndexFunc(cell, func(run *suite.Run) bool { return run.Answer != "" }); at >= 0 {
				answer = cell[at].Answer
			}
			for n, line := range wrap(out.Paint(render.Plain, answer), width) {
				if n+1 == len(rows) {
					rows = append(rows, make([]render.Cell, count))
				}
				rows[n+1][column].Text = line
			}
		}
		out.Table(rows)
		out.Raw("\n")
	}
}

// wrap breaks safe text at spaces, and inside a word that is too long for a line.
func wrap(text string, width int) (lines []string) {
	for paragraph := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		rest := strings.Join(strings.Fields(paragraph), " ")
		for {
			window := strings.ToValidUTF8(rest[:min(len(rest), 32*width)], "")
			line := strings.TrimSuffix(render.Fit(window, width), "…")
			if render.Fit(window, width) == window || line == "" {
				lines = append(lines, rest)
				break
			}
			if at := strings.LastIndexByte(line, ' '); at > 0 && rest[len(line)] != ' ' {
				line = line[:at]
			}
			lines, rest = append(lines, line), strings.TrimLeft(rest[len(line):], " ")
		}
	}
	return lines
}

func verdicts(out *render.Output, result *suite.Result) {
	shown, all := comparisons(result)
	for _, c := range shown {
		out.Linef(render.Plain, "%s", evidence(c, all))
		out.Linef(render.Bold, "  %s", c.Verdict)
	}
}

// details explains what went wrong. A trial expects failures, so it shows only what spoils its figures.
func (r Report) details(out *render.Output, result *suite.Result) {
	indent := func(style render.Style, text string) {
		first, rest, _ := strings.Cut(text, "\n")
		if out.Linef(style, "  %s", first); rest != "" {
			out.Linef(render.Plain, "  %s", strings.ReplaceAll(rest, "\n", "\n  "))
		}
	}
	var all suite.Cell
	shown := 0
	for i, c := range result.Suite.Cases {
		for a, cell := range result.Cells[i] {
			all = append(all, cell...)
			failures, remarks := distinct(cell, failuresOf), distinct(cell, remarksOf)
			if len(failures)+len(remarks) == 0 || (r.Trial && cell.Tally().Diverged == 0) {
				continue
			}
			if shown++; shown > mostRows && cell.Status(c) != suite.Failed || shown > 2*mostRows {
				continue
			}
			title := c.Name
			if r.Trial {
				title += ", " + result.Arms[a].Name
			}
			out.Raw(out.Paint(render.Bold, words.Clip(title, 200)) + " " + out.Paint(render.Dim, c.At) + "\n")
			for _, text := range failures[:min(len(failures), mostFailures)] {
				indent(render.Red, text)
			}
			if len(failures) > mostFailures {
				indent(render.Dim, fmt.Sprintf("and %d more, which --json and --html list", len(failures)-mostFailures))
			}
			for _, text := range remarks[:min(len(remarks), mostFailures)] {
				indent(render.Dim, text)
			}
			out.Raw("\n")
		}
	}
	if errors := distinct(all, errorsOf); len(errors) > 0 {
		out.Linef(render.Bold, "%s could not finish, and neither passed nor failed", words.Count(all.Tally().Errors, "run"))
		for _, text := range errors[:min(len(errors), mostFailures)] {
			indent(render.Yellow, strings.ReplaceAll(text, "\n", "\n  "))
		}
		out.Raw("\n")
	}
}
