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
	// commits are those of its branches and of its stash.
	commits []string
	// moves is the end of HEAD's reflog.
	moves []move
}

func readRefs(ctx context.Context, g git.Runner) (map[string]string, error) {
	return g.Refs(ctx, "refs/heads", stashRef)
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
		s.refs[path] = submoduleRefs{commits: commits, moves: MarkOf(ctx, g, "HEAD")}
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
	moves := MarkOf(ctx, g, "HEAD")
	if !wasCheckedOut {
		before.moves = s.beforeSteps(moves)
	}
	if len(refs) == 0 && slices.Equal(moves, before.moves) {
		return nil, nil
	}
	now := s.read(ctx, path)
	if !now.hasCommit() {
		return nil, nil
	}
	history := History{Git: g, Start: s.before[path].head, Head: now.head, Refs: refs, Before: before.commits, earlier: before.moves, Tree: now.head}
	if !s.hasObject(ctx, path, history.Start) {
		// A step has checked it out, or put another repository in its place.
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
	if s.users == nil {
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

// beforeSteps returns a reflog without its latest entries, as far as those come from steps.
func (s *Submodules) beforeSteps(moves []move) []move {
	for len(moves) > 0 && strings.HasPrefix(moves[0].message, s.stepAction) {
		moves = moves[1:]
	}
	return moves
}

// KeepLeft gives work in a submodule a ref there, and returns its name.
func (s *Submodules) KeepLeft(ctx context.Context, work LeftWork) (string, error) {
	return setKeptRef(ctx, s.in(work.Submodule), work.Commit)
}

// WriteBundle writes a ref of a submodule with the commits that its remotes lack.
func (s *Submodules) WriteBundle(ctx context.Context, out io.Writer, path, ref string) error {
	return s.in(path).CopyTo(ctx, out, "bundle", "create", "--quiet", "-", ref, "--not", "--remotes")
}
