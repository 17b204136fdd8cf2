package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/merging"
)

// Revert undoes what steps did to some submodules of the user's checkout, and to those
// inside them. It keeps the edits that the user had there. One that was not checked out
// may stay so, at any commit, if it has no edits.
func (s *Submodules) Revert(ctx context.Context, paths []string) error {
	var errs []error
	// In this order, a submodule comes before those inside it.
	for _, path := range slices.Sorted(maps.Keys(s.before)) {
		if !slices.ContainsFunc(paths, func(wanted string) bool { return isAtOrBelow(path, wanted) }) {
			continue
		}
		if err := s.revert(ctx, path); err != nil {
			errs = append(errs, fmt.Errorf("put back the submodule %s: %w", path, err))
		}
	}
	return errors.Join(errs...)
}

// Refill checks out again those whose removal has been undone, since git gives back
// only an empty folder. restored are the paths that are again as the commit has them.
func (s *Submodules) Refill(ctx context.Context, restored []string) error {
	for _, path := range s.paths {
		if !slices.Contains(restored, path) || !s.before[path].hasCommit() || !s.read(ctx, path).isEmpty() {
			continue
		}
		if err := s.refill(ctx, path); err != nil {
			return fmt.Errorf("a step removed the submodule %s, and lump cannot check it out again; have the steps leave it alone: %w", path, err)
		}
	}
	return nil
}

func (s *Submodules) refill(ctx context.Context, path string) error {
	if s.IsUsers(path) && s.users[path].hasGitDir() {
		return s.Revert(ctx, []string{path})
	}
	g := s.git.In(s.dir)
	if _, isDeclared := g.SubmoduleName(ctx, path); !isDeclared {
		return errors.New("its entry in .gitmodules is gone")
	}
	return g.UpdateSubmodules(ctx, []string{path})
}

func (s *Submodules) revert(ctx context.Context, path string) error {
	if err := s.reattach(ctx, path); err != nil {
		return err
	}
	now, before := s.read(ctx, path), s.before[path]
	switch {
	case before.isEmpty() && !s.isFolder(path):
		return s.empty(path)
	case now.equal(before):
		return s.restoreIndex(ctx, path)
	case before.isEmpty() && now.isClean() && slices.Contains(s.paths, path):
		return nil
	case before.isEmpty():
		return s.empty(path)
	case !s.canBeCompared(ctx, path, now):
		// Nothing is known of its files, so they stay.
		return nil
	}
	if err := s.revertFiles(ctx, path, now); err != nil {
		return err
	}
	if err := s.revertHead(ctx, path); err != nil {
		return err
	}
	return s.restoreIndex(ctx, path)
}

func (s *Submodules) revertFiles(ctx context.Context, path string, now submodule) error {
	dir := filepath.Join(s.dir, path)
	// Restoring a .gitignore brings to light the files that a step made it hide.
	const mostRounds = 8
	for range mostRounds {
		changed, _, err := s.changedFiles(ctx, path, now)
		if err != nil {
			return err
		}
		// A submodule inside it is put back by itself.
		changed = slices.DeleteFunc(changed, func(file string) bool { return s.Has(path + "/" + file) })
		if err := merging.New(s.in(path)).Write(ctx, dir, now.tree, s.before[path].tree, changed); err != nil {
			return err
		}
		for _, inner := range now.repositories {
			if err := os.RemoveAll(filepath.Join(dir, inner)); err != nil {
				return err
			}
		}
		if !slices.ContainsFunc(changed, filescan.IsIgnoreFile) {
			break
		}
		if now = s.read(ctx, path); now.tree == "" {
			break
		}
	}
	return nil
}

// revertHead goes back to a submodule's branch, and takes the steps' commits off it. If
// someone else has moved that branch, it stays, and HEAD is detached.
func (s *Submodules) revertHead(ctx context.Context, path string) error {
	g, before := s.in(path), s.before[path]
	if before.head == noCommit {
		return nil
	}
	branch := "refs/heads/" + before.branch
	moveHead := []string{"update-ref", "--no-deref", "HEAD", before.head}
	if before.branch != "" && s.takeBackBranch(ctx, path, branch) {
		moveHead = []string{"symbolic-ref", "HEAD", branch}
	}
	if err := g.Run(ctx, moveHead...); err != nil || !before.isClean() {
		return err
	}
	// This ends a merge that a step left unfinished.
	return g.Run(ctx, "reset", "--quiet")
}

// takeBackBranch moves a submodule's branch back to where it was, if only steps and the
// setup have moved it since, and reports whether it is there now.
func (s *Submodules) takeBackBranch(ctx context.Context, path, branch string) bool {
	g, commit := s.in(path), s.before[path].head
	tip, _ := g.Output(ctx, "rev-parse", "--quiet", "--verify", branch)
	if tip == commit {
		return true
	}
	since := commit
	if s.IsUsers(path) {
		since = cmp.Or(s.users[path].setupTip, commit)
		s.users[path].setupTip = ""
	}
	moves := movesSince(ctx, g, branch, since)
	isOthers := func(m move) bool { return !strings.HasPrefix(m.message, s.stepAction) }
	if len(moves) == 0 && tip != since || slices.ContainsFunc(moves, isOthers) {
		return false
	}
	return g.Run(ctx, "update-ref", branch, commit, tip) == nil
}
