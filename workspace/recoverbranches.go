package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/git"
)

// stoppedBranches is what is to become of the branches of a run that was cut off.
type stoppedBranches struct {
	// tip is the commit that the run's branch is at, and head the one that it belongs at.
	tip, head Commit
	// moved is what the user must know before another run, as ErrMoved, or nil.
	moved error
}

// judgeStoppedBranches moves none of them. With userMovedOn, the user has used git in the
// checkout since, and their branch is to stay as it is.
func (w *Workspace) judgeStoppedBranches(ctx context.Context, userMovedOn bool) (s stoppedBranches, err error) {
	record := w.checkout.record
	own, err := w.lentBranch(ctx, record.Ref)
	if err != nil {
		return s, err
	}
	if s.tip, err = w.repo.Resolve(ctx, record.Ref); err != nil {
		return s, err
	}
	if s.head, err = w.beforeSteps(ctx, record.Ref, cmp.Or(own.Was, record.Origin)); err != nil {
		return s, err
	}
	if record.Ref != record.OriginRef && own.Was != "" && s.head.ID != own.Was {
		if by := own.MoversTo(ctx, s.head.ID); by.MayBeSteps() {
			// The branch is lump's, and the next run would push whatever is on it.
			s.moved = movedError(fmt.Sprintf("commits of a step, and perhaps of yours, were taken off %s; `git log -p %s` shows them; run again to go on without them",
				own.Name(), audit.Keep(ctx, w.git, s.head.ID)))
			if s.head, err = w.repo.Resolve(ctx, own.Was); err != nil {
				return s, err
			}
		}
	}
	if err := w.judgeStoppedHome(ctx, userMovedOn); errors.Is(err, ErrMoved) {
		s.moved = errors.Join(s.moved, err)
	} else if err != nil {
		return s, err
	}
	return s, nil
}

// judgeStoppedHome is blameSteps for the user's branch.
func (w *Workspace) judgeStoppedHome(ctx context.Context, userMovedOn bool) error {
	home, err := w.lentBranch(ctx, w.checkout.record.OriginRef)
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

// lentBranch returns a branch whose Was is that of its lentRef, or "" if it has none.
func (w *Workspace) lentBranch(ctx context.Context, ref string) (audit.Branch, error) {
	removeIfStale(filepath.Join(w.repo.commonDir, lentRef(ref)+".lock"))
	lent, err := w.repo.Resolve(ctx, lentRef(ref))
	if lent.ID != "" {
		w.checkout.lent[ref] = lent.ID
	}
	return w.branch(ref, lent.ID), err
}

// recoverBranchAlone is Recover for when the user has since moved on. What is in the checkout
// now is theirs, but no later run may build on what the steps committed on lump's branch.
func (w *Workspace) recoverBranchAlone(ctx context.Context, save func(lump, from, to string) error) error {
	s, err := w.judgeStoppedBranches(ctx, true)
	if err != nil {
		return err
	}
	record := w.checkout.record
	if record.Ref != record.OriginRef && s.tip.ID != "" && s.tip.ID != s.head.ID {
		if name := w.branch(record.Ref, "").Name(); w.repo.CheckedOut(name) {
			return fmt.Errorf("a run that was cut off left unchecked commits on %s, which another worktree has checked out; switch that to another branch", name)
		}
		if s.tip.Tree != s.head.Tree {
			err = save(record.Lump, s.head.ID, s.tip.ID)
		}
		if err == nil {
			err = w.repo.updateRefs(ctx, git.RefUpdate{Ref: record.Ref, From: s.tip.ID, To: s.head.ID})
		}
		if err != nil {
			return fmt.Errorf("put back the branch of a stopped run: %w", err)
		}
	}
	return cmp.Or(w.removeRecord(ctx), s.moved)
}
