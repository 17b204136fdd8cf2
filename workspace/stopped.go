package workspace

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"
)

// VisitStopped calls visit with each checkout of the repository in which a run that had one of a
// lump's branches was cut off, and holds that checkout's lock meanwhile. Until Recover there,
// the branch may hold what a step committed. doing is shown to whoever is refused the lock.
func (r *Repo) VisitStopped(ctx context.Context, lump, doing string, visit func(*Repo) error) error {
	for _, gitDir := range r.gitDirs() {
		lock, err := r.lockIfStopped(ctx, lump, gitDir, doing)
		if lock != nil {
			err = r.inCheckout(ctx, gitDir, visit)
			lock.Release()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// lockIfStopped returns no lock if the checkout has no such run, or if that run is another shard's and alive.
// Any other holder of the lock is likely to be recovering the checkout, so it waits for that.
func (r *Repo) lockIfStopped(ctx context.Context, lump, gitDir, doing string) (*Lock, error) {
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		record, isLumps := recordOf(lump, gitDir)
		if !isLumps {
			return nil, nil
		}
		if hasBranch, err := r.hasLumpsBranch(ctx, gitDir, record); !hasBranch {
			return nil, err
		}
		lock, err := acquire(checkoutLockPath(gitDir), "the checkout "+r.rootOf(gitDir), doing)
		held, isHeld := errors.AsType[*HeldError](err)
		switch {
		case !isHeld || ctx.Err() != nil || time.Since(start) > lockPatience:
			return lock, err
		case held.holder.Process == record.Process && !held.holder.isGone():
			return nil, nil
		}
	}
}

// recordOf returns that of a checkout, and whether there is one from a run of the lump.
func recordOf(lump, gitDir string) (checkoutRecord, bool) {
	record, err := readCheckoutRecord(gitDir)
	return record, err == nil && record.Lump == lump
}

func (r *Repo) hasLumpsBranch(ctx context.Context, gitDir string, record checkoutRecord) (bool, error) {
	if record.Ref != record.OriginRef {
		return true, nil
	}
	// The user may have been on it to begin with.
	lent, err := r.git.Refs(ctx, r.lentRefsIn(record.Lump, gitDir)+lentOwn)
	return len(lent) > 0, err
}

// rootOf returns where the checkout of a git folder ought to be.
func (r *Repo) rootOf(gitDir string) string {
	switch gitDir {
	case r.gitDir:
		return r.root
	case r.commonDir:
		return strings.TrimSuffix(gitDir, "/.git")
	}
	return filepath.Dir(readPointerFile(filepath.Join(gitDir, "gitdir")))
}

// inCheckout calls visit with the checkout of a git folder.
func (r *Repo) inCheckout(ctx context.Context, gitDir string, visit func(*Repo) error) error {
	if gitDir == r.gitDir {
		return visit(r)
	}
	root := r.rootOf(gitDir)
	other, err := Open(ctx, root)
	if err == nil {
		defer other.Close()
	}
	if err != nil || other.gitDir != gitDir {
		return fmt.Errorf("a run of this lump was cut off in a checkout that lump cannot find at %s; run the lump in that checkout, or use `git worktree prune` if it is gone", root)
	}
	return visit(other)
}
