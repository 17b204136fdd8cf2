package engine

import (
	"context"
	"errors"
	"io"

	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/workspace"
)

// Recover restores a checkout that a run was cut off in, after saving its
// uncommitted edits as a patch. It returns what to tell the user, or "" if there
// was nothing to do. That comes with workspace.ErrMoved if the run's branch is not as
// lump left it. The caller holds the lock on the checkout. Run does all this
// by itself; Recover is for a caller that needs the checkout before then.
func Recover(ctx context.Context, repo *workspace.Repo) (string, error) {
	return recoverIn(ctx, repo, thisCheckout)
}

const thisCheckout = "this checkout"

// recoverIn is Recover for a checkout that the user knows as place.
func recoverIn(ctx context.Context, repo *workspace.Repo, place string) (string, error) {
	var patch string
	restored, err := repo.Recover(ctx, func(lump, from, to string) (err error) {
		patch, err = keepLeftovers(ctx, repo, record.Open(repo.DataDir(), lump, nil), from, to)
		return err
	})
	cutOff := "an earlier run was cut off in " + place
	now := ", which is now restored"
	if restored && isOnNoBranch(ctx, repo) {
		now += " and on no branch"
	}
	switch {
	case err != nil && !errors.Is(err, workspace.ErrMoved):
		return "", err
	case restored && patch == "":
		return cutOff + now + "; it had no uncommitted edits", err
	case restored:
		return cutOff + now + "; its uncommitted edits are saved in " + patch, err
	case patch != "":
		return cutOff + "; what its steps had committed is saved in " + patch, err
	}
	return "", err
}

func isOnNoBranch(ctx context.Context, repo *workspace.Repo) bool {
	branch, err := repo.CurrentBranch(ctx)
	return err == nil && branch == ""
}

func (e *Engine) recoverAndWarn(ctx context.Context, checkout *workspace.Repo) error {
	place := thisCheckout
	if checkout != e.repo {
		place = checkout.Root()
	}
	note, err := recoverIn(ctx, checkout, place)
	if note != "" {
		e.warnf("%s", note)
	}
	return err
}

// recoverBranches takes off the lump's branches what a run that was cut off had not
// checked, in whichever checkout that was. The caller holds the lock of the lump or of a shard.
func (e *Engine) recoverBranches(ctx context.Context, doing string) error {
	err := e.repo.VisitStopped(ctx, e.lump.Name, doing, func(checkout *workspace.Repo) error { return e.recoverAndWarn(ctx, checkout) })
	if err != nil {
		return err
	}
	return e.repo.Reclaim(ctx, e.lump.Name, func(from, to string) error {
		patch, err := keepLeftovers(ctx, e.repo, e.records, from, to)
		if err == nil {
			e.warnf("an earlier run was cut off; what its steps had committed is saved in %s", patch)
		}
		return err
	})
}

// CleanWorktrees removes the worktrees that no run is using, and counts them.
// What a run that was cut off left in one becomes a patch, whose path it returns.
func CleanWorktrees(ctx context.Context, repo *workspace.Repo) (removed int, patches []string, err error) {
	pool, err := repo.Pool(ctx)
	if err != nil {
		return 0, nil, err
	}
	removed, err = pool.Clean(ctx, func(from, to string) error {
		patch, err := keepLeftovers(ctx, repo, record.Open(repo.DataDir(), "", nil), from, to)
		patches = append(patches, patch)
		return err
	})
	return removed, patches, err
}

// keepLeftovers stores the edits of a run that crashed, whose context is not known.
func keepLeftovers(ctx context.Context, repo *workspace.Repo, store *record.Store, from, to string) (string, error) {
	return keepPatch(ctx, repo, store, "leftovers", "recovered", from, to)
}

// keepPatch is storePatch for the difference between two commits.
func keepPatch(ctx context.Context, repo *workspace.Repo, store *record.Store, subject, outcome, from, to string) (string, error) {
	return storePatch(store, subject, outcome, func(out io.Writer) error { return repo.Diff(context.WithoutCancel(ctx), out, from, to) })
}

// storePatch stores a patch as a record of its own, and returns its path.
func storePatch(store *record.Store, subject, outcome string, write func(io.Writer) error) (string, error) {
	log, err := store.Begin(subject, "", nil)
	if err != nil {
		return "", err
	}
	path, err := log.KeepPatch(write)
	return path, errors.Join(err, log.End(record.Ending{Outcome: outcome}))
}
