package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/lump/lump/internal/githooks"
	"github.com/lump/lump/internal/plainfile"
	"github.com/lump/lump/internal/sandbox"
	"github.com/lump/lump/internal/stepgit"
	"github.com/lump/lump/internal/worktree"
)

const worktreeName = "lump-"

// Pool lends detached worktrees under the user's cache folder. They outlive a
// run, because resetting one costs a tenth of making one and keeps its ignored
// files, such as installed packages. It is safe for concurrent use.
type Pool struct {
	// Sparse, if not empty, has the only folders to check out, as clean paths from the
	// top. The files directly in the folders above them come along. Set it before the first Get.
	Sparse []string
	// Sandboxes, if not nil, starts one for each worktree. The engine sets it, before the first Get.
	Sandboxes *sandbox.Set

	repo *Repo
	dir  string

	templateMu sync.Mutex // guards template
	template   *stepgit.Template

	// mu guards the fields below.
	mu   sync.Mutex
	idle []*Workspace
	// opened has all the worktrees that the pool has lent.
	opened []*Workspace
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
		if p.locks[n] != nil || p.isOtherKind(p.path(n)) {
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
		if err != nil {
			if lock.Crashed {
				// Its leftovers are not saved yet.
				lock.leaveAsCrashed()
			}
			return nil, err
		}
		w.crashed = lock.Crashed
		p.opened = append(p.opened, w)
		return w, nil
	}
}

// Put takes back a worktree.
func (p *Pool) Put(w *Workspace) {
	p.mu.Lock()
	defer p.mu.Unlock()
	site := w.site.(*worktreeSite)
	site.putAway()
	// The next user may start at the same commit, and must still get a Reset.
	w.head = Commit{}
	p.idle = append(p.idle, w)
}

// Abandon takes back a worktree whose edits could not be saved. The next run
// finds them as Leftovers.
func (p *Pool) Abandon(w *Workspace) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for n, lock := range p.locks {
		if p.path(n) == w.dir {
			lock.leaveAsCrashed()
		}
	}
}

// Close unlocks the pool's worktrees.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, w := range p.opened {
		w.site.(*worktreeSite).close()
	}
	p.opened = nil
	for _, lock := range p.locks {
		lock.Release()
	}
}

func (p *Pool) path(n int) string { return filepath.Join(p.dir, worktreeName+strconv.Itoa(n)) }

func (p *Pool) lock(n int) (*Lock, error) {
	return acquire(p.repo.lockPath("worktree."+strconv.Itoa(n)), "worktree", "lump run")
}

func (p *Pool) open(ctx context.Context, dir string, at Commit) (*Workspace, error) {
	// Another run may have made it, as the other kind, just before the lock was taken.
	if p.gitDirOf(dir) == "" || p.isOtherKind(dir) {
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
	w := p.workspace(dir, p.gitDirOf(dir), nil)
	if w.gitDir == "" {
		return nil, fmt.Errorf("the worktree %s %w", dir, worktree.ErrVanished)
	}
	// If the user's checkout is sparse, a new worktree gets those settings too.
	_ = os.Remove(filepath.Join(w.gitDir, "config.worktree"))
	// git-crypt looks for its keys in each worktree's own git folder.
	if keys := filepath.Join(p.repo.gitDir, "git-crypt"); exists(keys) {
		link := filepath.Join(w.gitDir, "git-crypt")
		_ = os.Remove(link)
		_ = os.Symlink(keys, link)
	}
	w.RemoveGitLocks()
	// A run that was cut off has left it pointing at its steps' git folder. Leftovers needs that folder's filters.
	if p.Sandboxes == nil {
		if w.Intact() {
			_ = pointAt(w.dir, w.gitDir)
		}
		return w, nil
	}
	w.site.(*worktreeSite).close()
	box, err := p.startSandbox(ctx, dir, w.gitDir)
	if err != nil {
		return nil, err
	}
	return p.workspace(dir, w.gitDir, box), nil
}

// stepsTemplate returns what the steps' git folders start from. It reads the
// repository once, so all contexts of a run see the same.
func (p *Pool) stepsTemplate(ctx context.Context) (*stepgit.Template, error) {
	p.templateMu.Lock()
	defer p.templateMu.Unlock()
	if p.template != nil {
		return p.template, nil
	}
	r := p.repo
	source := stepgit.Source{Git: r.git, Root: r.root, GitDir: r.gitDir, CommonDir: r.commonDir, ForSandbox: p.Sandboxes != nil}
	hooksPath := r.config["core.hookspath"]
	var err error
	switch {
	case hooksPath == "":
		source.HooksDir = filepath.Join(r.commonDir, "hooks")
	case filepath.IsAbs(hooksPath) || strings.HasPrefix(hooksPath, "~"):
		source.HooksDir, err = githooks.Dir(ctx, r.git)
	}
	if err != nil {
		return nil, err
	}
	p.template, err = stepgit.ReadTemplate(ctx, source)
	return p.template, err
}

// gitDirOf returns the git folder of a sound worktree, or "".
func (p *Pool) gitDirOf(dir string) string {
	gitDir := strings.TrimSuffix(readPointerFile(filepath.Join(dir, ".git")), "/"+stepsFolder)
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
	content, _ := plainfile.Read(file)
	path := strings.TrimPrefix(strings.TrimSpace(string(content)), "gitdir: ")
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(file), path)
}
