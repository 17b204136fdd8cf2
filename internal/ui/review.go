package ui

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/internal/words"
)

// WriteForReview shows a context's edits, the agent's last words and the checks.
func WriteForReview(ctx context.Context, out io.Writer, e project.Records, c engine.Context, place, total int, forTerminal bool) error {
	last, err := e.LastAttempt(c)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\n[%d/%d] ", place, total)
	if err := WriteDiffs(ctx, out, e, []engine.Context{c}, DiffView{ForTerminal: forTerminal}); err != nil {
		return err
	}
	var b strings.Builder
	if answer := strings.TrimSpace(last.Attempt.Answer); answer != "" {
		fmt.Fprintf(&b, "\nThe agent's last words:\n%s\n", indent(answer, "  | "))
	}
	b.WriteString("\n")
	for _, check := range last.Checks {
		outcome := "failed"
		if check.OK {
			outcome = "passed"
		}
		fmt.Fprintf(&b, "Check %s: %s\n", outcome, strings.ReplaceAll(withVariables(check.Script, c, e.Mask), "\n", "\n  "))
	}
	if len(last.Checks) == 0 {
		b.WriteString("This clone has no record of a check on these edits.\n")
	}
	_, err = io.WriteString(out, Printable(b.String()))
	return err
}

// withVariables puts a context's variables into a script. Other placeholders stay, since
// the record of an attempt does not have their values.
func withVariables(script string, c engine.Context, mask func(string) string) string {
	expanded, err := template.Parse(script).Expand(func(name string) (string, bool) {
		if value, known := c.Variables[name]; known {
			return words.Quote(mask(value)), true
		}
		return "{" + name + "}", true
	})
	if err != nil {
		expanded = script
	}
	return strings.TrimSpace(expanded)
}

// WriteUnapprovable names the failed contexts among some that were to be approved.
func WriteUnapprovable(out io.Writer, contexts []engine.Context, again Again) {
	var failed []string
	for _, c := range contexts {
		if c.Status == engine.Failed {
			failed = append(failed, c.Name)
		}
	}
	if len(failed) > 0 {
		advice := again.WithFolder("`lump shell` lets you finish them")
		fmt.Fprintf(out, "not approved: %s, because failed edits cannot be pushed; %s\n", words.Few(failed), advice)
	}
}

// Decision is what a person made of a context.
type Decision string

// The decisions.
const (
	Approved Decision = "approved"
	Rejected Decision = "rejected"
)

// ReviewTally counts the decisions of a review.
type ReviewTally map[Decision]int

// WriteReviewTally says how a review of total contexts has ended.
func WriteReviewTally(out io.Writer, tally ReviewTally, total int, remote string, push engine.PushPolicy, again Again) {
	if total == 0 {
		fmt.Fprintln(out, "Nothing is left to review.")
		return
	}
	left := total - tally[Approved] - tally[Rejected]
	fmt.Fprintf(out, "%d approved, %d rejected, %d left.\n", tally[Approved], tally[Rejected], left)
	if tally[Approved] == 0 {
		return
	}
	onlyApproved := push == engine.PushApproved
	if !onlyApproved && left > 0 && remote != "" {
		fmt.Fprintln(out, "A run pushes the contexts that are left too, unless the lump says `push: approved`.")
	}
	fmt.Fprintf(out, "Next: %s\n", Printable(again.command("run", again.Bounds, "--status committed")+pushNote(remote, onlyApproved)))
}

// WriteBench tells a person where they are, and how to hand in their work.
func WriteBench(out io.Writer, bench engine.Bench, isShell bool) {
	var b strings.Builder
	fmt.Fprintf(&b, "%s is in %s, with %s.\n", bench.Context, bench.Dir, cmp.Or(editsIn(bench.Edited), "no edits yet"))
	for _, check := range bench.Checks {
		fmt.Fprintf(&b, "It must pass: %s\n", strings.ReplaceAll(check, "\n", "\n  "))
	}
	if isShell {
		b.WriteString("`exit 0` checks your edits and commits them. `exit 1` keeps them for later.\n")
	}
	_, _ = io.WriteString(out, Printable(b.String()))
}

func editsIn(files []string) string {
	if len(files) == 0 {
		return ""
	}
	return "the last edits to " + words.Few(files)
}

// summarizeShell says what became of a person's edits.
func summarizeShell(s *engine.Summary, opts Options) string {
	if len(s.Contexts) == 0 {
		return fmt.Sprintf("%s: nothing was committed; %s\n", s.Lump, cmp.Or(s.Stopped, "see the error above"))
	}
	c, again := s.Contexts[0], opts.Again
	switch {
	case c.Status == engine.Failed:
		return fmt.Sprintf("%s: nothing was committed, and any edits are kept.\nNext: %s\n", c.Name, again.command("shell", nameArgument(c.Name)))
	case c.Status == engine.Unchanged:
		return fmt.Sprintf("%s passes its checks with no change.\n", c.Name)
	case s.Workspace == engine.WorkspaceInPlace:
		return fmt.Sprintf("%s is committed on %s.\n", c.Name, s.Base)
	}
	next := again.command("run", "--context", c.Name) + pushNote(s.Remote, false)
	switch {
	case len(s.Branches) > 0 && s.Branches[0].Error != "":
		next = again.command("shell", nameArgument(c.Name)) + ", since its branch met the error above"
	case s.Push == engine.PushApproved:
		next = again.command("review", nameArgument(c.Name))
	}
	return fmt.Sprintf("%s is committed, in this clone only.\nNext: %s\n", c.Name, next)
}
