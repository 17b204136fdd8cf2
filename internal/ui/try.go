package ui

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/compare"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/steps"
)

// Comparison is how the variants of a lump did on the contexts that all of them got to.
type Comparison struct {
	Variants []VariantResult `json:"variants"`
	// Winner is nil unless a paired test supports one.
	Winner *string `json:"winner"`
	// Differ are the contexts that some variants passed, and others did not.
	Differ []string `json:"differ"`
}

// VariantResult is one variant in a Comparison.
type VariantResult struct {
	Name   string `json:"name"`
	Passed int    `json:"passed"`
	Total  int    `json:"total"`
	// Usage and Seconds are the sums over the contexts.
	Usage   steps.Usage `json:"usage"`
	Seconds float64     `json:"seconds"`
	// USDPerPass spreads all that was spent over the passes, and LinesPerPass is the mean size of their edits.
	USDPerPass   float64        `json:"usdPerPass,omitempty"`
	LinesPerPass float64        `json:"linesPerPass,omitempty"`
	Contexts     []engine.Trial `json:"contexts"`
}

// Compare puts together the trials of the named variants, which are in one order of contexts.
func Compare(names []string, trials [][]engine.Trial) Comparison {
	done := map[string]int{}
	for _, trial := range slices.Concat(trials...) {
		done[trial.Context]++
	}
	comparison := Comparison{Differ: []string{}}
	passed := make([][]bool, len(names))
	for i, name := range names {
		paired := slices.DeleteFunc(slices.Clone(trials[i]), func(t engine.Trial) bool { return done[t.Context] < len(names) })
		comparison.Variants = append(comparison.Variants, newVariantResult(name, paired))
		for _, trial := range paired {
			passed[i] = append(passed[i], trial.Status == engine.Committed)
		}
	}
	for column, trial := range comparison.Variants[0].Contexts {
		if slices.ContainsFunc(passed, func(row []bool) bool { return row[column] != passed[0][column] }) {
			comparison.Differ = append(comparison.Differ, trial.Context)
		}
	}
	if winner := compare.Winner(passed); winner >= 0 {
		comparison.Winner = &names[winner]
	}
	return comparison
}

func newVariantResult(name string, trials []engine.Trial) VariantResult {
	result := VariantResult{Name: name, Total: len(trials), Contexts: append([]engine.Trial{}, trials...)}
	lines := 0
	for _, trial := range trials {
		result.Usage = result.Usage.Add(trial.Usage)
		result.Seconds += trial.Seconds
		if trial.Status == engine.Committed {
			result.Passed++
			lines += trial.Lines
		}
	}
	if result.Passed > 0 {
		result.USDPerPass = result.Usage.USD / float64(result.Passed)
		result.LinesPerPass = float64(lines) / float64(result.Passed)
	}
	return result
}

// WriteComparison shows a row for each variant, the contexts on which they differ, and the verdict.
func WriteComparison(out io.Writer, c Comparison) error {
	return buffered(out, func(w *bufio.Writer) {
		if c.Variants[0].Total == 0 {
			fmt.Fprintln(w, "No context was tried with every variant, so there is nothing to compare.")
			return
		}
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "variant\tpassed\tcost of a pass\ttime of a context\tlines of a pass")
		for _, v := range c.Variants {
			cost, lines := "-", "-"
			if v.USDPerPass > 0 {
				cost = dollars(v.USDPerPass)
			}
			if v.Passed > 0 {
				lines = fmt.Sprintf("%.0f", v.LinesPerPass)
			}
			fmt.Fprintf(table, "%s\t%d of %d (%.0f%%)\t%s\t%s\t%s\n", v.Name, v.Passed, v.Total, 100*float64(v.Passed)/float64(v.Total), cost, Duration(v.Seconds/float64(v.Total)), lines)
		}
		_ = table.Flush()
		writeDifferences(w, c)
		fmt.Fprintf(w, "\n%s\n", verdict(c))
	})
}

func writeDifferences(w io.Writer, c Comparison) {
	if len(c.Differ) > 0 {
		fmt.Fprintf(w, "\nThey differ on %s:\n", words.Count(len(c.Differ), "context"))
	}
	for column, first := range c.Variants[0].Contexts {
		if !slices.Contains(c.Differ, first.Context) {
			continue
		}
		fmt.Fprintf(w, "  %s\n", first.Context)
		for _, v := range c.Variants {
			switch trial := v.Contexts[column]; trial.Status {
			case engine.Committed:
				fmt.Fprintf(w, "    %s passed; edits: %s\n", v.Name, trial.Patch)
			case engine.Unchanged:
				fmt.Fprintf(w, "    %s changed nothing; log: %s\n", v.Name, trial.Log)
			default:
				cause, _, _ := strings.Cut(Printable(trial.Cause), "\n")
				fmt.Fprintf(w, "    %s failed: %s; log: %s\n", v.Name, cause, trial.Log)
			}
		}
	}
}

func verdict(c Comparison) string {
	if c.Winner != nil {
		return fmt.Sprintf("The winner is %s: it passes more often than chance would explain.", *c.Winner)
	}
	return fmt.Sprintf("This sample cannot tell which passes more often. A winner must pass at least %d contexts that another fails; a larger --sample may show one.",
		compare.FewestWins(len(c.Variants)))
}
