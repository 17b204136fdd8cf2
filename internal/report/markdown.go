package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/markdown"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/internal/words"
)

// mostRows keeps the summary within what an issue or a CI job takes.
const mostRows = 20

// WriteMarkdown writes a summary for an issue or a CI job.
func (r *Report) WriteMarkdown(out io.Writer) error {
	var b strings.Builder
	fmt.Fprintf(&b, "## lump %s\n\n%d of %s finished on %s.", markdown.Escape(r.Lump), r.Counts[engine.Finished], words.Count(len(r.Contexts), "context"), markdown.Escape(r.Base))
	if spend := ui.Spend(r.Usage); spend != "" {
		fmt.Fprintf(&b, " Spent so far: %s.", spend)
	}
	if r.Recorded.Attempts > 0 {
		fmt.Fprintf(&b, " This clone ran %s in %s.", words.Count(r.Recorded.Attempts, "attempt"), ui.Duration(r.Recorded.Seconds))
	}
	if len(r.LeftOut) > 0 {
		b.WriteString("\n\nThese repositories are not counted:\n")
	}
	for _, row := range r.LeftOut[:min(len(r.LeftOut), mostRows)] {
		fmt.Fprintf(&b, "\n- %s: %s", cell(row.Repo), cell(ui.WhyLeftOut(row)))
	}
	if len(r.LeftOut) > mostRows {
		fmt.Fprintf(&b, "\n- and %d more", len(r.LeftOut)-mostRows)
	}
	b.WriteString("\n\n| status | contexts |\n|---|--:|\n")
	for _, status := range slices.Backward(engine.Statuses()) {
		if r.Counts[status] > 0 {
			fmt.Fprintf(&b, "| %s | %d |\n", status, r.Counts[status])
		}
	}

	if len(r.Failures) > 0 {
		b.WriteString("\n### Failures by cause\n\n| contexts | step | cause | example | run again |\n|--:|---|---|---|---|\n")
	}
	for _, g := range r.Failures[:min(len(r.Failures), mostRows)] {
		fmt.Fprintf(&b, "| %d | %s | %s | %s | %s |\n", len(g.Contexts), cell(g.Step), cell(g.Cause), cell(titleOf(g.Contexts[0])), commandCell(g.Command))
	}
	more(&b, len(r.Failures))

	var open []string
	seen := map[string]bool{}
	for _, c := range r.Contexts {
		if c.Status == engine.BranchPushed && !seen[c.Branch] {
			seen[c.Branch] = true
			open = append(open, strings.TrimSpace(cell(c.Branch)+" "+link(c.PullRequest)))
		}
	}
	if len(open) > 0 {
		fmt.Fprintf(&b, "\n### Waiting for review\n\n%s- %s\n", r.stateCounts(), strings.Join(open[:min(len(open), mostRows)], "\n- "))
	}
	more(&b, len(open))
	_, err := io.WriteString(out, b.String())
	return err
}

// stateCounts returns a paragraph on the open branches, or "" if the plan has not surveyed them.
func (r *Report) stateCounts() string {
	counts := map[engine.BranchState]int{}
	for _, branch := range r.Open {
		counts[branch.State]++
	}
	if len(counts) == 0 {
		return ""
	}
	return ui.StateCounts(counts) + ".\n\n"
}

func cell(text string) string { return markdown.Escape(ui.Printable(text)) }

// commandCell shows a command as code. As text it would get invisible spaces after
// "@" and "#", and a copy of it would not run.
func commandCell(command string) string {
	// Code in a table has no sure way to hold either of these.
	if command == "" || strings.Contains(command, "\n") || strings.Contains(command, `\|`) {
		return cell(command)
	}
	return markdown.Code(strings.ReplaceAll(ui.Printable(command), "|", `\|`))
}

func link(url string) string {
	isWeb := strings.HasPrefix(url, "https://") || strings.HasPrefix(url, "http://")
	if !isWeb || strings.ContainsAny(url, "<> ") || strings.ContainsFunc(url, unicode.IsControl) {
		return ""
	}
	return "<" + url + ">"
}

func more(b *strings.Builder, rows int) {
	if rows > mostRows {
		fmt.Fprintf(b, "\nand %d more.\n", rows-mostRows)
	}
}
