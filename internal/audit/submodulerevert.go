package audit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lump/lump/internal/atomicfile"
	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/merging"
)

// savedIndex is a submodule's index, with what the user had staged or hidden there.
type savedIndex struct {
	path    string
	content []byte
	// time tells git which files it must read again.
	time time.Time
}

// SaveIndexes reads the submodules' indexes for Revert, before the steps run.
func (s *Submodules) SaveIndexes(ctx context.Context) error {
	s.indexes = map[string]savedIndex{}
	for path, before := range s.before {
		if before.head == "" {
			continue
		}
		index, err := readIndex(ctx, s.in(path))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return fmt.Errorf("read the index of the submodule %s: %w", path, err)
		}
		s.indexes[path] = index
	}
	return nil
}

func readIndex(ctx context.Context, g git.Runner) (savedIndex, error) {
	path, err := g.Output(ctx, "rev-parse", "--path-format=absolute", "--git-path", "index")
	if err != nil {
		return savedIndex{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return savedIndex{}, err
	}
	content, err := os.ReadFile(path)
	return savedIndex{path, content, info.ModTime()}, err
}

func (i savedIndex) write() error {
	return errors.Join(atomicfile.Write(i.path, i.content), os.Chtimes(i.path, i.time, i.time))
}

// Revert undoes what steps did to the submodules of the user's checkout, and keeps
// the edits that the user had there. stepAction starts the steps' reflog lines.
func (s *Submodules) Revert(ctx context.Context, stepAction string) error {
	var errs []error
	// In this order, a submodule comes before those inside it.
	for _, path := range slices.Sorted(maps.Keys(s.before)) {
		if err := s.revert(ctx, path, stepAction); err != nil {
			errs = append(errs, fmt.Errorf("put back the submodule %s: %w", path, err))
		}
	}
	return errors.Join(errs...)
}

func (s *Submodules) revert(ctx context.Context, path, stepAction string) error {
	now, before := s.read(ctx, path), s.before[path]
	switch {
	case now.equal(before):
		return nil
	case before.head == "" && before.isClean():
		return s.empty(path)
	case before.tree == "":
		// Nothing is known of its files, so they stay.
		return nil
	case now.pointer != before.pointer:
		if err := s.reattach(path); err != nil {
			return err
		}
		now = s.read(ctx, path)
	}
	if !now.canBeCompared(before) {
		return nil
	}
	if err := s.revertFiles(ctx, path, now); err != nil {
		return err
	}
	if err := revertHead(ctx, s.in(path), before, stepAction); err != nil {
		return err
	}
	if index, isSaved := s.indexes[path]; isSaved {
		return index.write()
	}
	return nil
}

// reattach gives a submodule its .git file again, after a step has removed or replaced that.
func (s *Submodules) reattach(path string) error {
	pointer := s.before[path].pointer
	if pointer == "" {
		return nil
	}
	if !s.isFolder(path) {
		if err := s.empty(path); err != nil || !s.isFolder(path) {
			return err
		}
	}
	file := filepath.Join(s.dir, path, ".git")
	return errors.Join(os.RemoveAll(file), os.WriteFile(file, []byte(pointer), 0o666))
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
func revertHead(ctx context.Context, g git.Runner, before submodule, stepAction string) error {
	if before.head == noCommit {
		return nil
	}
	branch := "refs/heads/" + before.branch
	moveHead := []string{"update-ref", "--no-deref", "HEAD", before.head}
	if before.branch != "" && takeBackBranch(ctx, g, branch, before.head, stepAction) {
		moveHead = []string{"symbolic-ref", "HEAD", branch}
	}
	if err := g.Run(ctx, moveHead...); err != nil || !before.isClean() {
		return err
	}
	// This ends a merge that a step left unfinished.
	return g.Run(ctx, "reset", "--quiet")
}

// takeBackBranch moves a branch back to a commit if only steps have moved it since,
// and reports whether it is there now.
func takeBackBranch(ctx context.Context, g git.Runner, branch, commit, stepAction string) bool {
	tip, _ := g.Output(ctx, "rev-parse", "--quiet", "--verify", branch)
	if tip == commit {
		return true
	}
	for _, m := range movesOf(ctx, g, branch) {
		if m.to == commit {
			return g.Run(ctx, "update-ref", branch, commit, tip) == nil
		}
		if !strings.HasPrefix(m.message, stepAction) {
			break
		}
	}
	return false
}
