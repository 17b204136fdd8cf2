package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/words"
)

// LeftWork is something that steps committed or stashed, and that their workspace lacks.
type LeftWork struct {
	// Submodule is the path of the one that has it, or "".
	Submodule string
	Commit    string
	// Branch is "" for work in the stash or on no branch.
	Branch  string
	isStash bool
	// missing are the paths that it changes and the workspace does not.
	missing []string
}

// IsMissed reports whether a context's commit would be incomplete without the work.
//
// Agents often stash a try that they give up, or leave it on no branch. They also take a
// branch's edits over and go on with them. Such work matters only if it is all there is.
func (work LeftWork) IsMissed(isUnchanged bool) bool {
	return isUnchanged || work.Branch != "" && len(work.missing) > 0
}

// Left returns the work that the steps left, with that on branches first.
func (h History) Left(ctx context.Context) ([]LeftWork, error) {
	known := append([]string{h.Start, cmp.Or(h.Head, h.Start)}, h.Before...)
	isSeen := make(map[string]bool, len(known))
	for _, commit := range known {
		isSeen[commit] = true
	}
	moves := h.moves(ctx)
	var left []LeftWork
	for _, work := range h.placesOfWork(ctx, moves) {
		if isSeen[work.Commit] {
			continue
		}
		isSeen[work.Commit] = true
		commits, err := commitsOnlyOn(ctx, h.Git, work.Commit, known, "--not", "--remotes")
		if err != nil {
			return nil, err
		}
		if len(commits) == 0 || !h.isStepsOwn(ctx, work, commits, moves) {
			continue
		}
		lacking, err := h.lackingOf(ctx, work.Commit)
		if err != nil {
			return nil, err
		}
		// The new files of a stash are not among its own changes.
		if len(lacking) > 0 || work.isStash {
			work.missing = slices.DeleteFunc(lacking, func(path string) bool { return slices.Contains(h.Changed, path) })
			left = append(left, work)
			known = append(known, work.Commit)
		}
	}
	return left, nil
}

// isStepsOwn reports whether the steps made the work, and did not just look at it. commits are its own.
func (h History) isStepsOwn(ctx context.Context, work LeftWork, commits []string, moves []move) bool {
	if work.isStash || slices.ContainsFunc(moves, func(m move) bool { return m.madeCommit() && slices.Contains(commits, m.to) }) {
		return true
	}
	// A branch's commits may also come from another worktree or clone of theirs.
	return work.Branch != "" && !h.isCopyOfOthers(ctx, work.Branch)
}

// isCopyOfOthers reports whether a branch is as it was fetched, or made from a tag.
func (h History) isCopyOfOthers(ctx context.Context, branch string) bool {
	moves := movesOf(ctx, h.Git, "refs/heads/"+branch)
	if len(moves) == 0 {
		return false
	}
	source, isNew := strings.CutPrefix(moves[0].message, "branch: Created from ")
	return moves[0].isFetch() || isNew && h.Git.Run(ctx, "show-ref", "--quiet", "--tags", "--", source) == nil
}

// lackingOf returns the paths that a commit has changed, and that are otherwise in the workspace.
func (h History) lackingOf(ctx context.Context, commit string) ([]string, error) {
	paths, err := h.changedSince(ctx, h.Start, commit)
	if err != nil {
		return nil, err
	}
	differs, err := h.Git.ChangedPaths(ctx, commit, h.Tree)
	return slices.DeleteFunc(paths, func(path string) bool { return !slices.Contains(differs, path) }), err
}

// placesOfWork returns the branches, the entries of the stash, and the commits that HEAD switched away from.
func (h History) placesOfWork(ctx context.Context, moves []move) []LeftWork {
	var places []LeftWork
	for _, ref := range slices.Sorted(maps.Keys(h.Refs)) {
		if branch, isBranch := strings.CutPrefix(ref, "refs/heads/"); isBranch {
			places = append(places, LeftWork{Commit: h.Refs[ref], Branch: branch})
		}
	}
	if h.Refs[stashRef] != "" {
		for _, entry := range movesOf(ctx, h.Git, stashRef) {
			places = append(places, LeftWork{Commit: entry.to, isStash: true})
		}
	}
	for _, m := range moves {
		// A rebase usually takes the work along.
		if m.isSwitch() || m.startsRebase() && len(h.Changed) == 0 {
			places = append(places, LeftWork{Commit: m.from})
		}
	}
	return places
}

// Place is where left work is kept.
type Place struct {
	// Name is a ref or a branch that has its commit.
	Name string
	// Bundle is the file that has that ref, or "" if the user's repository has it.
	Bundle string
}

// Explain says what the steps did, and how to get the work back in the user's checkout at root.
func (work LeftWork) Explain(root string, place Place) string {
	git := "git"
	if work.Submodule != "" {
		git += " -C " + words.Quote(filepath.Join(root, work.Submodule))
	}
	command, effect := git+" log -p "+words.Quote(place.Name), "shows it"
	if work.isStash {
		command, effect = git+" stash apply "+place.Name, "brings it back"
	}
	if place.Bundle != "" {
		command = fmt.Sprintf("%s fetch %s %s:%[3]s && %s", git, words.Quote(place.Bundle), place.Name, command)
		effect += ", if you have the submodule checked out and up to date"
	}
	return fmt.Sprintf("%s; %s; `%s` %s", work.describe(), work.advice(), command, effect)
}

func (work LeftWork) describe() string {
	in := ""
	if work.Submodule != "" {
		in = "in the submodule " + work.Submodule + ", "
	}
	switch {
	case work.isStash:
		return in + "a step left its work in the stash"
	case work.Branch == "":
		return in + "a step committed its work and then switched away from it"
	case len(work.missing) == 0:
		return in + "a step left work on the branch " + work.Branch
	}
	return fmt.Sprintf("%sa step left work on the branch %s, and the workspace lacks its changes to %s", in, work.Branch, words.Few(work.missing))
}

func (work LeftWork) advice() string {
	switch {
	case work.Submodule != "":
		return "to change a submodule, run a lump in its own repository"
	case work.isStash:
		return "have it end with `git stash pop`"
	}
	return "have the steps end where their work is"
}
