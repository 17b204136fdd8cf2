package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

// All lump processes of a clone take turns at two locks. Unlike a Lock, these are
// waited for. Whoever needs both takes the fetch lock first.

// withGitLock runs change under the lock on the common git folder. Every commit of
// every lump needs that lock, so change must be quick and must not use the network.
func (r *Repo) withGitLock(ctx context.Context, change func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return withFileLock(ctx, r.lockPath("git"), change)
}

// withFetchLock runs change under the lock on the refs that mirror a remote. Two
// fetches at once would fail on each other's changes to those refs. The lock is
// held for as long as a remote takes to answer, so a commit never takes it.
func (r *Repo) withFetchLock(ctx context.Context, change func() error) error {
	return withFileLock(ctx, r.lockPath("fetch"), change)
}

// withFileLock polls, because a blocking flock could not be cancelled.
func withFileLock(ctx context.Context, path string, change func() error) error {
	file, err := openLockFile(path)
	if err != nil {
		return err
	}
	lock := Lock{files: []*os.File{file}}
	defer lock.Release()
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		switch {
		case err == nil:
			return change()
		case !errors.Is(err, syscall.EWOULDBLOCK):
			return fmt.Errorf("lock %s: %w", path, err)
		case ctx.Err() != nil:
			return context.Cause(ctx)
		}
		time.Sleep(5 * time.Millisecond)
	}
}
