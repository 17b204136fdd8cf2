package workspace

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// RemoveStaleLocks removes the lock files that git left on lump's own refs, or on
// all refs at once, when a run was cut off. Git holds one for milliseconds, so one
// that is still there after a second has no owner.
//
// Deprecated: This is lump's own plumbing, and stays exported only for compatibility.
func (r *Repo) RemoveStaleLocks(ctx context.Context, remote, prefix string) error {
	folders := []string{ledgerPrefix, remoteLedgerPrefix, pendingPrefix}
	if strings.HasSuffix(prefix, "/") {
		folders = append(folders, branchRef("", prefix), r.pushedRef(remote, prefix))
	}
	locks := slices.DeleteFunc(r.sharedRefLocks(), func(path string) bool { return !exists(path) })
	// The lock on the HEAD of a worktree makes `git gc` fail, and no run may need that worktree again.
	heads, _ := fs.Glob(os.DirFS(r.commonDir), "worktrees/"+worktreeName+"[0-9]*/HEAD.lock")
	for _, head := range heads {
		locks = append(locks, filepath.Join(r.commonDir, head))
	}
	for _, folder := range folders {
		// A folder that cannot be read holds no lock that could be removed.
		_ = filepath.WalkDir(filepath.Join(r.commonDir, folder), func(path string, _ fs.DirEntry, err error) error {
			if err == nil && strings.HasSuffix(path, ".lock") {
				locks = append(locks, path)
			}
			return nil
		})
	}
	if len(locks) == 0 {
		return nil
	}
	// Another lump's fetch or transaction over many refs may hold git's locks for
	// longer than a second, so wait until neither is under way.
	return r.withFetchLock(ctx, func() error {
		return r.withGitLock(ctx, func() error {
			for _, path := range locks {
				removeIfStale(path)
			}
			return nil
		})
	})
}

// removeIfStale removes one of git's lock files if it stays unchanged until it is a second old.
func removeIfStale(path string) {
	first, err := os.Stat(path)
	if err != nil {
		return
	}
	time.Sleep(min(time.Second, time.Second-time.Since(first.ModTime())))
	if again, err := os.Stat(path); err == nil && again.ModTime().Equal(first.ModTime()) {
		_ = os.Remove(path)
	}
}

// sharedRefLocks returns the files by which git locks all refs at once.
func (r *Repo) sharedRefLocks() []string {
	// The new list must go before its lock does, or the next git would find it in its way.
	names := []string{"packed-refs.new", "packed-refs.lock", "reftable/tables.list.lock"}
	for i, name := range names {
		names[i] = filepath.Join(r.commonDir, name)
	}
	return names
}

// clearAbandonedLocks is removeAbandonedLocks for the start of a command, so that neither it nor a step meets one.
func (r *Repo) clearAbandonedLocks() error {
	if !slices.ContainsFunc(append(r.sharedRefLocks(), r.maintenanceLock()), exists) {
		return nil
	}
	return r.withGitLock(context.Background(), func() error {
		r.removeAbandonedLocks()
		return nil
	})
}

func (r *Repo) maintenanceLock() string {
	return filepath.Join(r.commonDir, "objects", "maintenance.lock")
}

// removeAbandonedLocks removes locks that are far older than git ever holds them.
// Git leaks a lock if a signal ends it just as it takes one, so a time-out or Ctrl+C
// can leave one behind with no crash. The caller holds the git lock.
func (r *Repo) removeAbandonedLocks() {
	for _, path := range r.sharedRefLocks() {
		removeIfOlder(path, time.Minute)
	}
	// While this one stays, git never tidies the repository. It is held for a whole
	// `git gc`, which git itself takes for dead after twelve hours.
	removeIfOlder(r.maintenanceLock(), 12*time.Hour)
}

func removeIfOlder(path string, age time.Duration) {
	if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > age {
		_ = os.Remove(path)
	}
}
