// Package compare decides whether one of several variants of a lump passes more
// often than the others, from how each did on the same contexts. It is pure.
package compare

import "math"

// chance is how often a winner may be named among variants that are equally good.
const chance = 0.05

// Winner returns the variant that beats every other by more than chance explains, or -1.
// passed has a row for each variant, and a column for each context.
func Winner(passed [][]bool) int {
	for candidate := range passed {
		if len(passed) > 1 && beatsAll(passed, candidate) {
			return candidate
		}
	}
	return -1
}

func beatsAll(passed [][]bool, candidate int) bool {
	for other := range passed {
		wins, losses := Score(passed[candidate], passed[other])
		if other != candidate && (wins <= losses || PValue(wins, losses) > threshold(len(passed))) {
			return false
		}
	}
	return true
}

// threshold is stricter for more variants, since each has its own chance to look best by luck.
// The tests are two-sided, which allows for two.
func threshold(variants int) float64 { return chance * 2 / float64(variants) }

// Score counts the contexts that only a passed, and those that only b did.
func Score(a, b []bool) (wins, losses int) {
	for i := range a {
		switch {
		case a[i] && !b[i]:
			wins++
		case b[i] && !a[i]:
			losses++
		}
	}
	return wins, losses
}

// PValue is McNemar's exact test: how likely a score at least this uneven is, to either
// side, if each context on which two variants differ goes to one of them as a coin falls.
func PValue(wins, losses int) float64 {
	n := wins + losses
	tail := 0.0
	for k := range min(wins, losses) + 1 {
		tail += math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) - float64(n)*math.Ln2)
	}
	return min(1, 2*tail)
}

func logFactorial(n int) float64 {
	log, _ := math.Lgamma(float64(n + 1))
	return log
}

// FewestWins returns on how many contexts a variant must pass alone to win, if it loses on none.
func FewestWins(variants int) int {
	wins := 1
	for PValue(wins, 0) > threshold(variants) {
		wins++
	}
	return wins
}
