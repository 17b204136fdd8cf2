package workspace

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/lump/lump/internal/git"
)

// A lent ref has the commit that a branch was at when steps or a hook began in a checkout, until
// lump has put the branch back. It outlasts their `git reflog expire` and `git gc`, and even
// the checkout, so after a kill the lump's next run can find that commit.
//
// Its name is lentPrefix, digests of the lump's name and of the git folder, a kind, and the branch.
const (
	lentPrefix = "refs/lump-lent/"
	// lentOwn is the kind for one of lump's branches, and lentHome that for the user's.
	lentOwn  = "own"
	lentHome = "home"
)

func lentRefsOf(lump string) string { return lentPrefix + digest(lump) + "/" }

// lentRefsIn returns the start of the names of a lump's lent refs from one checkout.
// It stays the same if the repository is moved.
func (r *Repo) lentRefsIn(lump, gitDir string) string {
	return lentRefsOf(lump) + digest(strings.TrimPrefix(gitDir, r.commonDir)) + "/"
}

func (w *Workspace) lentRef(kind, ref string) string {
	branch := cmp.Or(strings.TrimPrefix(ref, headsPrefix), "HEAD")
	return w.repo.lentRefsIn(w.checkout.record.Lump, w.gitDir) + kind + "/" + branch
}

// parseLentRef returns its kind, and the ref of its branch.
func parseLentRef(lentRef string) (kind, ref string) {
	const digests = 2
	parts := strings.SplitN(strings.TrimPrefix(lentRef, lentPrefix), "/", digests+2)
	if len(parts) < digests+2 {
		return "", ""
	}
	return parts[digests], branchRef("", parts[digests+1])
}

// resolveLent returns the commit of a lent ref that a stopped run may have left, or "".
func (r *Repo) resolveLent(ctx context.Context, lentRef string) (string, error) {
	removeIfStale(filepath.Join(r.commonDir, lentRef+".lock"))
	lent, err := r.Resolve(ctx, lentRef)
	return lent.ID, err
}

func (w *Workspace) tracePath() string { return filepath.Join(w.gitDir, "lump", "git-trace") }

// startLoan sets the lent refs of the run's branch, to tip, and of the user's, to home unless that is "".
func (w *Workspace) startLoan(ctx context.Context, tip, home string) error {
	c := w.checkout
	if c.record.Stay {
		home = tip
	} else {
		c.lent[w.lentRef(lentOwn, c.record.Ref)] = tip
	}
	if home != "" {
		c.lent[w.lentRef(lentHome, c.record.OriginRef)] = home
	}
	var updates []git.RefUpdate
	for lentRef, commit := range c.lent {
		updates = append(updates, git.RefUpdate{Ref: lentRef, To: commit, Force: true})
	}
	return w.repo.updateRefs(ctx, updates...)
}

// endLoan removes what tells of the last loan's moves, once those are dealt with.
func (w *Workspace) endLoan(ctx context.Context) error {
	var updates []git.RefUpdate
	for lentRef := range w.checkout.lent {
		updates = append(updates, git.RefUpdate{Ref: lentRef, Force: true})
	}
	if err := w.repo.updateRefs(ctx, updates...); err != nil {
		return err
	}
	clear(w.checkout.lent)
	_ = os.Remove(w.tracePath())
	return nil
}
