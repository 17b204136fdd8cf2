package ui

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/charmbracelet/x/ansi"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/words"
)

// stateWords has the states of open branches in the order of their counts, with their plain names.
var stateWords = []struct {
	state engine.BranchState
	words string
}{
	{engine.BranchReady, "ready"},
	{engine.BranchConflicted, "conflicted"},
	{engine.BranchChecksFailed, "failing checks"},
	{engine.BranchChangesRequested, "with comments to answer"},
	{engine.BranchWaiting, "waiting"},
	{engine.BranchObsolete, "obsolete"},
	{engine.BranchNeedsPerson, "in need of a person"},
}

// StateCounts returns a text such as "12 ready, 4 conflicted, 3 failing checks".
func StateCounts(counts map[engine.BranchState]int) string {
	var parts []string
	for _, s := range stateWords {
		if n := counts[s.state]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, s.words))
		}
	}
	return strings.Join(parts, ", ")
}

func countStates(open []engine.OpenBranch) map[engine.BranchState]int {
	counts := map[engine.BranchState]int{}
	for _, branch := range open {
		counts[branch.State]++
	}
	return counts
}

// writeOpenLine sums up the open branches, if there are any.
func writeOpenLine(w io.Writer, p *engine.Plan, again Again) {
	if len(p.Open) > 0 {
		fmt.Fprintf(w, "Open branches: %s.\n", StateCounts(countStates(p.Open)))
	}
	if p.Ended {
		fmt.Fprintf(w, "The lump was closed with --all, so nothing runs until `%s`.\n", again.command("reset"))
	}
}

// WriteBranches shows a row for each open branch.
func WriteBranches(out io.Writer, p *engine.Plan, again Again) error {
	return buffered(out, func(w *bufio.Writer) {
		if len(p.Open) == 0 {
			fmt.Fprintf(w, "%s: no branch is open.\n", p.Lump)
		}
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		for _, branch := range p.Open {
			row := []string{string(branch.State), branch.Branch, words.Count(len(branch.Contexts), "context"), branch.PullRequest, again.WithFolder(branch.Reason)}
			fmt.Fprintln(table, Printable(strings.Join(slices.DeleteFunc(row, func(cell string) bool { return cell == "" }), "\t")))
		}
		_ = table.Flush()
		writeOpenLine(w, p, again)
		if next := nextForStates(countStates(p.Open), again, p.Remote); next != "" {
			fmt.Fprintf(w, "Next: %s\n", next)
		}
	})
}

func nextForStates(counts map[engine.BranchState]int, again Again, remote string) string {
	switch {
	case counts[engine.BranchReady] > 0:
		return again.command("merge", again.Bounds, again.Selectors) + pushNote(remote, false)
	case counts[engine.BranchConflicted]+counts[engine.BranchChecksFailed]+counts[engine.BranchChangesRequested]+counts[engine.BranchObsolete] > 0:
		return again.command("sync", again.Bounds, again.Selectors) + pushNote(remote, false)
	}
	return ""
}

// pastTenses has the actions in the order of their counts.
var pastTenses = []struct {
	action engine.UpkeepAction
	past   string
}{
	{engine.UpkeepRebuild, "rebuilt"},
	{engine.UpkeepRevise, "revised"},
	{engine.UpkeepUpdate, "updated"},
	{engine.UpkeepReply, "replied"},
	{engine.UpkeepMerge, "merged"},
	{engine.UpkeepClose, "closed"},
	{engine.UpkeepDelete, "deleted"},
	{engine.UpkeepLeave, "left"},
}

func pastTense(action engine.UpkeepAction) string {
	for _, t := range pastTenses {
		if t.action == action {
			return t.past
		}
	}
	return string(action)
}

func describeUpkeep(result engine.UpkeepResult) string {
	text := strings.TrimSpace(result.Branch + " " + result.URL)
	if result.Detail != "" {
		text += " (" + result.Detail + ")"
	}
	return text
}

func (d *Display) branchKeptUp(e engine.Event) {
	result := *e.Upkeep
	switch {
	case d.opts.DryRun:
	case result.Error != "":
		d.tagged(ansi.Red, "failed", fmt.Sprintf("to %s %s: %s", result.Action, describeUpkeep(result), result.Error))
		if e.Log != "" {
			d.details(e)
		}
	case result.Action == engine.UpkeepLeave:
		d.tagged(ansi.Yellow, pastTense(result.Action), describeUpkeep(result))
	default:
		d.tagged(ansi.Green, pastTense(result.Action), describeUpkeep(result))
	}
}

// countUpkeep returns a text such as "2 rebuilt, 5 merged, 1 failed".
func countUpkeep(results []engine.UpkeepResult) string {
	counts := map[engine.UpkeepAction]int{}
	failed := 0
	for _, result := range results {
		if result.Error != "" {
			failed++
		} else {
			counts[result.Action]++
		}
	}
	var parts []string
	for _, t := range pastTenses {
		if n := counts[t.action]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, t.past))
		}
	}
	if failed > 0 {
		parts = append(parts, fmt.Sprintf("%d failed", failed))
	}
	return strings.Join(parts, ", ")
}

// summarizeUpkeep says what sync, merge or close did, or would do.
func summarizeUpkeep(s *engine.Summary, opts Options) string {
	var b strings.Builder
	say := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	switch {
	case len(s.Upkeep) == 0 && s.Stopped != "":
		say("%s: no branch was changed.", s.Lump)
	case len(s.Upkeep) == 0:
		say("%s: nothing to %s.", s.Lump, opts.Verb)
	case s.DryRun:
		writeDryRun(say, s)
	default:
		say("%s: %s.", s.Lump, countUpkeep(s.Upkeep))
	}
	if len(s.Unready) > 0 {
		say("Not ready: %s.", StateCounts(s.Unready))
	}
	if spend := Spend(s.Usage); spend != "" {
		say("Spent %s.", spend)
	}
	if s.Stopped != "" {
		say("Stopped: %s", strings.TrimPrefix(s.Stopped, "stopped "))
	}
	if s.DryRun || s.Counts == nil {
		return b.String()
	}
	say("Status: %s.", Counts(s.Counts))
	again := opts.Again
	switch {
	case s.Counts[engine.BranchPushed] > 0:
		say("Next: %s", again.command("status", "--branches"))
	case s.Counts[engine.ToDo] > 0 && s.Stopped == "":
		say("Next: %s", again.command("run", again.Bounds)+pushNote(s.Remote, s.Push == engine.PushApproved))
	}
	return b.String()
}

func writeDryRun(say func(string, ...any), s *engine.Summary) {
	paid := 0
	for _, result := range s.Upkeep {
		cost := ""
		switch {
		case result.Agent:
			paid++
			cost = ", with an agent"
		case result.Action == engine.UpkeepRebuild || result.Action == engine.UpkeepRevise:
			cost = ", with no agent"
		}
		say("would %s %s%s", result.Action, describeUpkeep(result), cost)
	}
	if paid > 0 {
		say("%s: %s would take an agent.", s.Lump, words.Count(paid, "branch"))
	}
	say("%s: this was a dry run, and changed nothing.", s.Lump)
}
