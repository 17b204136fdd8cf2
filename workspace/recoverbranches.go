package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/git"
)

// stoppedBranch is what is to become of the branch of a run that was cut off.
type stoppedBranch struct {
	branch audit.Branch
	// tip is the commit that it is at, and head the one that it belongs at.
	tip, head Commit
	// moved is what the user must know before another run, as ErrMoved, or nil.
	moved error
}

// judgeStoppedBranches judges the run's branch and the user's, and moves neither. With
// userMovedOn, the user has used git in the checkout since, and their branch is to stay as it is.
func (w *Workspace) judgeStoppedBranches(ctx context.Context, userMovedOn bool) (s stoppedBranch, err error) {
	record := w.checkout.record
	kind := lentOwn
	if record.Ref == record.OriginRef {
		kind = lentHome
	}
	own, err := w.lentBranch(ctx, kind, record.Ref)
	if err != nil {
		return s, err
	}
	if s, err = w.repo.judgeStopped(ctx, own, record.Origin); err != nil {
		return s, err
	}
	if s.head.ID != own.Was {
		// The lent ref must outlast this recovery, for Reclaim to ask the user about those commits.
		delete(w.checkout.lent, w.lentRef(lentOwn, record.Ref))
	}
	if err := w.judgeStoppedHome(ctx, userMovedOn); errors.Is(err, ErrMoved) {
		s.moved = errors.Join(s.moved, err)
	} else if err != nil {
		return s, err
	}
	return s, nil
}

// judgeStopped judges one branch. If that was not on loan, origin stands in for its Was.
func (r *Repo) judgeStopped(ctx context.Context, branch audit.Branch, origin string) (s stoppedBranch, err error) {
	s.branch = branch
	if s.tip, err = r.Resolve(ctx, branch.Ref); err != nil {
		return s, err
	}
	wasLent := branch.Was != ""
	branch.Was = cmp.Or(branch.Was, origin)
	if s.head, err = r.beforeSteps(ctx, branch); err != nil {
		return s, err
	}
	if branch.IsHome || !wasLent || s.head.ID == branch.Was || !branch.MoversTo(ctx, s.head.ID).MayBeSteps() {
		return s, nil
	}
	// The branch is lump's, and the next run would push whatever is on it.
	s.moved = movedError(fmt.Sprintf("commits of a step, and perhaps of yours, were taken off %s; `git log -p %s` shows them; run again to go on without them",
		branch.Name(), audit.Keep(ctx, branch.Git, s.head.ID)))
	s.head, err = r.Resolve(ctx, branch.Was)
	return s, err
}

// judgeStoppedHome is blameSteps for the user's branch.
func (w *Workspace) judgeStoppedHome(ctx context.Context, userMovedOn bool) error {
	home, err := w.lentBranch(ctx, lentHome, w.checkout.record.OriginRef)
	if err != nil || home.Was == "" {
		return err
	}
	// If a step has deleted it, Close makes it anew there.
	w.checkout.record.Origin = home.Was
	var stays Commit
	if userMovedOn {
		stays, err = w.repo.Resolve(ctx, home.Ref)
	} else {
		stays, err = w.beforeSteps(ctx, home.Ref, home.Was)
	}
	if err != nil || userMovedOn && w.userTookOver(ctx, home, stays.ID) {
		return err
	}
	return blameSteps(ctx, home, stays.ID)
}

// userTookOver reports whether the user alone has moved a branch on to its tip, with all that it had.
func (w *Workspace) userTookOver(ctx context.Context, branch audit.Branch, tip string) bool {
	by := branch.MoversTo(ctx, tip)
	// Of their `git checkout -B`, with which CI often starts, only HEAD's reflog says who ran it.
	isTheirs := !by.Steps && (by.Others || audit.MarkOf(ctx, w.git, "HEAD").SaysWho())
	return isTheirs && branch.IsHeldBy(ctx, tip)
}

// lentBranch returns a branch whose Was is that of its lent ref, or "" if it has none.
func (w *Workspace) lentBranch(ctx context.Context, kind, ref string) (audit.Branch, error) {
	lentRef := w.lentRef(kind, ref)
	was, err := w.repo.resolveLent(ctx, lentRef)
	if was != "" {
		w.checkout.lent[lentRef] = was
	}
	return w.branch(ref, was), err
}

// recoverBranchAlone is Recover for when the user has since moved on. What is in the checkout
// now is theirs, but no later run may build on what the steps committed on lump's branch.
func (w *Workspace) recoverBranchAlone(ctx context.Context, save func(lump, from, to string) error) error {
	s, err := w.judgeStoppedBranches(ctx, true)
	if err == nil && !s.branch.IsHome {
		err = w.repo.putBack(ctx, s, func(from, to string) error { return save(w.checkout.record.Lump, from, to) })
	}
	if err != nil {
		return err
	}
	return cmp.Or(w.removeRecord(ctx), s.moved)
}

// putBack moves one of lump's branches to where it belongs, and saves what it loses.
func (r *Repo) putBack(ctx context.Context, s stoppedBranch, save func(from, to string) error) (err error) {
	branch := s.branch
	userDeletedIt := s.tip.ID == "" && (branch.Was == "" || !branch.MoversTo(ctx, "").MayBeSteps())
	if s.tip.ID == s.head.ID || userDeletedIt {
		return nil
	}
	if r.CheckedOut(branch.Name()) {
		return fmt.Errorf("a run that was cut off left unchecked commits on %s; switch the worktree that has it checked out to another branch", branch.Name())
	}
	if s.tip.ID != "" && s.tip.Tree != s.head.Tree {
		err = save(s.head.ID, s.tip.ID)
	}
	if err == nil {
		err = r.updateRefs(ctx, git.RefUpdate{Ref: branch.Ref, From: s.tip.ID, To: s.head.ID})
	}
	if err != nil {
		return fmt.Errorf("put back the branch of a stopped run: %w", err)
	}
	return nil
}
