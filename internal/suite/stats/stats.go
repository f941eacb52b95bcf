// Package stats holds the statistics of suites and trials.
package stats

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// Alpha is the chance of a false finding that a trial accepts, over all its comparisons.
const Alpha = 0.05

// Wilson returns the 95% score interval of a proportion. Without runs it is 0 to 1.
func Wilson(passed, runs int) [2]float64 {
	if runs == 0 {
		return [2]float64{0, 1}
	}
	const z = 1.959963984540054
	n, p := float64(runs), float64(passed)/float64(runs)
	centre, half := p+z*z/(2*n), z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n))
	interval := [2]float64{(centre - half) / (1 + z*z/n), (centre + half) / (1 + z*z/n)}
	// Rounding must not put the rate itself outside.
	return [2]float64{max(0, min(interval[0], p)), min(1, max(interval[1], p))}
}

// PassK returns, for k from 1 to runs, the chance that k runs drawn from these all pass.
func PassK(passed, runs int) []float64 {
	chances, chance := make([]float64, runs), 1.0
	for k := range passed {
		chance *= float64(passed-k) / float64(runs-k)
		chances[k] = chance
	}
	return chances
}

// SignFlip returns the two-sided p-value of paired differences: how often random signs give a sum
// as far from zero. It is exact for up to 20 differences that are not zero, and sampled with a
// fixed seed beyond.
func SignFlip(differences []float64) float64 {
	const exactUpTo, draws, tolerance = 20, 50_000, 1e-9
	differences = slices.DeleteFunc(slices.Clone(differences), func(d float64) bool { return math.Abs(d) < tolerance })
	observed, extreme := 0.0, 0
	for _, d := range differences {
		observed += d
	}
	draw := func(signs func() uint64) {
		sum := 0.0
		for chunk := range slices.Chunk(differences, 64) {
			bits := signs()
			for i, d := range chunk {
				sum += d * (1 - 2*float64(bits>>i&1))
			}
		}
		if math.Abs(sum) >= math.Abs(observed)-tolerance {
			extreme++
		}
	}
	if len(differences) <= exactUpTo {
		all := uint64(1) << len(differences)
		for signs := range all {
			draw(func() uint64 { return signs })
		}
		return float64(extreme) / float64(all)
	}
	random := rand.NewPCG(1, 2)
	for range draws {
		draw(random.Uint64)
	}
	return float64(extreme+1) / (draws + 1)
}

// Holm adjusts p-values for having been looked at together.
func Holm(values []float64) []float64 {
	order := make([]int, len(values))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
	adjusted, floor := make([]float64, len(values)), 0.0
	for rank, i := range order {
		floor = min(1, max(floor, values[i]*float64(len(values)-rank)))
		adjusted[i] = floor
	}
	return adjusted
}

// CasesNeeded returns the fewest cases with which one of several comparisons could reach Alpha,
// if every case went the same way.
func CasesNeeded(comparisons int) int {
	return int(math.Ceil(math.Log2(2 * float64(comparisons) / Alpha)))
}
