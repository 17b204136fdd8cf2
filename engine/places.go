package engine

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/workspace"
)

// leftovers is the subject of the records of what crashed runs left.
const leftovers = "leftovers"

// places lends a run its workspaces: worktrees of the pool, or the checkout.
type places struct {
	e    *Engine
	lock *workspace.Lock
	pool *workspace.Pool
	// checkout is set once it is taken.
	checkout *workspace.Workspace
	// unsaved is set if the checkout holds edits that could not be kept as a patch.
	unsaved bool
}

// openPlaces locks the checkout and recovers from a crash, before git is read.
func (e *Engine) openPlaces(ctx context.Context) (_ *places, err error) {
	p := &places{e: e}
	inCheckout := e.lump.Workspace != WorkspaceWorktree
	if p.lock, err = e.repo.LockCheckout(ctx, inCheckout, "lump run "+e.lump.Name); err != nil {
		return nil, err
	}
	if inCheckout {
		var note string
		if note, err = Recover(ctx, e.repo); note != "" {
			e.warnf("%s", note)
		}
	} else {
		p.pool, err = e.repo.Pool(ctx)
	}
	if err != nil {
		p.lock.Release()
		return nil, err
	}
	return p, nil
}

// Recover restores a checkout that a run was cut off in, after saving its
// uncommitted edits as a patch. It returns what to tell the user, or "" if there
// was nothing to do. The caller holds the lock on the checkout. Run does all this
// by itself; Recover is for a caller that needs the checkout before then.
func Recover(ctx context.Context, repo *workspace.Repo) (string, error) {
	edits := "it had no uncommitted edits"
	recovered, err := repo.Recover(ctx, func(lump, from, to string) error {
		patch, err := keepPatch(ctx, repo, record.Open(repo.DataDir(), lump, nil), leftovers, "recovered", from, to)
		edits = "its uncommitted edits are saved in " + patch
		return err
	})
	if !recovered || err != nil {
		return "", err
	}
	return "an earlier run was cut off in this checkout, which is now restored; " + edits, nil
}

// keepPatch stores a patch as a record of its own, and returns its path.
func keepPatch(ctx context.Context, repo *workspace.Repo, store *record.Store, subject, outcome, from, to string) (string, error) {
	log, err := store.Begin(subject, "", nil)
	if err != nil {
		return "", err
	}
	path, err := log.KeepPatch(func(out io.Writer) error { return repo.Diff(context.WithoutCancel(ctx), out, from, to) })
	return path, errors.Join(err, log.End(record.Ending{Outcome: outcome}))
}

// take ends the setup: a run in the checkout takes it over, and one in worktrees lets go of it.
func (p *places) take(ctx context.Context) (err error) {
	if p.pool != nil {
		p.lock.Release()
		return nil
	}
	p.checkout, err = p.e.repo.Checkout(ctx, p.e.lump.Name, p.e.lump.Workspace == WorkspaceInPlace)
	if errors.Is(err, workspace.ErrDirty) {
		return &InvalidError{err}
	}
	return err
}

func (p *places) get(ctx context.Context, at workspace.Commit) (*workspace.Workspace, error) {
	if p.pool == nil {
		return p.checkout, nil
	}
	w, err := p.pool.Get(ctx, at)
	if err != nil {
		return nil, err
	}
	if from, to := w.Leftovers(ctx); from != "" {
		patch, err := keepPatch(ctx, p.e.repo, p.e.records, leftovers, "recovered", from, to)
		if err != nil {
			p.pool.Abandon(w)
			return nil, fmt.Errorf("save what an earlier run left in %s: %w", w.Dir(), err)
		}
		p.e.warnf("an earlier run was cut off in a worktree; its unfinished edits are saved in %s", patch)
	}
	return w, nil
}

// put takes back a workspace. One with unsaved edits is left for the next run to save.
func (p *places) put(w *workspace.Workspace, unsaved bool) {
	switch {
	case p.pool == nil:
		p.unsaved = p.unsaved || unsaved
	case unsaved:
		p.pool.Abandon(w)
	default:
		p.pool.Put(w)
	}
}

// giveBack restores the checkout, if it was taken.
func (p *places) giveBack(ctx context.Context) error {
	switch {
	case p.checkout == nil:
		return nil
	case p.unsaved:
		return errors.New("the checkout still holds edits that could not be saved; the next run saves them and restores it")
	}
	return p.checkout.Close(ctx)
}

func (p *places) release() {
	if p.lock.Release(); p.pool != nil {
		p.pool.Close()
	}
}
