package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/merging"
	"github.com/lump/lump/workspace"
)

// commit makes a commit of a tree that has passed the guards, and moves no ref. With
// Lump.GitHooks, what the hooks change must pass the guards too.
func (a *attempt) commit(ctx context.Context, tree string, message workspace.Message) (workspace.Commit, error) {
	withHooks := a.engine.lump.GitHooks
	commit, err := a.space.Commit(ctx, tree, message, withHooks)
	switch {
	case !withHooks || errors.Is(err, workspace.ErrSigning):
		return commit, err
	case err != nil:
		// The hooks have judged the edit, so the failure is the context's own.
		return commit, inStep("commit", err)
	case commit.Tree == tree:
		return commit, nil
	}
	if err := a.checkHooked(ctx, tree, commit.Tree); err != nil {
		return commit, inStep("guards", fmt.Errorf("after the commit hooks: %w", err))
	}
	return commit, nil
}

// checkHooked holds what the commit hooks made of a tree to the guards.
func (a *attempt) checkHooked(ctx context.Context, tree, hooked string) error {
	head, merger := a.space.Head(), a.engine.merger
	byHooks, err := merger.Differences(ctx, tree, hooked)
	if err != nil {
		return err
	}
	before, err := merger.Differences(ctx, head.Tree, tree)
	if err != nil {
		return err
	}
	// A formatter may go over lump's own bookkeeping, which no scope needs to name.
	allowed := merging.Paths(before)
	others := slices.DeleteFunc(merging.Paths(byHooks), func(path string) bool { return slices.Contains(allowed, path) })
	if err := a.files.CheckPaths(others); err != nil {
		return err
	}
	leak := audit.Leak{Git: a.engine.git, Before: a.space.ReadAtHead, Dir: a.space.Dir(), From: head.ID, To: hooked, Touched: merging.Paths(byHooks)}
	return leak.Check(ctx, a.host.secrets())
}
