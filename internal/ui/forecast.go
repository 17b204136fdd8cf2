package ui

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/words"
)

// forecast says what a pilot's sample lets one expect of the rest, with 95% ranges.
func forecast(sample []engine.ContextResult, rest, jobs int) string {
	var seconds, usd, used []float64
	passed := 0
	for _, c := range sample {
		if c.Status == engine.Committed {
			passed++
		}
		seconds = append(seconds, c.Seconds/float64(max(jobs, 1)))
		usd = append(usd, c.Usage.USD)
		used = append(used, float64(c.Usage.Tokens()))
	}
	var b strings.Builder
	low, high := wilson(passed, len(sample))
	fmt.Fprintf(&b, "Pass rate: %.0f%% (%.0f%% to %.0f%%); %d of %d made a change that passed.\n",
		100*float64(passed)/float64(len(sample)), 100*low, 100*high, passed, len(sample))
	if rest == 0 {
		return b.String()
	}
	fmt.Fprintf(&b, "For the other %d, with %s, expect:\n", rest, words.Count(max(jobs, 1), "job"))
	b.WriteString(estimate("time", seconds, rest, Duration))
	if spend := cmp.Or(estimate("spend", usd, rest, dollars), estimate("spend", used, rest, tokens)); spend != "" {
		b.WriteString(spend)
	} else {
		b.WriteString("  spend  unknown, as no command reported any\n")
	}
	return b.String()
}

// estimate returns a line on the sum of rest more values, or "" if all are zero.
func estimate(what string, values []float64, rest int, format func(float64) string) string {
	low, expected, high := total(values, rest)
	switch {
	case expected == 0:
		return ""
	case len(values) < 2:
		return fmt.Sprintf("  %-5s  %s (one context gives no range)\n", what, format(expected))
	}
	return fmt.Sprintf("  %-5s  %s (%s to %s)\n", what, format(expected), format(low), format(high))
}

// z95 is how many standard deviations either side of the mean hold 95% of a normal distribution.
const z95 = 1.96

// wilson returns the score interval of a proportion, which stays sound for small
// samples and for rates near 0 or 1.
func wilson(successes, trials int) (low, high float64) {
	n := float64(trials)
	p := float64(successes) / n
	centre := p + z95*z95/(2*n)
	spread := z95 * math.Sqrt(p*(1-p)/n+z95*z95/(4*n*n))
	scale := 1 + z95*z95/n
	return max(0, (centre-spread)/scale), min(1, (centre+spread)/scale)
}

// total returns the prediction interval for the sum of rest more values like these.
func total(values []float64, rest int) (low, expected, high float64) {
	n, m := float64(len(values)), float64(rest)
	var mean, squares float64
	for _, v := range values {
		mean += v / n
	}
	if len(values) < 2 {
		return m * mean, m * mean, m * mean
	}
	for _, v := range values {
		squares += (v - mean) * (v - mean)
	}
	// The mean is itself uncertain, and the rest scatter around it.
	spread := student(len(values)-1) * math.Sqrt(squares/(n-1)*(m*m/n+m))
	return max(0, m*mean-spread), m * mean, m*mean + spread
}

// student returns the 97.5th percentile of Student's t distribution, to within 1%.
func student(freedom int) float64 {
	if few := []float64{12.706, 4.303, 3.182, 2.776}; freedom <= len(few) {
		return few[freedom-1]
	}
	f := float64(freedom)
	return z95 + 2.373/f + 2.823/(f*f)
}
