package workspace

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/git"
)

// ReclaimBranches takes off lump's branches what steps and hooks had committed there when their
// run was cut off, in whichever checkout that was. It touches no files, and leaves the rest to
// a Recover in that checkout. The caller holds LockCheckout. save and ErrMoved are as for
// Recover, but the lump's name is "" if the checkout has been removed.
func (r *Repo) ReclaimBranches(ctx context.Context, save func(lump, from, to string) error) error {
	ctx = context.WithoutCancel(ctx)
	lent, err := r.git.Refs(ctx, lentPrefix)
	for _, lentRef := range slices.Sorted(maps.Keys(lent)) {
		err = errors.Join(err, r.reclaim(ctx, lentRef, save))
	}
	return err
}

func (r *Repo) reclaim(ctx context.Context, lentRef string, save func(lump, from, to string) error) error {
	owner, isThere := r.lenderOf(lentRef)
	if isThere && owner.gitDir != r.gitDir {
		lock, err := acquire(owner.lockPath(), "another checkout", "recovery from a run that was cut off")
		if isHeld(err) {
			// Its run is alive.
			return nil
		}
		if err != nil {
			return err
		}
		defer lock.Release()
	}
	// That run may have ended its loan just now.
	was, err := r.resolveLent(ctx, lentRef)
	if err != nil || was == "" {
		return err
	}

	end := git.RefUpdate{Ref: lentRef, Force: true}
	hasRecord := isThere && exists(owner.recordPath())
	_, ref, _ := strings.Cut(strings.TrimPrefix(lentRef, lentPrefix), "/")
	switch {
	case ref == lentHome && hasRecord:
		// The user's branch is for Recover to judge.
		return nil
	case ref == lentHome:
		return r.updateRefs(ctx, end)
	}

	// Without the record, nothing says what the loan was to, or which commands it ran.
	branch := audit.Branch{Git: r.git, Ref: ref, Was: was, StepAction: stepAction, Unlabelled: true}
	var record checkoutRecord
	if hasRecord {
		branch = owner.stoppedBranch(r.git, ref, was)
		// It serves only to name the lump.
		record, _ = owner.readRecord()
	}
	stopped, err := r.judgeStopped(ctx, branch, was)
	if err == nil {
		err = r.putBack(ctx, owner, stopped, func(from, to string) error { return save(record.Lump, from, to) })
	}
	if err != nil {
		return err
	}
	return errors.Join(stopped.moved, r.updateRefs(ctx, end))
}

// lenderOf returns that of a lent ref, and false if that checkout has been removed.
func (r *Repo) lenderOf(lentRef string) (lender, bool) {
	for _, gitDir := range r.gitDirs() {
		if l := r.lender(gitDir); strings.HasPrefix(lentRef, l.refs) {
			return l, true
		}
	}
	return lender{}, false
}
