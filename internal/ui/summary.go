package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/words"
)

// mostNames is how many branches a summary names before it counts the rest.
const mostNames = 10

// summarize says what a run did, and ends with the next command to type.
func summarize(s *engine.Summary, opts Options) string {
	if slices.Contains([]string{"sync", "merge", "close"}, opts.Verb) {
		return summarizeUpkeep(s, opts)
	}
	if opts.Verb == "shell" {
		return summarizeShell(s, opts)
	}
	var b strings.Builder
	say := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	ran := map[engine.Status]int{}
	for _, c := range s.Contexts {
		ran[c.Status]++
	}
	branches := map[engine.Status][]string{}
	var failedBranches []string
	for _, branch := range s.Branches {
		branches[branch.Status] = append(branches[branch.Status], strings.TrimSpace(branch.Name+" "+branch.URL))
		if branch.Error != "" {
			failedBranches = append(failedBranches, branch.Name)
		}
	}
	list := func(names []string) {
		for _, name := range names[:min(len(names), mostNames)] {
			say("  %s", name)
		}
		if len(names) > mostNames {
			say("  and %d more", len(names)-mostNames)
		}
	}

	switch {
	case len(s.Contexts) > 0:
		say("%s: ran %s in %s: %s.", s.Lump, words.Count(len(s.Contexts), "context"), Duration(s.Seconds), Counts(ran))
	case len(s.Branches)+len(s.Upkeep) > 0 || s.Stopped != "":
		say("%s: ran no context.", s.Lump)
	default:
		say("%s: nothing to do.", s.Lump)
	}
	if len(s.Upkeep) > 0 {
		say("Open branches: %s.", countUpkeep(s.Upkeep))
	}
	if spend := Spend(s.Usage); spend != "" {
		say("Spent %s.", spend)
	}
	if s.Repeats > 0 {
		say("%s ran twice, after a conflict with another; \"regenerate\" settles those in generated files with no agent.", words.Count(s.Repeats, "context"))
	}
	if n := ran[engine.Unchanged]; n > 0 {
		say("The steps changed nothing in %s, so there is nothing to review there.", words.Count(n, "context"))
	}
	if pushed := branches[engine.BranchPushed]; len(pushed) > 0 {
		say("On %s, %s:", s.Remote, words.Count(len(pushed), "branch"))
		list(pushed)
	}
	if local := branches[engine.Committed]; len(local) > 0 {
		say("In this clone only, %s:", words.Count(len(local), "branch"))
		list(local)
	}
	if len(branches[engine.Finished]) > 0 && ran[engine.Committed] > 0 {
		say("The commits are on %s, and are not pushed.", s.Base)
	}
	if len(failedBranches) > 0 {
		say("%s met an error, shown above.", words.Count(len(failedBranches), "branch"))
	}
	if s.Stopped != "" {
		say("Stopped: %s", strings.TrimPrefix(s.Stopped, "stopped "))
	}
	if s.Counts == nil {
		return b.String()
	}
	say("Status: %s.", Counts(s.Counts))
	if s.GaveUp > 0 {
		say("%s used up all attempts; only --failed runs those again.", words.Count(s.GaveUp, "failed context"))
	}
	if s.Unapproved > 0 {
		say("Waiting for your approval: %s.", words.Count(s.Unapproved, "context"))
	}
	if len(s.Sample) > 0 {
		b.WriteString(forecast(s.Sample, s.Counts[engine.ToDo]+s.Counts[engine.Blocked], opts.Jobs))
	}
	say("Next: %s", nextCommand(s, opts, ran, branches[engine.Committed], len(failedBranches) > 0))
	return b.String()
}

// nextCommand returns what the user most likely wants to type after a run.
func nextCommand(s *engine.Summary, opts Options, ran map[engine.Status]int, local []string, branchFailed bool) string {
	again := opts.Again
	pushes := pushNote(remoteOf(s.Remote, s.Workspace), s.Push == engine.PushApproved)
	onlyFailuresLeft := s.GaveUp > 0 && len(s.Contexts) == 0
	// If a run that was free to push has found nothing to, the committed work waits for something else.
	foundNothing := len(s.Contexts)+len(s.Branches) == 0 && s.Stopped == "" && again.Selectors == ""
	canPushMore := s.Remote != "" && s.Counts[engine.Committed] > 0 && !foundNothing
	canRunMore := s.Counts[engine.ToDo] > 0 && !strings.Contains(s.Stopped, "maxOpenBranches")
	onlyPushIsLeft := len(local) > 0 && s.Stopped == "" && again.Count == ""
	selectionHasMore := s.Stopped != "" || len(local) > 0 || again.Count != ""
	switch {
	case opts.Sample && ran[engine.Failed] > 0:
		return again.command("status", "--failures") + "; after a fix, run the sample again, and with --outdated to redo those that passed"
	case ran[engine.Failed] > 0 || onlyFailuresLeft:
		return again.command("status", "--failures")
	case s.Unapproved > 0:
		return again.command("review")
	case opts.Sample:
		return again.command("diff") + ", then " + again.command("run", again.Bounds, again.Selectors, again.Pace) + pushes
	case s.Remote == "" && len(local) > 0 && !branchFailed:
		for i, name := range local {
			local[i] = words.Quote(name)
		}
		if len(local) > mostNames {
			return fmt.Sprintf("git switch %s && git merge %s (and so on for each branch)", words.Quote(s.Base), local[0])
		}
		return fmt.Sprintf("git switch %s && git merge %s", words.Quote(s.Base), strings.Join(local, " "))
	case canPushMore && onlyPushIsLeft && again.Selectors != again.ByName:
		return again.command("run", again.Bounds, again.ByName, "--status committed", again.Pace) + pushes
	case (branchFailed || canPushMore || canRunMore) && selectionHasMore:
		return again.command("run", again.Bounds, again.Selectors, again.Count, again.Pace) + pushes
	case branchFailed || canPushMore || canRunMore:
		return again.command("run", again.Bounds, again.Pace) + pushes
	case s.Counts[engine.BranchPushed] > 0:
		return "review the branches; " + again.command("status", "--branches") + " then says what each needs"
	}
	return again.command("status")
}

// remoteOf returns the remote that a run pushes to, or "".
func remoteOf(remote string, workspace engine.WorkspaceKind) string {
	if workspace == engine.WorkspaceInPlace {
		return ""
	}
	return remote
}
