// Package report shows the results of suites and trials: in a terminal, as JSON, as JUnit XML and as a page.
package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/secret"
	"github.com/kunna-agent/kunna-agent/internal/suite"
	"github.com/kunna-agent/kunna-agent/internal/suite/expect"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// A Report is what one command ran: any number of suites, or one trial.
type Report struct {
	Results []*suite.Result
	Trial   bool
	Secrets *secret.Redactor
}

// clean makes foreign text fit for a file.
func (r Report) clean(text string) string { return render.Safe(r.Secrets.Redact(text)) }

func (r Report) interrupted() bool {
	return slices.ContainsFunc(r.Results, func(result *suite.Result) bool { return result.Interrupted })
}

// distinct returns each text that the runs give, once, with how many gave it if there were several runs.
func distinct(cell suite.Cell, texts func(*suite.Run) []string) []string {
	all, counts := []string{}, map[string]int{}
	for _, run := range cell {
		for _, text := range slices.Compact(texts(run)) {
			if counts[text]++; counts[text] == 1 {
				all = append(all, text)
			}
		}
	}
	for i, text := range all {
		if first, rest, more := strings.Cut(text, "\n"); len(cell) > 1 {
			if all[i] = fmt.Sprintf("%s (%d of %d runs)", first, counts[text], len(cell)); more {
				all[i] += "\n" + rest
			}
		}
	}
	return all
}

func failuresOf(run *suite.Run) (texts []string) {
	for _, failure := range run.Failures {
		texts = append(texts, failure.String())
	}
	return texts
}

func errorsOf(run *suite.Run) []string {
	if run.Err == nil {
		return nil
	}
	return []string{run.Err.Error()}
}

// repairsOf lists the calls whose arguments were not passed on as the model sent them.
func repairsOf(run *suite.Run) (texts []string) {
	for _, call := range run.Calls {
		if len(call.Repairs) > 0 {
			texts = append(texts, "repaired: "+expect.Describe(call))
		}
	}
	return texts
}

// remarksOf lists what is worth knowing even of a run that passed.
func remarksOf(run *suite.Run) []string {
	texts := repairsOf(run)
	for _, verdict := range run.Verdicts {
		if verdict.Pass {
			texts = append(texts, fmt.Sprintf("the judge passed %q: %s", verdict.Criterion, verdict.Reason))
		}
	}
	return append(texts, run.Notes...)
}

func percent(share float64) string {
	rounded := math.Round(100 * share)
	// All and none mean just that.
	if share > 0 && share < 1 {
		rounded = min(99, max(1, rounded))
	}
	return fmt.Sprintf("%.0f%%", rounded)
}

func score(t suite.Tally) string {
	if t.Runs == 0 {
		return "-"
	}
	return fmt.Sprintf("%d/%d", t.Passed, t.Runs)
}

func rate(t suite.Tally) string {
	if t.Runs == 0 {
		return "-"
	}
	return percent(t.Rate())
}

func interval(t suite.Tally) string {
	if t.Runs == 0 {
		return "-"
	}
	return strings.TrimSuffix(percent(t.Interval()[0]), "%") + "-" + percent(t.Interval()[1])
}

// evidence gives a comparison's figures, one of several or not.
func evidence(c suite.Comparison, comparisons int) string {
	text := fmt.Sprintf("%s against %s: %+.0f points over %s (%d better, %d worse), p = %.2g", c.B, c.A, 100*c.Difference, words.Count(c.Cases, "case"), c.Better, c.Worse, c.P)
	if comparisons > 1 {
		text += fmt.Sprintf(", or %.2g allowing for %d comparisons", c.Adjusted, comparisons)
	}
	return text
}

// comparisons leaves out those without a graded case, of which there is nothing to say.
func comparisons(result *suite.Result) (shown []suite.Comparison, all int) {
	shown = result.Comparisons()
	all = len(shown)
	return slices.DeleteFunc(shown, func(c suite.Comparison) bool { return c.Cases == 0 }), all
}

// summary counts a test's cases by how they did.
func (r Report) summary() string {
	counts, cases := map[suite.Status]int{}, 0
	for _, result := range r.Results {
		for i, c := range result.Suite.Cases {
			counts[result.Cells[i][0].Status(c)]++
			cases++
		}
	}
	text := fmt.Sprintf("%s: %d passed", words.Count(cases, "case"), counts[suite.Passed])
	for _, other := range []struct {
		status suite.Status
		label  string
	}{{suite.Failed, "failed"}, {suite.Errored, "could not finish"}, {suite.Unfinished, "interrupted"}} {
		if counts[other.status] > 0 {
			text += fmt.Sprintf(", %d %s", counts[other.status], other.label)
		}
	}
	return text
}

// coverage says which tools were never called, and which were mistaken for which.
func (r Report) coverage() (lines []string) {
	const most = 20
	unexercised, confusions := suite.Coverage(r.Results)
	if len(unexercised) > 0 && !r.Trial {
		line := "Not exercised: " + strings.Join(unexercised[:min(len(unexercised), most)], ", ")
		if len(unexercised) > most {
			line += fmt.Sprintf(" and %d more, which --json lists", len(unexercised)-most)
		}
		lines = append(lines, line)
	}
	for _, c := range confusions[:min(len(confusions), most)] {
		lines = append(lines, fmt.Sprintf("Mistaken: %s was called in place of %s in %s", c.Called, c.Expected, words.Count(c.Runs, "run")))
	}
	return lines
}
