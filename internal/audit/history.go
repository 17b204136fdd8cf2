// Package audit finds what steps did that their context's commit cannot carry, or
// must not: work on other branches or inside other repositories, and changes to the
// user's own refs. Each error names the place and the remedy.
//
// Start at History, Submodules and RefWatch.
package audit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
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
	// Refs has the branches, the remote-tracking ones and the stash, by full name.
	Refs map[string]string
	// Before are the objects that refs pointed at before the steps ran.
	Before []string
	// ResetFrom are the commits that HEAD was at before each reset or new commit, if that is known.
	ResetFrom []string
	// Tree is that of the context's commit, and Changed the paths in which it differs from Start.
	Tree    string
	Changed []string
	// Keep makes the commit of a ref outlive the context, and returns a name for it.
	Keep func(ref, commit string) (string, error)
}

// Check says why the files are not the context's own, whole edit.
func (h History) Check(ctx context.Context) error {
	if h.Head != "" && h.Head != h.Start {
		if err := h.checkNothingUndone(ctx); err != nil {
			return err
		}
		if err := h.checkNothingBorrowed(ctx); err != nil {
			return err
		}
	}
	for _, commit := range h.ResetFrom {
		if err := h.checkNothingCarried(ctx, commit); err != nil {
			return err
		}
	}
	return h.checkNothingLeft(ctx)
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
func (h History) checkNothingUndone(ctx context.Context) error {
	dropped, err := h.changedSince(ctx, h.Head, h.Start)
	undone := slices.DeleteFunc(dropped, func(path string) bool { return !slices.Contains(h.Changed, path) })
	if len(undone) > 0 && !h.onlyCommitted(ctx) {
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

// checkNothingLeft catches work that a step committed or stashed, and then left.
func (h History) checkNothingLeft(ctx context.Context) error {
	known := append([]string{h.Start}, h.Before...)
	if h.Head != "" {
		known = append(known, h.Head)
	}
	for ref, commit := range h.Refs {
		if strings.HasPrefix(ref, "refs/remotes/") {
			known = append(known, commit)
		}
	}
	isKnown := make(map[string]bool, len(known))
	for _, commit := range known {
		isKnown[commit] = true
	}
	for _, ref := range slices.Sorted(maps.Keys(h.Refs)) {
		// Agents often stash or leave a try that they give up. It matters only if it is all there is.
		isBranch := strings.HasPrefix(ref, "refs/heads/")
		if isKnown[h.Refs[ref]] || !isBranch && len(h.Changed) > 0 {
			continue
		}
		if err := h.checkRef(ctx, ref, known); err != nil {
			return err
		}
	}
	return nil
}

func (h History) checkRef(ctx context.Context, ref string, known []string) error {
	commit := h.Refs[ref]
	if own, err := countCommits(ctx, h.Git, commit, known); own == 0 || err != nil {
		return err
	}
	paths, err := h.changedSince(ctx, h.Start, commit)
	missing := slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(h.Changed, path) })
	if err != nil || len(missing) == 0 && ref != stashRef {
		return err
	}
	kept, err := h.Keep(ref, commit)
	switch {
	case err != nil:
		return err
	case ref == stashRef:
		return fmt.Errorf("a step left its work in the stash, and none in the workspace; have it end with `git stash pop`; `git stash apply %s` brings the work back", kept)
	case !strings.HasPrefix(ref, "refs/heads/"):
		return fmt.Errorf("a step committed its work and then switched away from it; have the steps end where their work is; `git log -p %s` shows it", kept)
	}
	return fmt.Errorf("a step left work on the branch %s, and the workspace lacks its changes to %s; have the steps end where their work is; `git log -p %s` shows it",
		strings.TrimPrefix(ref, "refs/heads/"), words.Few(missing), kept)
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

// countCommits returns how many commits on the first-parent line of tip none of the others has.
func countCommits(ctx context.Context, g git.Runner, tip string, others []string) (int, error) {
	input := tip + "\n"
	if len(others) > 0 {
		input += "^" + strings.Join(others, "\n^") + "\n"
	}
	out, err := g.WithInput(input).Output(ctx, "rev-list", "--count", "--first-parent", "--ignore-missing", "--stdin")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(out)
}

// KeptRef returns the ref under which lump keeps a commit that a step cut loose.
func KeptRef(commit string) string { return fmt.Sprintf("refs/lump-kept/%.12s", commit) }
