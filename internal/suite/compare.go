package suite

import (
	"fmt"

	"github.com/kunna-agent/kunna-agent/internal/suite/stats"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// A Comparison sets an arm, B, against its baseline, A, over the cases that both finished.
type Comparison struct {
	A string `json:"a"`
	B string `json:"b"`
	// Difference is the mean over cases of B's pass rate less A's.
	Difference float64 `json:"difference"`
	P          float64 `json:"p_value"`
	// Adjusted is P by Holm's method, over all the trial's comparisons.
	Adjusted float64 `json:"p_adjusted"`
	Cases    int     `json:"cases"`
	Better   int     `json:"better"`
	Worse    int     `json:"worse"`
	// Finding is better, worse, unclear or too_few_cases. Verdict says it in words.
	Finding string `json:"finding"`
	Verdict string `json:"verdict"`
}

// Comparisons changes one thing at a time: a variant is compared with the first variant on the same
// model, and a model with the first model under the first variant.
func (r *Result) Comparisons() []Comparison {
	comparisons, variants := []Comparison{}, max(1, len(r.Suite.Variants))
	var values []float64
	for b := 1; b < len(r.Arms); b++ {
		a := b - b%variants
		if a == b {
			a = 0
		}
		c := Comparison{A: r.Arms[a].Name, B: r.Arms[b].Name}
		var differences []float64
		for _, cells := range r.Cells {
			before, after := cells[a].Tally(), cells[b].Tally()
			if before.Runs == 0 || after.Runs == 0 {
				continue
			}
			difference := after.Rate() - before.Rate()
			if differences, c.Difference = append(differences, difference), c.Difference+difference; difference > 0 {
				c.Better++
			} else if difference < 0 {
				c.Worse++
			}
		}
		c.Cases, c.P = len(differences), stats.SignFlip(differences)
		c.Difference /= float64(max(1, c.Cases))
		comparisons, values = append(comparisons, c), append(values, c.P)
	}
	for i, adjusted := range stats.Holm(values) {
		comparisons[i].conclude(adjusted, len(values))
	}
	return comparisons
}

func (c *Comparison) conclude(adjusted float64, comparisons int) {
	needed := stats.CasesNeeded(comparisons)
	switch c.Adjusted = adjusted; {
	case adjusted <= stats.Alpha && c.Difference > 0:
		c.Finding, c.Verdict = "better", fmt.Sprintf("%s is better than %s.", c.B, c.A)
	case adjusted <= stats.Alpha:
		c.Finding, c.Verdict = "worse", fmt.Sprintf("%s is worse than %s.", c.B, c.A)
	case c.Cases < needed:
		c.Finding, c.Verdict = "too_few_cases", fmt.Sprintf("Too few cases to tell: it takes at least %d that differ, and this trial graded %d. Repeats do not add to that.", needed, c.Cases)
	case c.Better+c.Worse == 0:
		c.Finding, c.Verdict = "unclear", fmt.Sprintf("No difference on any of the %d cases.", c.Cases)
	case c.Better+c.Worse < needed:
		c.Finding, c.Verdict = "too_few_cases", fmt.Sprintf("Too few cases to tell: they differ on %s, and it takes at least %d.", words.Count(c.Better+c.Worse, "case"), needed)
	default:
		c.Finding, c.Verdict = "unclear", "No clear difference: a gap of this size could well be luck."
	}
}
