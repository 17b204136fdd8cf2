package workspace

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// Clean removes the worktrees that no run is using, and counts them. It first
// calls save with the Leftovers of each that has any.
func (p *Pool) Clean(ctx context.Context, save func(from, to string) error) (int, error) {
	removed, err := p.remove(ctx, func(string) bool { return true }, save)
	if left, _ := os.ReadDir(p.dir); len(left) == 1 {
		_ = removeAll(filepath.Join(p.dir, cachesFolder))
	}
	_ = os.Remove(p.dir) // It stays if a run is using it.
	if err != nil {
		return removed, err
	}
	stranded, err := p.removeStranded(ctx, save)
	return removed + stranded, err
}

// removeStranded removes the worktrees that the repository had before it was moved.
// A pool's folder is named for the repository's path, so no pool has them now.
func (p *Pool) removeStranded(ctx context.Context, save func(from, to string) error) (int, error) {
	records := filepath.Join(p.repo.commonDir, "worktrees")
	entries, _ := os.ReadDir(records)
	removed := 0
	for _, entry := range entries {
		record := filepath.Join(records, entry.Name())
		dir := filepath.Dir(readPointerFile(filepath.Join(record, "gitdir")))
		pool := filepath.Dir(dir)
		// If its git folder is another one that is still there, this repository is a
		// copy, and the worktree is the original's.
		gitDir := readPointerFile(filepath.Join(dir, ".git"))
		if pool == p.dir || filepath.Dir(pool) != filepath.Dir(p.dir) || gitDir != record && exists(gitDir) {
			continue
		}
		w := p.workspace(dir, record, nil)
		// A run that ended in order left it pointing at its own git folder.
		w.crashed = filepath.Base(gitDir) == stepsFolder
		if from, to := w.Leftovers(ctx); from != "" && save != nil {
			if err := save(from, to); err != nil {
				return removed, err
			}
		}
		if err := p.repo.withGitLock(ctx, func() error { return p.delete(dir) }); err != nil {
			return removed, err
		}
		_ = os.Remove(pool)
		removed++
	}
	return removed, nil
}

// remove deletes the unused worktrees that match.
func (p *Pool) remove(ctx context.Context, match func(dir string) bool, save func(from, to string) error) (int, error) {
	// Each worktree that was ever made has a lock file.
	removed := 0
	for n := 1; exists(p.repo.lockPath("worktree."+strconv.Itoa(n))) || exists(p.path(n)); n++ {
		dir := p.path(n)
		if !match(dir) {
			continue
		}
		lock, err := p.lock(n)
		if isHeld(err) {
			continue
		}
		if err != nil {
			return removed, err
		}
		if exists(dir) {
			removed++
		}
		if gitDir := p.gitDirOf(dir); lock.Crashed && gitDir != "" && save != nil {
			w := p.workspace(dir, gitDir, nil)
			w.crashed = true
			if from, to := w.Leftovers(ctx); from != "" {
				err = save(from, to)
			}
			if err != nil {
				lock.leaveAsCrashed()
			}
		}
		// Before the lock was taken, another process may have been making the worktree,
		// which then looked broken. So look again.
		if err == nil && match(dir) {
			err = p.repo.withGitLock(ctx, func() error { return p.delete(dir) })
		}
		lock.Release()
		if err != nil {
			return removed, err
		}
	}
	return removed, nil
}

// delete removes one worktree and git's record of it. `git worktree prune` would
// also drop the user's worktrees on disks that are not mounted.
func (p *Pool) delete(dir string) error {
	records := filepath.Join(p.repo.commonDir, "worktrees")
	entries, _ := os.ReadDir(records)
	for _, entry := range entries {
		record := filepath.Join(records, entry.Name())
		owner := readPointerFile(filepath.Join(record, "gitdir"))
		isHalfMade := owner == "" && entry.Name() == filepath.Base(dir)
		if owner == filepath.Join(dir, ".git") || isHalfMade {
			if err := os.RemoveAll(record); err != nil {
				return err
			}
		}
	}
	return removeAll(dir)
}

func removeAll(dir string) error {
	if err := os.RemoveAll(dir); err == nil {
		return nil
	}
	// Some tools, such as Go's module cache, make folders read-only.
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
