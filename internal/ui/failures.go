package ui

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/words"
)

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
func FailureGroups(p *engine.Plan, again Again) []FailureGroup {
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
				Command: again.command("run", again.Bounds, again.Selectors, "--failed --cause", c.Failure.ID, "--keep-going"),
			})
		}
		groups[i].Contexts = append(groups[i].Contexts, c.Name)
	}
	slices.SortStableFunc(groups, func(a, b FailureGroup) int { return cmp.Compare(len(b.Contexts), len(a.Contexts)) })
	return groups
}

// WriteFailures shows a lump's failures by cause. Each group has the message of its first context.
func WriteFailures(out io.Writer, p *engine.Plan, again Again) error {
	groups := FailureGroups(p, again)
	pushes := pushNote(remoteOf(p.Remote, p.Workspace), p.Push == engine.PushApproved)
	return buffered(out, func(w *bufio.Writer) {
		failed := 0
		for _, g := range groups {
			failed += len(g.Contexts)
			fmt.Fprintf(w, "%s at %s: %s\n", words.Count(len(g.Contexts), "context"), Printable(g.Step), Printable(g.Cause))
			fmt.Fprintf(w, "  contexts:  %s\n", words.Few(g.Contexts))
			fmt.Fprintf(w, "  its log:   %s\n", again.command("logs", nameArgument(g.Contexts[0])))
			fmt.Fprintf(w, "  run again: %s%s\n\n", g.Command, pushes)
		}
		if len(groups) == 0 {
			fmt.Fprintf(w, "%s: no context has failed.\n", p.Lump)
			return
		}
		fmt.Fprintf(w, "%s: %s failed, for %s.\n", p.Lump, words.Count(failed, "context"), words.Count(len(groups), "cause"))
	})
}
