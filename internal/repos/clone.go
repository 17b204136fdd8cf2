package repos

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/defaults"
	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/giturl"
	"github.com/lump/lump/workspace"
)

// errEmpty is a repository that has no branch.
var errEmpty = errors.New(isEmpty)

// lockPoll is how often a clone's lock is tried.
const lockPoll = 20 * time.Millisecond

// store is where the clones are. One is in the cache while the remote has all that it
// holds, and in the state folder otherwise. So the cache may be deleted at any time.
type store struct{ cache, state string }

func openStore() (store, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return store{}, fmt.Errorf("find a folder for clones: %w; set XDG_CACHE_HOME", err)
	}
	state, err := StateDir()
	return store{cache: filepath.Join(cache, "lump", "repos"), state: filepath.Join(state, "repos")}, err
}

// StateDir returns the folder for what lump must not lose, and has no repository to keep in.
func StateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "lump"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("find a folder for work that is not pushed: %w; set XDG_STATE_HOME", err)
	}
	return filepath.Join(home, ".local", "state", "lump"), nil
}

// clone is the two places that a repository's clone may be in.
type clone struct {
	repository
	cached, working string
	// folder holds working, the records and the locks, which stay when the clone moves.
	folder string
}

func (s store) cloneOf(r repository) clone {
	identity := giturl.Identity(r.address)
	key := fmt.Sprintf("%s-%.6x", workspace.Slug(nameOf(r.address)), sha256.Sum256([]byte(identity)))
	folder := filepath.Join(s.state, key)
	return clone{repository: r, cached: filepath.Join(s.cache, key), working: filepath.Join(folder, "clone"), folder: folder}
}

// holdsWork reports whether the clone may have something that the remote lacks.
func (c clone) holdsWork() bool { return exists(c.working) }

// isCached reports whether the cache has the clone. A deletion that was cut short may
// have left a part of it, and that does not count.
func (c clone) isCached() bool {
	isMissing := func(name string) bool {
		// The records are behind a link, which may lead nowhere yet.
		_, err := os.Lstat(filepath.Join(c.cached, ".git", name))
		return err != nil
	}
	return !slices.ContainsFunc([]string{"HEAD", "config", "objects", "refs", "lump/records"}, isMissing)
}

func (c clone) lock(name string) *flock.Flock {
	return flock.New(filepath.Join(c.folder, name+".lock"))
}

// access says what a clone is opened for.
type access int

const (
	toRead access = iota
	toChange
)

// use calls work with the clone, which it first makes if there is none. Whoever uses a
// clone shares its lock, and whoever makes or moves it holds that alone.
func (c clone) use(ctx context.Context, how access, work func(*workspace.Repo) error) error {
	if err := os.MkdirAll(c.folder, 0o700); err != nil {
		return fmt.Errorf("%w; set XDG_STATE_HOME to a folder that you can write", err)
	}
	lock := c.lock("place")
	defer lock.Close()
	dir, err := c.hold(ctx, lock, how)
	if err != nil {
		return err
	}
	repo, err := c.open(ctx, dir)
	if err == nil {
		err = work(repo)
		repo.Close()
	}
	if how == toChange && lock.Unlock() == nil {
		if alone, _ := lock.TryLock(); alone && c.holdsWork() {
			// If this fails the clone stays where it is safe, and the next run tries again.
			_ = c.putAway(context.WithoutCancel(ctx))
		}
	}
	return err
}

// hold returns the clone's folder, with the lock shared.
func (c clone) hold(ctx context.Context, lock *flock.Flock, how access) (string, error) {
	for {
		if _, err := lock.TryRLockContext(ctx, lockPoll); err != nil {
			return "", errors.Join(context.Cause(ctx), err)
		}
		if c.holdsWork() {
			return c.working, nil
		}
		if how == toRead && c.isCached() {
			return c.cached, nil
		}
		if err := errors.Join(lock.Unlock(), c.prepare(ctx, lock, how)); err != nil {
			return "", err
		}
	}
}

// prepare puts a clone where hold looks for it, unless another process is using the lock.
func (c clone) prepare(ctx context.Context, lock *flock.Flock, how access) (err error) {
	alone, err := lock.TryLock()
	if !alone {
		time.Sleep(lockPoll)
		return err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	isCached := c.isCached()
	switch {
	case c.holdsWork() || how == toRead && isCached:
		return nil
	case how == toRead:
		return c.make(ctx, c.cached)
	case isCached && os.Rename(c.cached, c.working) == nil:
		return nil
	}
	// There is none yet, or the two folders are on different file systems.
	return c.make(ctx, c.working)
}

// make lets dir appear only when the clone is complete. It has no files checked out and
// no local branch, so any branch that it comes to have is lump's work.
func (c clone) make(ctx context.Context, dir string) error {
	aside := dir + ".new"
	if err := errors.Join(os.RemoveAll(aside), os.RemoveAll(dir), os.MkdirAll(aside, 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(aside)
	g, err := git.New(aside)
	if err != nil {
		return err
	}
	args := []string{"clone", "--quiet", "--no-checkout", "--no-local", "--filter=blob:none", "--origin=" + defaults.Remote}
	for key, value := range c.gitConfig {
		args = append(args, "--config", key+"="+value)
	}
	if _, err := g.Network(ctx, append(args, "--", c.address, ".")...); err != nil {
		return fmt.Errorf("cannot clone it: %w", err)
	}
	refs, err := g.Output(ctx, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes")
	if err != nil {
		return err
	}
	if refs == "" {
		return errEmpty
	}
	if first, _, _ := strings.Cut(refs, "\n"); strings.HasPrefix(first, "refs/heads/") {
		if err := g.Run(ctx, "update-ref", "-d", first); err != nil {
			return err
		}
	}
	data, records := filepath.Join(aside, ".git", "lump"), filepath.Join(c.folder, "records")
	if err := errors.Join(os.MkdirAll(data, 0o700), os.Symlink(records, filepath.Join(data, "records"))); err != nil {
		return err
	}
	return os.Rename(aside, dir)
}

// open brings the clone's settings up to date, since its address may have a new password.
func (c clone) open(ctx context.Context, dir string) (*workspace.Repo, error) {
	if err := os.MkdirAll(filepath.Join(c.folder, "records"), 0o700); err != nil {
		return nil, err
	}
	stale := map[string]string{}
	written, _ := os.ReadFile(filepath.Join(dir, ".git", "config"))
	if !bytes.Contains(written, []byte("url = "+c.address+"\n")) {
		stale["remote."+defaults.Remote+".url"] = c.address
	}
	for key, value := range c.gitConfig {
		if !bytes.Contains(written, []byte(value)) {
			stale[key] = value
		}
	}
	for key, value := range stale {
		g, err := git.New(dir)
		if err == nil {
			err = g.Run(ctx, "config", "--file=.git/config", "--replace-all", "--", key, value)
		}
		if err != nil {
			return nil, err
		}
	}
	return openClone(ctx, dir)
}

// openClone refuses a folder that git does not take for a repository. Git would go on
// to one further up, such as the user's home folder, and lump must not work in that.
func openClone(ctx context.Context, dir string) (*workspace.Repo, error) {
	repo, err := workspace.Open(ctx, dir)
	if err != nil && !git.IsNoRepository(err) {
		return nil, err
	}
	if err == nil {
		if place, _ := filepath.EvalSymlinks(dir); repo.Root() == place {
			return repo, nil
		}
		repo.Close()
	}
	return nil, fmt.Errorf("lump's clone of it is damaged; move %s away, and lump makes a new one", dir)
}

// putAway removes the clone's worktrees, and returns it to the cache if it holds no work.
func (c clone) putAway(ctx context.Context) error {
	repo, err := openClone(ctx, c.working)
	if err != nil {
		return err
	}
	_, _, err = engine.CleanWorktrees(ctx, repo)
	repo.Close()
	if err != nil {
		return err
	}
	if unshared, err := hasUnsharedRefs(ctx, c.working); unshared || err != nil {
		return err
	}
	// A clone that is still in the cache, on another file system, is behind this one.
	if err := discard(c.cached); err != nil {
		return err
	}
	if os.MkdirAll(filepath.Dir(c.cached), 0o700) == nil && os.Rename(c.working, c.cached) == nil {
		return nil
	}
	return discard(c.working)
}

// discard first moves a clone aside, so that one that is half deleted is not taken for a whole one.
func discard(dir string) error {
	if !exists(dir) {
		return nil
	}
	aside := dir + ".new"
	return errors.Join(os.RemoveAll(aside), os.Rename(dir, aside), os.RemoveAll(aside))
}

// hasUnsharedRefs reports whether a clone has any ref that it did not get from its remote.
func hasUnsharedRefs(ctx context.Context, dir string) (bool, error) {
	g, err := git.New(dir)
	if err != nil {
		return false, err
	}
	out, err := g.Output(ctx, "for-each-ref", "--format=%(refname) %(objectname)")
	refs := map[string]bool{}
	for line := range strings.SplitSeq(out, "\n") {
		refs[line] = true
	}
	for ref := range refs {
		entry, inLedger := strings.CutPrefix(ref, "refs/lump/")
		isFetched := strings.HasPrefix(ref, "refs/remotes/") || strings.HasPrefix(ref, "refs/tags/") || strings.HasPrefix(ref, "refs/lump-remote/")
		if !isFetched && (!inLedger || !refs["refs/lump-remote/"+entry]) {
			return true, err
		}
	}
	return false, err
}

// atBase calls work while the files of a branch of the remote are checked out in dir.
func (c clone) atBase(ctx context.Context, dir, branch string, work func() error) error {
	lock := c.lock("files")
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return errors.Join(context.Cause(ctx), err)
	}
	defer lock.Close()
	g, err := git.New(dir)
	if err != nil {
		return err
	}
	// A git that was killed leaves this, and only the holder of the lock writes the index.
	_ = os.Remove(filepath.Join(dir, ".git", "index.lock"))
	// The user's core.hooksPath may name a folder of the repository, whose files are only data.
	g = g.WithConfig("core.hooksPath=" + os.DevNull)
	if _, err := g.Network(ctx, "checkout", "--quiet", "--force", "--detach", "refs/remotes/"+defaults.Remote+"/"+branch, "--"); err != nil {
		return err
	}
	return work()
}

// forgetDefaultBranch makes the next fetch ask the remote which branch that is.
func forgetDefaultBranch(ctx context.Context, repo *workspace.Repo) error {
	g, err := git.New(repo.Root())
	if err != nil {
		return err
	}
	return g.Run(ctx, "remote", "set-head", defaults.Remote, "--delete")
}
