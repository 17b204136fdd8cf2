package engine

import (
	"cmp"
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
	var patch string
	restored, err := repo.Recover(ctx, func(lump, from, to string) (err error) {
		patch, err = keepLeftovers(ctx, repo, record.Open(repo.DataDir(), lump, nil), from, to)
		return err
	})
	const cutOff = "an earlier run was cut off in this checkout"
	switch {
	case err != nil && !errors.Is(err, workspace.ErrMoved):
		return "", err
	case restored && patch == "":
		return cutOff + ", which is now restored; it had no uncommitted edits", err
	case restored:
		return cutOff + ", which is now restored; its uncommitted edits are saved in " + patch, err
	case patch != "":
		return cutOff + "; what its steps had committed is saved in " + patch, err
	}
	return "", err
}

// reclaimBranches keeps this run from building on what another, which was cut off, had not checked.
func (e *Engine) reclaimBranches(ctx context.Context) error {
	return e.repo.ReclaimBranches(ctx, func(lump, from, to string) error {
		patch, err := keepLeftovers(ctx, e.repo, record.Open(e.repo.DataDir(), cmp.Or(lump, e.lump.Name), nil), from, to)
		if err == nil {
			e.warnf("an earlier run was cut off in a checkout of this repository; what its steps had committed is saved in %s", patch)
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
