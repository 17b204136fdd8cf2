// Package audit finds what steps did that their context's commit cannot carry, or
// must not: work on other branches or inside other repositories, and changes to the
// user's own refs. Each error names the place and the remedy.
//
// Start at History, Submodules and RefWatch.
package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/words"
)

const stashRef = "refs/stash"

// History is where steps have left HEAD and the refs.
type History struct {
	// Git sees the repository as they left it.
	Git git.Runner
	// Start is the commit that the context began at, and Head the one it ended at, or "".
	Start, Head string
	// Refs has the branches that may be theirs, and the stash, by full name.
	Refs map[string]string
	// Before are the objects that refs pointed at before the steps ran.
	Before []string
	// earlier is the end of HEAD's reflog as it was then.
	earlier []move
	// Tree is that of the context's commit, and Changed the paths in which it differs from Start.
	Tree    string
	Changed []string
}

// Check says why the files hold or undo work that is not the context's own.
func (h History) Check(ctx context.Context) error {
	moves := h.moves(ctx)
	if h.Head != "" && h.Head != h.Start {
		if err := h.checkNothingUndone(ctx, moves); err != nil {
			return err
		}
		if err := h.checkNothingBorrowed(ctx); err != nil {
			return err
		}
	}
	for _, m := range moves {
		if m.isSwitch() {
			continue
		}
		if err := h.checkNothingCarried(ctx, m.from); err != nil {
			return err
		}
	}
	return nil
}

// checkNothingCarried catches a switch to other work that a reset or an amend then hid.
// Both move HEAD off a commit and keep its files.
func (h History) checkNothingCarried(ctx context.Context, resetFrom string) error {
	if resetFrom == h.Start {
		return nil
	}
	own, err := countCommits(ctx, h.Git, resetFrom, append([]string{h.Start}, h.Before...))
	if err != nil {
		return err
	}
	theirs := fmt.Sprint(resetFrom, "~", own)
	differs, err := h.Git.ChangedPaths(ctx, theirs, h.Tree)
	if err != nil {
		// The steps' commits go back to no other, or `git gc` has dropped them.
		return nil
	}
	carried := slices.DeleteFunc(slices.Clone(h.Changed), func(path string) bool { return slices.Contains(differs, path) })
	if len(carried) > 0 {
		return fmt.Errorf("a step switched to another commit and then reset or amended it, so the workspace has that commit's %s; have the steps stay on the commit that they are given",
			words.Few(carried))
	}
	return nil
}

// checkNothingUndone catches a switch to an older commit. The files then lack what
// came after it, and a commit of them would take that away again.
func (h History) checkNothingUndone(ctx context.Context, moves []move) error {
	dropped, err := h.changedSince(ctx, h.Head, h.Start)
	undone := slices.DeleteFunc(dropped, func(path string) bool { return !slices.Contains(h.Changed, path) })
	if len(undone) > 0 && !onlyCommitted(moves, h.Start) {
		return fmt.Errorf("a step left the workspace at %.10s, which lacks commits that the context began with, so its commit would undo their changes to %s; have the steps stay on the commit that they are given",
			h.Head, words.Few(undone))
	}
	return err
}

// checkNothingBorrowed catches a switch to another branch that is ahead, such as the
// user's unpushed one, or a pull of what colleagues have merged since the run began.
// Those commits would be folded into the context's.
func (h History) checkNothingBorrowed(ctx context.Context) error {
	all, err := countCommits(ctx, h.Git, h.Head, []string{h.Start})
	if all == 0 || err != nil {
		return err
	}
	fetched, err := h.fetchedWith(ctx, fmt.Sprint(h.Head, "~", all-1))
	if err != nil {
		return err
	}
	own, err := countCommits(ctx, h.Git, h.Head, slices.Concat([]string{h.Start}, h.Before, fetched))
	if err == nil && own < all {
		return fmt.Errorf("a step left the workspace on %s from another branch, which would be pushed as this context's work; have the steps stay on the commit that they are given, or take such work with `git merge --no-ff`",
			words.Count(all-own, "commit"))
	}
	return err
}

// changedSince returns the paths that tip has changed since it parted from other.
func (h History) changedSince(ctx context.Context, other, tip string) ([]string, error) {
	fork, err := h.Git.Output(ctx, "merge-base", other, tip)
	if git.ExitedWith(err, 1) {
		// They have no history in common.
		return h.Git.ChangedPaths(ctx, other, tip)
	}
	if err != nil || fork == tip {
		return nil, err
	}
	return h.Git.ChangedPaths(ctx, fork, tip)
}

// commitsOnlyOn returns the commits on the first-parent line of tip that none of the others has.
func commitsOnlyOn(ctx context.Context, g git.Runner, tip string, others []string, options ...string) ([]string, error) {
	input := tip + "\n"
	if len(others) > 0 {
		input += "^" + strings.Join(others, "\n^") + "\n"
	}
	out, err := g.WithInput(input).Output(ctx, append([]string{"rev-list", "--first-parent", "--ignore-missing", "--stdin"}, options...)...)
	return strings.Fields(out), err
}

func countCommits(ctx context.Context, g git.Runner, tip string, others []string) (int, error) {
	commits, err := commitsOnlyOn(ctx, g, tip, others)
	return len(commits), err
}

// KeptRef returns the ref under which lump keeps a commit that a step cut loose.
func KeptRef(commit string) string { return fmt.Sprintf("refs/lump-kept/%.12s", commit) }
