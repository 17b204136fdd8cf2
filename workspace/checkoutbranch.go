package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/git"
)

// ErrMoved stops a run in the checkout whose branch has moved in a way that may be a
// person's doing. The workspace's Head is then where that left it.
var ErrMoved = errors.New("the branch was moved during the run, by a person or a workspace hook; that stands, so run again to go on from there")

// movedError is ErrMoved for when a step may have had a part in it.
type movedError string

func (e movedError) Error() string { return string(e) }

func (movedError) Is(target error) bool { return target == ErrMoved }

// attach puts the checkout's HEAD back where lump left it, whatever a step did to
// it. It does not touch files.
func (w *Workspace) attach(ctx context.Context) error {
	if err := w.abandonOperations(ctx); err != nil {
		return err
	}
	stepsGoOn := w.site.(*checkoutSite).refs != nil
	if err := w.putBranchBack(ctx); err != nil || stepsGoOn {
		return err
	}
	return w.endLoan(ctx)
}

func (w *Workspace) putBranchBack(ctx context.Context) error {
	ref := w.checkout.record.Ref
	if ref == "" {
		return w.repo.updateRefs(ctx, git.RefUpdate{Ref: "HEAD", To: w.head.ID, Force: true})
	}
	if w.isAttached(ctx) {
		return nil
	}
	// In place, the branch is the user's, and a commit that they made meanwhile must
	// stay. Only the reflog tells their commits from an agent's.
	hasReflog := w.repo.config["core.logallrefupdates"] == "" || w.repo.enabled("core.logallrefupdates")
	if w.checkout.record.Stay && hasReflog {
		theirs, err := w.beforeSteps(ctx, ref, w.head.ID)
		if err != nil {
			return err
		}
		if theirs.ID != w.head.ID {
			w.checkout.moved = cmp.Or(blameSteps(ctx, w.branch(ref, w.head.ID), theirs.ID), ErrMoved)
			w.head = theirs
			w.filesMatchHead = false
			return errors.Join(w.attach(ctx), w.checkout.moved)
		}
	}
	if err := w.repo.updateRefs(ctx, git.RefUpdate{Ref: ref, To: w.head.ID, Force: true}); err != nil {
		return err
	}
	return w.git.Run(ctx, "symbolic-ref", "-m", reflogAction, "HEAD", ref)
}

// putHomeBack undoes the steps' moves of the user's branch, unless that is the one that lump is on.
func (w *Workspace) putHomeBack(ctx context.Context) error {
	record := w.checkout.record
	if record.Stay || record.OriginRef == "" {
		return nil
	}
	now, err := w.repo.Resolve(ctx, record.OriginRef)
	if err != nil {
		return err
	}
	theirs, err := w.beforeSteps(ctx, record.OriginRef, record.Origin)
	if err != nil || theirs.ID == now.ID {
		return err
	}
	return w.repo.updateRefs(ctx, git.RefUpdate{Ref: record.OriginRef, From: now.ID, To: theirs.ID})
}

// isAttached reports whether HEAD is on lump's branch, and that is where lump left it.
func (w *Workspace) isAttached(ctx context.Context) bool {
	// If HEAD cannot be read, it is not where it should be.
	position, _ := w.git.Output(ctx, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
	return position == w.head.ID+"\n"+w.checkout.record.Ref
}

// branch returns a ref that was at a commit before the steps.
func (w *Workspace) branch(ref, was string) audit.Branch {
	isHome := w.checkout != nil && ref == w.checkout.record.OriginRef
	return audit.Branch{Git: w.git, Ref: ref, Was: was, StepAction: stepAction, Trace: w.tracePath(), IsHome: isHome}
}

// blameSteps is for a branch that stays where it is now. If steps may have had a part in
// moving it there, it keeps the old commit, and returns an error that says how to go back.
func blameSteps(ctx context.Context, branch audit.Branch, now string) error {
	if branch.Was == "" || branch.Was == now {
		return nil
	}
	by := branch.MoversTo(ctx, now)
	if !by.MayBeSteps() {
		return nil
	}
	who, advice := "by a step", branch.Keep(ctx, by)
	if !by.Steps {
		who = "perhaps by a step"
	}
	if !by.Steps && !by.Others {
		advice = "if you had no part in that, " + advice
	}
	return movedError(fmt.Sprintf("the branch %s was moved during the run, %s; %s; the next run goes on from wherever it is then", branch.Name(), who, advice))
}

// beforeSteps returns where a ref was before steps moved it, but nothing from
// before origin. Of a ref that is gone, or "", it returns origin.
func (w *Workspace) beforeSteps(ctx context.Context, ref, origin string) (Commit, error) {
	return w.repo.beforeSteps(ctx, w.branch(ref, origin))
}

func (r *Repo) beforeSteps(ctx context.Context, branch audit.Branch) (Commit, error) {
	revisions := []string{branch.Ref, branch.Was}
	if branch.Ref != "" {
		// A ref with no reflog is taken as it is.
		revisions[0] = cmp.Or(branch.BeforeSteps(ctx), branch.Ref)
	}
	for _, revision := range revisions {
		if c, err := r.Resolve(ctx, revision); c.ID != "" || err != nil {
			return c, err
		}
	}
	return Commit{}, fmt.Errorf("the commit %s, where a run began, is gone; delete %s", branch.Was, checkoutRecordPath(r.gitDir))
}
