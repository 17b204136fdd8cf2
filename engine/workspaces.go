package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/lump/lump/internal/sandbox"
	"github.com/lump/lump/workspace"
)

// workspaces lends a run the folders in which its steps run.
type workspaces interface {
	// take ends the planning, during which the user's checkout is locked.
	take(ctx context.Context) error
	// get lends a workspace, which must be reset before use. put takes it back; one
	// with unsaved edits is left as it is, for the next run to save them.
	get(ctx context.Context, at workspace.Commit) (*workspace.Workspace, error)
	put(space *workspace.Workspace, hasUnsavedEdits bool)
	// giveBack returns the checkout to the user, and release lets go of all locks.
	giveBack(ctx context.Context) error
	release()

	// sandboxOf returns the sandbox of a workspace's steps, or nil.
	sandboxOf(space *workspace.Workspace) *sandbox.Sandbox

	// followsBranch reports whether a workspace is switched to its branch. The branch
	// must then exist before the first marker, and the files must keep up with it.
	followsBranch() bool
}

// openWorkspaces locks the checkout and recovers from a crash, before git is read.
func (e *Engine) openWorkspaces(ctx context.Context) (workspaces, error) {
	inCheckout := e.lump.Workspace != WorkspaceWorktree
	lock, err := e.repo.LockCheckout(ctx, inCheckout, "lump run "+e.lump.Name)
	if err != nil {
		return nil, err
	}
	open := e.openWorktrees
	if inCheckout {
		open = e.openCheckout
	}
	spaces, err := open(ctx, lock)
	if err != nil {
		lock.Release()
	}
	return spaces, err
}

// worktrees are those of the repository's pool, which is safe for concurrent use.
type worktrees struct {
	engine       *Engine
	checkoutLock *workspace.Lock
	pool         *workspace.Pool
}

func (e *Engine) openWorktrees(ctx context.Context, lock *workspace.Lock) (workspaces, error) {
	pool, err := e.repo.Pool(ctx)
	if err != nil {
		return nil, err
	}
	pool.Sparse = e.lump.sparseFolders()
	if pool.Sandboxes, err = e.openSandboxes(ctx); err != nil {
		return nil, err
	}
	return &worktrees{engine: e, checkoutLock: lock, pool: pool}, nil
}

func (w *worktrees) take(context.Context) error {
	w.checkoutLock.Release()
	return nil
}

func (w *worktrees) get(ctx context.Context, at workspace.Commit) (*workspace.Workspace, error) {
	space, err := w.pool.Get(ctx, at)
	if err != nil {
		return nil, err
	}
	from, to := space.Leftovers(ctx)
	if from == "" {
		return space, nil
	}
	patch, err := keepLeftovers(ctx, w.engine.repo, w.engine.records, from, to)
	if err != nil {
		w.pool.Abandon(space)
		return nil, fmt.Errorf("save what an earlier run left in %s: %w", space.Dir(), err)
	}
	w.engine.warnf("an earlier run was cut off in a worktree; its unfinished edits are saved in %s", patch)
	return space, nil
}

func (w *worktrees) put(space *workspace.Workspace, hasUnsavedEdits bool) {
	if hasUnsavedEdits {
		w.pool.Abandon(space)
	} else {
		w.pool.Put(space)
	}
}

func (w *worktrees) giveBack(context.Context) error { return nil }

func (w *worktrees) release() {
	w.checkoutLock.Release()
	if w.pool.Sandboxes != nil {
		if err := w.pool.Sandboxes.Close(); err != nil {
			w.engine.warnf("%v; you may have to sign in again", err)
		}
	}
	w.pool.Close()
}

func (w *worktrees) sandboxOf(space *workspace.Workspace) *sandbox.Sandbox {
	if w.pool.Sandboxes == nil {
		return nil
	}
	return w.pool.Sandboxes.Of(space.Dir())
}

func (w *worktrees) followsBranch() bool { return false }

// checkout is the user's own. It needs no mutex, since a run in it has one job.
type checkout struct {
	engine *Engine
	lock   *workspace.Lock
	// stays is set if the run commits on the user's branch, and so never switches.
	stays bool
	// space is nil until it is taken.
	space           *workspace.Workspace
	hasUnsavedEdits bool
}

func (e *Engine) openCheckout(ctx context.Context, lock *workspace.Lock) (workspaces, error) {
	return &checkout{engine: e, lock: lock, stays: e.inPlace()}, e.recoverAndWarn(ctx, e.repo)
}

func (c *checkout) take(ctx context.Context) error {
	if c.space != nil {
		return nil
	}
	space, err := c.engine.repo.Checkout(ctx, c.engine.lump.Name, c.stays)
	if errors.Is(err, workspace.ErrDirty) {
		return &InvalidError{err}
	}
	if err != nil {
		return err
	}
	space.SaveLateEdits(c.saveLateEdits)
	c.space = space
	return nil
}

// saveLateEdits keeps what may be the user's own work, and tells them where.
func (c *checkout) saveLateEdits(late workspace.LateEdits) error {
	e := c.engine
	for _, note := range late.Notes {
		e.emit(Event{Kind: Warning, Branch: late.Branch, Message: note})
	}
	if late.Patch == nil {
		return nil
	}
	patch, err := storePatch(e.records, "leftovers", "recovered", late.Patch)
	if err == nil {
		e.emit(Event{Kind: Note, Branch: late.Branch, Patch: patch, Message: "changes made after the last commit are saved in " + patch})
	}
	return err
}

func (c *checkout) get(context.Context, workspace.Commit) (*workspace.Workspace, error) {
	return c.space, nil
}

func (c *checkout) put(_ *workspace.Workspace, hasUnsavedEdits bool) {
	c.hasUnsavedEdits = c.hasUnsavedEdits || hasUnsavedEdits
}

func (c *checkout) giveBack(ctx context.Context) error {
	switch {
	case c.space == nil:
		return nil
	case c.hasUnsavedEdits:
		return errors.New("the checkout still holds edits that could not be saved; the next run saves them and restores it")
	}
	space := c.space
	c.space = nil
	return space.Close(ctx)
}

func (c *checkout) release() { c.lock.Release() }

func (c *checkout) sandboxOf(*workspace.Workspace) *sandbox.Sandbox { return nil }

func (c *checkout) followsBranch() bool { return true }
