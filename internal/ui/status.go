package ui

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/words"
)

// WriteStatus shows a lump's contexts by status, and its counts. A terminal gets
// the first few of each status.
func WriteStatus(out io.Writer, p *engine.Plan, ref string) error {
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
					fmt.Fprintf(w, "%-13s and %d more, which `lump status %s | less` shows\n", status, p.Counts[status]-shown, words.Quote(ref))
					break
				}
				fmt.Fprintf(w, "%-13s %s%s\n", status, c.Name, remark(*c))
				shown++
			}
		}
		fmt.Fprintf(w, "%s, from %s: %s.\n", p.Lump, p.Base, Counts(p.Counts))
		writeOpenLine(w, p)
		writeTuning(w, p, ref)
	})
}

// writeTuning tells what the lump has cost, and what waits for a person while it is tuned.
func writeTuning(w io.Writer, p *engine.Plan, ref string) {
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
		fmt.Fprintf(w, "Outdated: %s, from an earlier version of the lump; `lump run %s --outdated` redoes that work.\n", words.Count(outdated, "context"), words.Quote(ref))
	}
	if unapproved > 0 {
		fmt.Fprintf(w, "Waiting for your approval: %s; see `lump review %s`.\n", words.Count(unapproved, "context"), words.Quote(ref))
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
	case c.Status == engine.Blocked:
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

// FailureGroup is the contexts that failed at one step for one kind of cause.
type FailureGroup struct {
	// Failure is that of the first context. It is embedded so that its keys stand
	// beside the others in JSON.
	engine.Failure
	Contexts []string `json:"contexts"`
	// Command runs the group again.
	Command string `json:"command"`
}

// FailureGroups returns a plan's failures by cause, largest group first.
func FailureGroups(p *engine.Plan, ref string) []FailureGroup {
	groups := []FailureGroup{}
	indexByID := map[string]int{}
	for _, c := range p.Contexts {
		if c.Failure == nil {
			continue
		}
		i, known := indexByID[c.Failure.ID]
		if !known {
			i = len(groups)
			indexByID[c.Failure.ID] = i
			groups = append(groups, FailureGroup{
				Failure: *c.Failure,
				Command: fmt.Sprintf("lump run %s --failed --cause %s --keep-going", words.Quote(ref), c.Failure.ID),
			})
		}
		groups[i].Contexts = append(groups[i].Contexts, c.Name)
	}
	slices.SortStableFunc(groups, func(a, b FailureGroup) int { return cmp.Compare(len(b.Contexts), len(a.Contexts)) })
	return groups
}

// WriteFailures shows a lump's failures by cause.
func WriteFailures(out io.Writer, p *engine.Plan, ref string) error {
	groups := FailureGroups(p, ref)
	return buffered(out, func(w *bufio.Writer) {
		failed := 0
		for _, g := range groups {
			failed += len(g.Contexts)
			fmt.Fprintf(w, "%s at %s: %s\n", words.Count(len(g.Contexts), "context"), g.Step, Printable(g.Kind))
			fmt.Fprintf(w, "  example:   %s: %s\n", g.Contexts[0], Printable(g.Cause))
			fmt.Fprintf(w, "  its log:   lump logs %s %s\n", words.Quote(ref), dashSafe(g.Contexts[0]))
			fmt.Fprintf(w, "  run again: %s\n\n", g.Command)
		}
		if len(groups) == 0 {
			fmt.Fprintf(w, "%s: no context has failed.\n", p.Lump)
			return
		}
		fmt.Fprintf(w, "%s: %s failed, for %s.\n", p.Lump, words.Count(failed, "context"), words.Count(len(groups), "cause"))
	})
}

func dashSafe(name string) string {
	if strings.HasPrefix(name, "-") {
		return "-- " + name
	}
	return name
}
