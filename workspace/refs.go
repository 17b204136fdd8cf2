package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	return r.withGitLock(ctx, func() error {
		if slices.ContainsFunc(updates, func(u git.RefUpdate) bool { return u.To == "" }) {
			// To delete a ref, git must lock packed-refs.
			r.removeAbandonedLocks()
		}
		return r.updater.Apply(ctx, updates...)
	})
}

// CheckedOut reports whether a checkout of the repository is on a branch. It is
// asked for each marker, so it reads the files of the git folder where it can.
//
// Deprecated: This is lump's own plumbing, and stays exported only for compatibility.
func (r *Repo) CheckedOut(branch string) bool {
	ref := branchRef("", branch)
	if r.usesReftable() {
		place, err := r.git.Output(context.Background(), "for-each-ref", "--format=%(worktreepath)", ref)
		return place != "" || err != nil
	}
	return slices.ContainsFunc(r.gitDirs(), func(gitDir string) bool {
		head, _ := os.ReadFile(filepath.Join(gitDir, "HEAD"))
		return string(head) == "ref: "+ref+"\n"
	})
}

// gitDirs returns the git folder of each of the repository's checkouts.
func (r *Repo) gitDirs() []string {
	dirs := []string{r.commonDir}
	linked, _ := os.ReadDir(filepath.Join(r.commonDir, "worktrees"))
	for _, entry := range linked {
		dirs = append(dirs, filepath.Join(r.commonDir, "worktrees", entry.Name()))
	}
	return dirs
}

// usesReftable reports whether refs and reflogs are in git's binary tables, and not in files.
func (r *Repo) usesReftable() bool { return r.config["extensions.refstorage"] == "reftable" }
