package workspace

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/git"
)

const (
	lentPrefix = "refs/lump-lent/"
	// lentHome stands for the user's branch in the name of a lent ref.
	lentHome = "home"
)

// lender is a checkout of the repository, which lends branches to steps and hooks.
//
// A lent ref has the commit that a branch was at when they began, until lump has put the
// branch back. It outlasts their `git reflog expire` and `git gc`, and even the checkout
// itself, so after a kill any later run can find that commit.
type lender struct {
	gitDir string
	// refs starts the names of its lent refs.
	refs string
}

func (r *Repo) lender(gitDir string) lender {
	// The name must stay the same if the repository is moved.
	return lender{gitDir: gitDir, refs: lentPrefix + digest(strings.TrimPrefix(gitDir, r.commonDir)) + "/"}
}

func (w *Workspace) lender() lender { return w.repo.lender(w.gitDir) }

func (l lender) recordPath() string { return filepath.Join(l.gitDir, "lump", "checkout.json") }

func (l lender) lockPath() string { return filepath.Join(l.gitDir, "lump", "locks", "checkout") }

// stepsTrace and hookTrace are where git lists the commands of a loan.
func (l lender) stepsTrace() string { return filepath.Join(l.gitDir, "lump", "git-trace") }

func (l lender) hookTrace() string { return filepath.Join(l.gitDir, "lump", "git-trace-of-hook") }

// isOn reports whether it has a branch checked out. The zero lender has none.
func (l lender) isOn(ctx context.Context, g git.Runner, ref string) bool {
	if l.gitDir == "" {
		return false
	}
	head, _ := g.WithEnv("GIT_DIR="+l.gitDir).Output(ctx, "symbolic-ref", "--quiet", "HEAD")
	return head == ref
}

// branch returns a ref that was at a commit before a loan.
func (l lender) branch(g git.Runner, ref, was string) audit.Branch {
	return audit.Branch{Git: g, Ref: ref, Was: was, StepAction: stepAction, Trace: l.stepsTrace()}
}

// stoppedBranch is branch for a loan whose run was cut off.
func (l lender) stoppedBranch(g git.Runner, ref, was string) audit.Branch {
	branch := l.branch(g, ref, was)
	// Git would forget the switches of a hook whose moves it labelled, and `git switch -` would go astray.
	branch.Unlabelled = audit.MayMoveBranches(l.hookTrace())
	return branch
}

// resolveLent returns the commit of a lent ref that a stopped run may have left, or "".
func (r *Repo) resolveLent(ctx context.Context, lentRef string) (string, error) {
	removeIfStale(filepath.Join(r.commonDir, lentRef+".lock"))
	lent, err := r.Resolve(ctx, lentRef)
	return lent.ID, err
}

// lentRef returns that of the user's branch, or of one of lump's, whose name it then holds.
func (w *Workspace) lentRef(ref string) string {
	if ref == w.checkout.record.OriginRef {
		return w.lender().refs + lentHome
	}
	return w.lender().refs + ref
}

// startLoan sets the lent refs of the run's branch, to tip, and of the user's, to home unless that is "".
func (w *Workspace) startLoan(ctx context.Context, tip, home string) error {
	c := w.checkout
	if home != "" {
		c.lent[c.record.OriginRef] = home
	}
	c.lent[c.record.Ref] = tip
	var updates []git.RefUpdate
	for ref, commit := range c.lent {
		updates = append(updates, git.RefUpdate{Ref: w.lentRef(ref), To: commit, Force: true})
	}
	// A process that an earlier hook left running may have written it again.
	_ = os.Remove(w.lender().hookTrace())
	return w.repo.updateRefs(ctx, updates...)
}

// endLoan removes what tells of the last loan's moves, once those are dealt with.
func (w *Workspace) endLoan(ctx context.Context) error {
	var updates []git.RefUpdate
	for ref := range w.checkout.lent {
		updates = append(updates, git.RefUpdate{Ref: w.lentRef(ref), Force: true})
	}
	if err := w.repo.updateRefs(ctx, updates...); err != nil {
		return err
	}
	clear(w.checkout.lent)
	_ = os.Remove(w.lender().stepsTrace())
	_ = os.Remove(w.lender().hookTrace())
	return nil
}
