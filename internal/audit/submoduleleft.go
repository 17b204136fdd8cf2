package audit

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/lump/lump/internal/git"
)

// submoduleRefs is how the refs of a submodule stood before a context.
type submoduleRefs struct {
	// commits are those of its refs and of its stash.
	commits []string
	// moves is how many entries HEAD's reflog had.
	moves int
}

func readRefs(ctx context.Context, g git.Runner) (map[string]string, error) {
	return g.Refs(ctx, "refs/heads", "refs/remotes", stashRef)
}

// NoteRefs reads the refs of those that are checked out, for Left.
func (s *Submodules) NoteRefs(ctx context.Context) {
	s.refs = map[string]submoduleRefs{}
	for path, before := range s.before {
		if !before.hasCommit() {
			continue
		}
		g := s.in(path)
		// Git has just read that repository, so this does not fail.
		refs, _ := readRefs(ctx, g)
		commits := slices.Collect(maps.Values(refs))
		for _, entry := range movesOf(ctx, g, stashRef) {
			commits = append(commits, entry.to)
		}
		s.refs[path] = submoduleRefs{commits: commits, moves: countMoves(ctx, g)}
	}
}

// Left is History.Left for the submodules, without what their remotes have.
func (s *Submodules) Left(ctx context.Context) ([]LeftWork, error) {
	if s.refs == nil {
		return nil, nil
	}
	var left []LeftWork
	for _, path := range slices.Sorted(maps.Keys(s.before)) {
		found, err := s.leftIn(ctx, path)
		if err != nil {
			return nil, fmt.Errorf("in the submodule %s: %w", path, err)
		}
		for _, work := range found {
			if work.isStash || !s.isPublished(ctx, path, work.Commit) {
				work.Submodule = path
				left = append(left, work)
			}
		}
	}
	return left, nil
}

func (s *Submodules) leftIn(ctx context.Context, path string) ([]LeftWork, error) {
	if !s.isFolder(path) {
		return nil, nil
	}
	g := s.in(path)
	refs, err := readRefs(ctx, g)
	if err != nil {
		// It is not checked out.
		return nil, nil
	}
	before, wasCheckedOut := s.refs[path]
	isOld := func(commit string) bool { return slices.Contains(before.commits, commit) }
	maps.DeleteFunc(refs, func(ref, commit string) bool { return isOld(commit) || s.isUsersRef(ctx, path, ref) })
	moves := countMoves(ctx, g)
	if len(refs) == 0 && moves == before.moves {
		return nil, nil
	}
	now := s.read(ctx, path)
	if !now.hasCommit() {
		return nil, nil
	}
	history := History{Git: g, Start: s.before[path].head, Head: now.head, Refs: refs, Before: before.commits, EarlierMoves: before.moves}
	if !wasCheckedOut {
		history.Start = now.head
		history.EarlierMoves = moves - s.countStepsMoves(ctx, g)
	}
	if !s.hasObject(ctx, path, history.Start) {
		// A step has put another repository in its place.
		history.Start = now.head
	}
	if history.Changed, err = g.ChangedPaths(ctx, history.Start, now.head); err != nil {
		return nil, err
	}
	return history.Left(ctx)
}

// isUsersRef reports whether a ref that NoteRefs did not see is the user's: they moved it
// meanwhile, or had it in a submodule that was not checked out. CheckRefs sees to their stash.
func (s *Submodules) isUsersRef(ctx context.Context, path, ref string) bool {
	if s.users == nil || strings.HasPrefix(ref, "refs/remotes/") {
		return false
	}
	moves := movesOf(ctx, s.in(path), ref)
	if len(moves) == 0 {
		return true
	}
	// Git does not note who made a branch.
	isNew := s.IsUsers(path) && strings.HasPrefix(moves[0].message, "branch: ")
	return !isNew && !strings.HasPrefix(moves[0].message, s.stepAction)
}

// countStepsMoves returns how many of the latest entries of HEAD's reflog come from steps.
func (s *Submodules) countStepsMoves(ctx context.Context, g git.Runner) int {
	moves := movesOf(ctx, g, "HEAD")
	if others := slices.IndexFunc(moves, func(m move) bool { return !strings.HasPrefix(m.message, s.stepAction) }); others >= 0 {
		return others
	}
	return len(moves)
}

// WriteLeft writes work that was left in a submodule as Patch would.
func (s *Submodules) WriteLeft(ctx context.Context, out io.Writer, work LeftWork) error {
	path := work.Submodule
	g := s.in(path)
	start := s.before[path].head
	if !s.hasObject(ctx, path, start) {
		start = "HEAD"
	}
	fork, err := forkOf(ctx, g, start, work.Commit)
	if err != nil {
		return err
	}
	if err := g.CopyTo(ctx, out, append(diffIn(path), fork, work.Commit, "--")...); err != nil {
		return err
	}
	// The third parent of a stash has the files that were not tracked.
	newFiles := work.Commit + "^3"
	if !work.isStash || !s.hasObject(ctx, path, newFiles) {
		return nil
	}
	return g.CopyTo(ctx, out, append(diffIn(path), "--root", "--no-commit-id", newFiles, "--")...)
}
