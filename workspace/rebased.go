package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// searchDepth is how many commits of the base branch are tried as a rebased branch's
// former start: so many before its present one, and so many before its first commit was made.
const searchDepth = 50

// AcceptRebase returns a branch with its commits marked as Own if they are lump's
// markers and were only rebased, as a forge's "Update branch" does. Any other branch
// comes back as it is.
//
// A rebase changes each commit's tree, and not the trailer that names it. So this looks
// for a commit of the base branch on which the same changes give the trees in the trailers.
func (r *Repo) AcceptRebase(ctx context.Context, branch Branch) (Branch, error) {
	isNoMarker := func(c Commit) bool {
		return len(c.Markers) != 1 || len(c.Parents) != 1 || trailer(c.message, treeTrailer) == ""
	}
	isChanged := func(c Commit) bool { return !c.Own }
	if branch.Fork.ID == "" || slices.ContainsFunc(branch.Commits, isNoMarker) || !slices.ContainsFunc(branch.Commits, isChanged) {
		return branch, nil
	}
	starts, err := r.formerStarts(ctx, branch)
	if err != nil {
		return branch, err
	}
	for _, start := range starts {
		switch err := r.replay(ctx, branch, start); {
		case err == nil:
			return branch.accepted(), nil
		case !errors.Is(err, ErrConflict):
			return branch, err
		}
	}
	return branch, nil
}

func (r *Repo) formerStarts(ctx context.Context, branch Branch) ([]Commit, error) {
	var starts []Commit
	seen := map[string]bool{branch.Fork.ID: true}
	for _, until := range []string{fmt.Sprint("--min-age=", branch.Commits[0].Authored), "--skip=1"} {
		out, err := r.git.Output(ctx, "rev-list", "--first-parent", fmt.Sprint("--max-count=", searchDepth), until, "--no-commit-header", "--format=%H %T", branch.Fork.ID, "--")
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(out) {
			id, tree, _ := strings.Cut(strings.TrimSpace(line), " ")
			if !seen[id] {
				seen[id] = true
				starts = append(starts, Commit{ID: id, Tree: tree})
			}
		}
	}
	return starts, nil
}

// replay returns an ErrConflict unless a rebase from start explains each of a branch's commits.
func (r *Repo) replay(ctx context.Context, branch Branch, start Commit) error {
	former, parent := start, branch.Fork
	for _, c := range branch.Commits {
		tree, err := r.apply(ctx, c, former)
		if err != nil {
			return err
		}
		if tree != trailer(c.message, treeTrailer) {
			return ErrConflict
		}
		original := Commit{Tree: tree, Parents: []string{former.ID}}
		original.ID, err = r.writeCommit(ctx, Draft{Tree: tree, Parents: original.Parents, Message: "lump: replaying\n", Scratch: true})
		if err != nil {
			return err
		}
		// An edit that undoes one of the base's changes leaves no trace on the old start.
		// It shows only on the way back.
		tree, err = r.apply(ctx, original, parent)
		if err != nil {
			return err
		}
		if tree != c.Tree {
			return ErrConflict
		}
		former, parent = original, c
	}
	return nil
}

func (b Branch) accepted() Branch {
	b.Commits = slices.Clone(b.Commits)
	parent := b.Fork
	for i := range b.Commits {
		c := &b.Commits[i]
		c.Own = true
		c.Empty = c.Tree == parent.Tree
		c.rebased = true
		parent = *c
	}
	return b
}
