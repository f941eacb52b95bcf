package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func near(t *testing.T, got []float64, want ...float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-4 }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestKnownValues(t *testing.T) {
	for _, c := range [][4]float64{{7, 10, 0.3968, 0.8922}, {0, 10, 0, 0.2775}, {1, 1, 0.2065, 1}, {0, 0, 0, 1}} {
		interval := Wilson(int(c[0]), int(c[1]))
		near(t, interval[:], c[2], c[3])
	}
	near(t, PassK(3, 5), 0.6, 0.3, 0.1, 0, 0)
	near(t, Holm([]float64{0.04, 0.01, 0.03}), 0.06, 0.03, 0.06)
	near(t, []float64{SignFlip(nil), SignFlip([]float64{1, -1}), SignFlip([]float64{1, 1, 1, 0}), SignFlip([]float64{.1, .2, -.3, .4})}, 1, 1, 0.25, 0.625)
	near(t, []float64{float64(CasesNeeded(1)), float64(CasesNeeded(3))}, 6, 7)
}

func TestSampledSignFlipAgreesWithTheBinomial(t *testing.T) {
	// Of 100 equal steps, 60 or more go one way with a chance of 0.0569.
	differences := append(slices.Repeat([]float64{1}, 60), slices.Repeat([]float64{-1}, 40)...)
	if p := SignFlip(differences); math.Abs(p-0.0569) > 0.004 || p != SignFlip(differences) {
		t.Errorf("p = %v", p)
	}
}

func TestEqualArmsAreRarelyToldApart(t *testing.T) {
	const trials, cases, repeats = 1000, 12, 5
	random, findings := rand.New(rand.NewPCG(3, 4)), 0
	for range trials {
		differences := make([]float64, cases)
		for i := range differences {
			// Each arm has its own luck with a case, and repeats it.
			a, b := random.Float64(), random.Float64()
			differences[i] = (math.Round(a*repeats) - math.Round(b*repeats)) / repeats
		}
		if SignFlip(differences) <= Alpha {
			findings++
		}
	}
	if findings == 0 || findings > Alpha*trials {
		t.Errorf("%d false findings in %d trials", findings, trials)
	}
}
