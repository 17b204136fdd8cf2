package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

const worktreeName = "lump-"

// Pool lends detached worktrees under the user's cache folder. They outlive a
// run, because resetting one costs a tenth of making one and keeps its ignored
// files, such as installed packages. It is safe for concurrent use.
type Pool struct {
	repo *Repo
	dir  string

	// mu guards the fields below.
	mu   sync.Mutex
	idle []*Workspace
	// locks has the lock of each worktree that this pool uses, by its number.
	locks map[int]*Lock
}

// Pool returns the repository's pool, without the worktrees that a crash or a
// deleted cache left broken.
func (r *Repo) Pool(ctx context.Context) (*Pool, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, fmt.Errorf("find a folder for worktrees: %w; set XDG_CACHE_HOME", err)
	}
	dir := filepath.Join(cache, "lump", "worktrees", Slug(filepath.Base(r.root))+"-"+digest(r.commonDir))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make a folder for worktrees: %w; set XDG_CACHE_HOME to one that you can write", err)
	}
	// Git records a worktree's path with its links resolved, and the two are compared later.
	dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	p := &Pool{repo: r, dir: dir, locks: map[int]*Lock{}}
	_, err = p.remove(ctx, func(dir string) bool { return p.gitDirOf(dir) == "" }, nil)
	return p, err
}

// Get lends a worktree. Reset it before use.
func (p *Pool) Get(ctx context.Context, at Commit) (*Workspace, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 {
		w := p.idle[len(p.idle)-1]
		p.idle = p.idle[:len(p.idle)-1]
		if w.Intact() {
			return w, nil
		}
	}
	for n := 1; ; n++ {
		if p.locks[n] != nil {
			continue
		}
		lock, err := p.lock(n)
		if isHeld(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		p.locks[n] = lock
		w, err := p.open(context.WithoutCancel(ctx), p.path(n), at)
		if err == nil {
			w.crashed = lock.Crashed
		}
		return w, err
	}
}

// Put takes back a worktree.
func (p *Pool) Put(w *Workspace) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w.filesMatchHead = false
	p.idle = append(p.idle, w)
}

// Abandon takes back a worktree whose edits could not be saved. The next run
// finds them as Leftovers.
func (p *Pool) Abandon(w *Workspace) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for n, lock := range p.locks {
		if p.path(n) == w.dir {
			// The lock's file now keeps this process's name, as after a crash.
			lock.holderFile = nil
		}
	}
}

// Close unlocks the pool's worktrees.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, lock := range p.locks {
		lock.Release()
	}
}

// Clean removes the worktrees that no run is using, and counts them. It first
// calls save with the Leftovers of each that has any.
func (p *Pool) Clean(ctx context.Context, save func(from, to string) error) (int, error) {
	removed, err := p.remove(ctx, func(string) bool { return true }, save)
	_ = os.Remove(p.dir) // It stays if a run is using it.
	return removed, err
}

func (p *Pool) path(n int) string { return filepath.Join(p.dir, worktreeName+strconv.Itoa(n)) }

func (p *Pool) lock(n int) (*Lock, error) {
	return acquire(p.repo.lockPath("worktree."+strconv.Itoa(n)), "worktree", "lump run")
}

func (p *Pool) open(ctx context.Context, dir string, at Commit) (*Workspace, error) {
	missing := p.gitDirOf(dir) == ""
	if missing {
		// git worktree add reads the other worktrees' folders and fails on a half-made
		// one, so only one may run at a time.
		err := p.repo.withGitLock(ctx, func() error {
			if err := p.delete(dir); err != nil {
				return err
			}
			return p.repo.git.Run(ctx, "worktree", "add", "--quiet", "--detach", "--no-checkout", dir, at.ID)
		})
		if err != nil {
			return nil, fmt.Errorf("make a worktree: %w", err)
		}
	}
	w := p.repo.workspace(dir, p.gitDirOf(dir))
	w.empty = missing
	if w.gitDir == "" {
		return nil, w.vanished()
	}
	// If the user's checkout is sparse, a new worktree is too. Contexts come from the
	// whole tree, so remove those settings.
	for _, name := range []string{"info/sparse-checkout", "config.worktree"} {
		_ = os.Remove(filepath.Join(w.gitDir, name))
	}
	w.RemoveGitLocks()
	return w, nil
}

// gitDirOf returns the git folder of a sound worktree, or "".
func (p *Pool) gitDirOf(dir string) string {
	gitDir := readPointerFile(filepath.Join(dir, ".git"))
	isOurs := filepath.Dir(gitDir) == filepath.Join(p.repo.commonDir, "worktrees")
	if !isOurs {
		return ""
	}
	read := func(name string) string { return readPointerFile(filepath.Join(gitDir, name)) }
	pointsBack := read("gitdir") == filepath.Join(dir, ".git")
	// Git keeps a worktree "locked" until it is completely made.
	isComplete := read("HEAD") != "" && read("commondir") != "" && !exists(filepath.Join(gitDir, "locked"))
	if !pointsBack || !isComplete {
		return ""
	}
	return gitDir
}

// readPointerFile returns the path that one of git's pointer files holds, or "".
func readPointerFile(file string) string {
	content, _ := os.ReadFile(file)
	path := strings.TrimPrefix(strings.TrimSpace(string(content)), "gitdir: ")
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(file), path)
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
			w := p.repo.workspace(dir, gitDir)
			w.crashed = true
			if from, to := w.Leftovers(ctx); from != "" {
				err = save(from, to)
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
