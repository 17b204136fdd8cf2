package ui

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/words"
)

// WriteStatus shows a lump's contexts by status, and its counts. A terminal gets
// the first few of each status.
func WriteStatus(out io.Writer, p *engine.Plan, again Again) error {
	const onTerminal = 15
	brief := IsTerminal(out)
	return buffered(out, func(w *bufio.Writer) {
		for _, status := range slices.Backward(engine.Statuses()) {
			shown := 0
			for i := 0; i < len(p.Contexts) && shown < p.Counts[status]; i++ {
				c := &p.Contexts[i]
				if c.Status != status {
					continue
				}
				if brief && shown == onTerminal {
					fmt.Fprintf(w, "%-13s and %d more, which `%s | less` shows\n", status, p.Counts[status]-shown, again.command("status", again.Bounds, again.Selectors))
					break
				}
				fmt.Fprintf(w, "%-13s %s%s\n", status, c.Name, remark(*c))
				shown++
			}
		}
		fmt.Fprintf(w, "%s, from %s: %s.\n", p.Lump, p.Base, Counts(p.Counts))
		writeOpenLine(w, p, again)
		writeTuning(w, p, again)
	})
}

// writeTuning tells what the lump has cost, and what waits for a person while it is tuned.
func writeTuning(w io.Writer, p *engine.Plan, again Again) {
	outdated, unapproved := 0, 0
	for _, c := range p.Contexts {
		if c.Outdated {
			outdated++
		}
		if p.Push == engine.PushApproved && c.Status == engine.Committed && !c.Approved {
			unapproved++
		}
	}
	if outdated > 0 {
		fmt.Fprintf(w, "Outdated: %s, from an earlier version of the lump; `%s` redoes that work.\n", words.Count(outdated, "context"), again.command("run", again.Bounds, again.Selectors, "--outdated"))
	}
	if unapproved > 0 {
		fmt.Fprintf(w, "Waiting for your approval: %s; see `%s`.\n", words.Count(unapproved, "context"), again.command("review", again.Bounds, again.Selectors))
	}
	if spend := Spend(p.Usage); spend != "" {
		fmt.Fprintf(w, "Spent so far: %s.\n", spend)
	}
}

// remark returns what there is to say about a context beside its status.
func remark(c engine.Context) string {
	var parts []string
	switch {
	case c.Failure != nil:
		parts = append(parts, fmt.Sprintf("%s: %s (%s)", c.Failure.Step, c.Failure.Cause, words.Count(c.Attempts, "attempt")))
	case c.Status == engine.Blocked, c.Status == engine.Committed && c.Branch == "" && len(c.WaitsFor) > 0:
		parts = append(parts, "waits for "+strings.Join(c.WaitsFor, ", "))
	case c.Status != engine.ToDo && c.Branch != "":
		parts = append(parts, c.Branch)
	}
	if c.Approved {
		parts = append(parts, "approved")
	}
	if c.Outdated {
		parts = append(parts, "outdated")
	}
	if c.PullRequest != "" {
		parts = append(parts, c.PullRequest)
	}
	if len(parts) == 0 {
		return ""
	}
	return "  " + Printable(strings.Join(parts, "  "))
}
