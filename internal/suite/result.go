package suite

import (
	"cmp"
	"slices"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/suite/expect"
	"github.com/kunna-agent/kunna-agent/internal/suite/stats"
)

// A Run is one conversation, and what came of it.
type Run struct {
	// Err is why it could not finish. Such a run has neither passed nor failed.
	Err error
	// Graded means that its case expects something.
	Graded, Diverged bool
	Failures         []expect.Failure
	Verdicts         []Verdict

	Model, Answer string
	Calls         []event.Call
	Notes         []string
	Transcript    []Entry
	Steps         int
	Usage         llm.Usage
	// Latency is the time that the model took. A replay gives the recorded time.
	Latency time.Duration
}

// Passed reports whether the run finished and met every expectation.
func (r *Run) Passed() bool { return r.Err == nil && r.Graded && len(r.Failures) == 0 }

// A Cell is the runs of one case in one arm.
type Cell []*Run

// A Tally counts runs. Runs holds those that were graded, and not Errors.
type Tally struct{ Runs, Passed, Errors, Diverged int }

// Tally counts the cell's runs.
func (c Cell) Tally() (t Tally) {
	for _, run := range c {
		switch {
		case run.Err != nil:
			t.Errors++
		case run.Diverged:
			t.Diverged++
		case run.Passed():
			t.Runs, t.Passed = t.Runs+1, t.Passed+1
		case run.Graded:
			t.Runs++
		}
	}
	return t
}

// Rate is the share of runs that passed, or 0 without any.
func (t Tally) Rate() float64 { return float64(t.Passed) / float64(max(1, t.Runs)) }

// Interval is Wilson's, at 95%.
func (t Tally) Interval() [2]float64 { return stats.Wilson(t.Passed, t.Runs) }

// Cost returns the mean usage and the median latency of the runs that finished.
func (c Cell) Cost() (usage llm.Usage, latency time.Duration) {
	var latencies []time.Duration
	for _, run := range c {
		if run.Err == nil && !run.Diverged {
			usage, latencies = usage.Plus(run.Usage), append(latencies, run.Latency)
		}
	}
	n := len(latencies)
	if n == 0 {
		return usage, 0
	}
	slices.Sort(latencies)
	mean := func(sum int) int { return (sum + n/2) / n }
	return llm.Usage{Input: mean(usage.Input), Output: mean(usage.Output), Cached: mean(usage.Cached)}, (latencies[(n-1)/2] + latencies[n/2]) / 2
}

// A Status is how a case did as a test.
type Status string

// The statuses.
const (
	Passed     Status = "pass"
	Failed     Status = "fail"
	Errored    Status = "error"
	Unfinished Status = "skip"
)

// Status holds the cell to its case's threshold. A divergence fails it whatever the threshold.
func (c Cell) Status(of *Case) Status {
	const rounding = 1e-9
	t := c.Tally()
	switch unknown := of.Repeat - t.Runs; {
	case t.Diverged > 0:
		return Failed
	case t.Errors > 0:
		return Errored
	case of.Graded() && float64(t.Passed+unknown)/float64(of.Repeat) < of.PassRate-rounding:
		return Failed
	case len(c) < of.Repeat:
		return Unfinished
	}
	return Passed
}

// An Arm is one variant on one model.
type Arm struct {
	Variant, Model string
	// Name tells the arm from the others of its trial.
	Name string
}

// A Result is what came of one suite.
type Result struct {
	Suite *Suite
	// Arms holds each model's variants in turn. A test has one arm.
	Arms []Arm
	// Cells is indexed by case, then by arm.
	Cells [][]Cell
	// Tools holds every SERVER:TOOL.
	Tools       []string
	Interrupted bool
}

// tidy drops the runs that were never made, and names the arms.
func (r *Result) tidy() {
	for a := range r.Arms {
		arm := &r.Arms[a]
		for _, cells := range r.Cells {
			cells[a] = slices.DeleteFunc(cells[a], func(run *Run) bool { return run == nil })
			for _, run := range cells[a] {
				arm.Model = cmp.Or(arm.Model, run.Model)
			}
		}
		if arm.Name = arm.Variant; len(r.Suite.Models) > 1 && len(r.Suite.Variants) > 1 {
			arm.Name += " @ " + arm.Model
		} else if len(r.Suite.Models) > 1 || len(r.Suite.Variants) == 0 {
			arm.Name = cmp.Or(arm.Model, arm.Variant)
		}
	}
}

// Column returns every run of one arm.
func (r *Result) Column(arm int) (runs Cell) {
	for _, cells := range r.Cells {
		runs = append(runs, cells[arm]...)
	}
	return runs
}

// Exit returns the kind of failure that results end the program with. Only a test is gated on its cases.
func Exit(results []*Result, gated bool) fault.Kind {
	seen := map[fault.Kind]bool{}
	for _, r := range results {
		seen[fault.Interrupted] = seen[fault.Interrupted] || r.Interrupted
		for i, cells := range r.Cells {
			for _, cell := range cells {
				for _, run := range cell {
					// Whatever else stops a run is an outage.
					if kind := fault.KindOf(run.Err); kind == fault.Usage || kind == fault.OverBudget {
						seen[kind] = true
					} else if run.Err != nil {
						seen[fault.Unreachable] = true
					}
				}
				seen[fault.FellShort] = seen[fault.FellShort] || cell.Tally().Diverged > 0 || (gated && cell.Status(r.Suite.Cases[i]) == Failed)
			}
		}
	}
	for _, kind := range []fault.Kind{fault.Interrupted, fault.Usage, fault.Unreachable, fault.OverBudget, fault.FellShort} {
		if seen[kind] {
			return kind
		}
	}
	return fault.None
}
