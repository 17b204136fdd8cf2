package workspace

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lump/lump/internal/git"
)

const pendingPrefix = "refs/lump-pending/"

// reflogAction starts every reflog line that lump writes.
const reflogAction = "lump"

// MoveBranch moves a local branch if it is still at from. With from "" it creates it.
func (r *Repo) MoveBranch(ctx context.Context, name, from, to string) error {
	return r.updateRefs(ctx, git.RefUpdate{Ref: branchRef("", name), From: from, To: to})
}

// DeleteBranches deletes the local branches that are still at the given commits
// and are checked out nowhere, and returns their names.
//
// Deprecated: This is lump's own plumbing, and stays exported only for compatibility.
func (r *Repo) DeleteBranches(ctx context.Context, tips map[string]string) ([]string, error) {
	if len(tips) == 0 {
		return nil, nil
	}
	out, err := r.git.Output(ctx, "for-each-ref", "--format=%(refname:strip=2) %(objectname)%(if)%(worktreepath)%(then)*%(end)", headsPrefix)
	if err != nil {
		return nil, err
	}
	// The line of a branch that is checked out ends in "*", so its tip does not match.
	var names []string
	var updates []git.RefUpdate
	for line := range strings.SplitSeq(out, "\n") {
		if name, tip, ok := strings.Cut(line, " "); ok && tips[name] == tip {
			names = append(names, name)
			updates = append(updates, git.RefUpdate{Ref: branchRef("", name), From: tip})
		}
	}
	return names, r.updateRefs(ctx, updates...)
}

func pendingRef(m Marker) string { return pendingPrefix + m.Lump + "/" + digest(m.Short().Context) }

// Hold makes a marker commit pending: a ref keeps it until it can go on its branch.
//
// Deprecated: This is lump's own plumbing, and stays exported only for compatibility.
func (r *Repo) Hold(ctx context.Context, c Commit) error {
	return r.updateRefs(ctx, git.RefUpdate{Ref: pendingRef(c.Markers[0]), To: c.ID, Force: true})
}

// Unhold drops the pending commits of these markers.
//
// Deprecated: This is lump's own plumbing, and stays exported only for compatibility.
func (r *Repo) Unhold(ctx context.Context, markers ...Marker) error {
	updates := make([]git.RefUpdate, len(markers))
	for i, m := range markers {
		updates[i] = git.RefUpdate{Ref: pendingRef(m), Force: true}
	}
	return r.updateRefs(ctx, updates...)
}

// updateRefs applies updates as one transaction. They record work that is already
// done, so a cancelled ctx does not stop them.
func (r *Repo) updateRefs(ctx context.Context, updates ...git.RefUpdate) error {
	if len(updates) == 0 {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	return r.withGitLock(ctx, func() error { return r.updater.Apply(ctx, updates...) })
}

// RemoveStaleLocks removes the lock files that git left on lump's own refs when
// the machine went down. Git holds one for milliseconds, so one that is still
// there after a second has no owner.
//
// Deprecated: This is lump's own plumbing, and stays exported only for compatibility.
func (r *Repo) RemoveStaleLocks(ctx context.Context, remote, prefix string) error {
	folders := []string{ledgerPrefix, remoteLedgerPrefix, pendingPrefix}
	if strings.HasSuffix(prefix, "/") {
		folders = append(folders, branchRef("", prefix), r.pushedRef(remote, prefix))
	}
	var locks []string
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

// CheckedOut reports whether a checkout of the repository is on a branch. It
// starts no process, since it is asked for each marker.
//
// Deprecated: This is lump's own plumbing, and stays exported only for compatibility.
func (r *Repo) CheckedOut(branch string) bool {
	heads := []string{filepath.Join(r.commonDir, "HEAD")}
	linked, _ := os.ReadDir(filepath.Join(r.commonDir, "worktrees"))
	for _, entry := range linked {
		if !strings.HasPrefix(entry.Name(), worktreeName) {
			heads = append(heads, filepath.Join(r.commonDir, "worktrees", entry.Name(), "HEAD"))
		}
	}
	return slices.ContainsFunc(heads, func(path string) bool {
		head, _ := os.ReadFile(path)
		return string(head) == "ref: "+branchRef("", branch)+"\n"
	})
}
