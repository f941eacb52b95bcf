package report

import (
	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/suite"
	"github.com/kunna-agent/kunna-agent/internal/suite/expect"
	"github.com/kunna-agent/kunna-agent/internal/suite/stats"
)

// A Document is what --json prints. Arms and Comparisons belong to a trial.
type Document struct {
	Version     int                `json:"version"`
	OK          bool               `json:"ok"`
	Interrupted bool               `json:"interrupted"`
	Arms        []armJSON          `json:"arms,omitzero"`
	Comparisons []suite.Comparison `json:"comparisons,omitzero"`
	Cases       []caseJSON         `json:"cases"`
	Unexercised []string           `json:"unexercised"`
	Confusions  []suite.Confusion  `json:"confusions"`
}

type figuresJSON struct {
	Runs     int        `json:"runs"`
	Passed   int        `json:"passed"`
	Errors   int        `json:"errors"`
	Diverged int        `json:"diverged"`
	PassRate float64    `json:"pass_rate"`
	Interval [2]float64 `json:"interval"`
	Usage    llm.Usage  `json:"mean_usage"`
	Latency  int64      `json:"median_latency_ms"`
}

type armJSON struct {
	Name    string `json:"name"`
	Variant string `json:"variant"`
	Model   string `json:"model"`
	figuresJSON
}

type caseJSON struct {
	Name string `json:"name"`
	At   string `json:"at"`
	Arm  string `json:"arm,omitempty"`
	OK   bool   `json:"ok"`
	figuresJSON
	Needs    float64   `json:"required_pass_rate"`
	PassK    []float64 `json:"pass_k"`
	Failures []string  `json:"failures"`
	Attempts []runJSON `json:"attempts"`
}

type runJSON struct {
	Passed   bool             `json:"passed"`
	Error    string           `json:"error,omitempty"`
	Failures []expect.Failure `json:"failures,omitempty"`
	Verdicts []suite.Verdict  `json:"verdicts,omitempty"`
	Answer   string           `json:"answer"`
	Calls    []event.Call     `json:"calls"`
	Notes    []string         `json:"notes,omitempty"`
	Steps    int              `json:"steps"`
	Usage    llm.Usage        `json:"usage"`
	Latency  int64            `json:"latency_ms"`
}

func figuresOf(cell suite.Cell) figuresJSON {
	t := cell.Tally()
	usage, latency := cell.Cost()
	return figuresJSON{t.Runs, t.Passed, t.Errors, t.Diverged, t.Rate(), t.Interval(), usage, latency.Milliseconds()}
}

// JSON returns the report for other programs. A trial lists each case once for each arm.
func (r Report) JSON() Document {
	d := Document{Version: 1, OK: suite.Exit(r.Results, !r.Trial) == fault.None, Interrupted: r.interrupted()}
	d.Unexercised, d.Confusions = suite.Coverage(r.Results)
	for _, result := range r.Results {
		for i, c := range result.Suite.Cases {
			for a, cell := range result.Cells[i] {
				if d.Cases = append(d.Cases, caseOf(c, cell)); r.Trial {
					d.Cases[len(d.Cases)-1].Arm = result.Arms[a].Name
				}
			}
		}
		if r.Trial {
			for a, arm := range result.Arms {
				d.Arms = append(d.Arms, armJSON{arm.Name, arm.Variant, arm.Model, figuresOf(result.Column(a))})
			}
			d.Comparisons = result.Comparisons()
		}
	}
	return d
}

func caseOf(c *suite.Case, cell suite.Cell) caseJSON {
	out := caseJSON{
		Name: c.Name, At: c.At, OK: cell.Status(c) == suite.Passed, figuresJSON: figuresOf(cell), Needs: c.PassRate,
		Failures: distinct(cell, failuresOf), Attempts: make([]runJSON, len(cell)),
	}
	out.PassK = stats.PassK(out.Passed, out.Runs)
	for i, run := range cell {
		out.Attempts[i] = runJSON{run.Passed(), "", run.Failures, run.Verdicts, run.Answer, append([]event.Call{}, run.Calls...), run.Notes, run.Steps, run.Usage, run.Latency.Milliseconds()}
		if run.Err != nil {
			out.Attempts[i].Error = run.Err.Error()
		}
	}
	return out
}
