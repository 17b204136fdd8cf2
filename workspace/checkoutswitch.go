package workspace

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/merging"
)

// replaceFiles makes all but the kept files those of a tree.
func (s *checkoutSite) replaceFiles(ctx context.Context, tree string) error {
	w := s.space
	if err := s.stageEdits(ctx, w.git, tree, true); err != nil {
		return err
	}
	now, err := w.git.Output(ctx, "write-tree")
	if err != nil {
		return err
	}
	target, err := w.withKept(ctx, tree, now)
	if err != nil {
		return err
	}
	// Exit 1 only says that some kept file is dirty.
	if err := w.git.Run(ctx, "update-index", "-q", "--ignore-submodules", "--refresh"); err != nil && !git.ExitedWith(err, 1) {
		return err
	}
	return w.git.Run(ctx, "read-tree", "-m", "-u", "--no-recurse-submodules", now, target)
}

// changesTo returns how a commit differs from Head.
func (w *Workspace) changesTo(ctx context.Context, to Commit) ([]merging.Change, error) {
	if to.Tree == w.head.Tree {
		return nil, nil
	}
	return w.repo.merger.Differences(ctx, w.head.Tree, to.Tree)
}

// switchTo is Reset for the checkout. An empty ref detaches HEAD.
func (s *checkoutSite) switchTo(ctx context.Context, ref string, to Commit) error {
	w := s.space
	from := w.head.ID
	changes, err := w.changesTo(ctx, to)
	if err != nil {
		return err
	}
	if err := s.makeWayFor(ctx, to, changes); err != nil {
		return err
	}
	if err := s.replaceFiles(ctx, to.Tree); err != nil {
		return err
	}
	if err := w.releaseIgnored(ctx, to.ID); err != nil {
		return err
	}
	if err := s.setAsideUnignored(ctx, anyPath); err != nil {
		return err
	}
	if err := errors.Join(s.clearRepositories(ctx), s.clearIgnoredSubmodules(ctx, changes)); err != nil {
		return err
	}
	if record := &w.checkout.record; record.Ref != ref {
		if err := w.endLoan(ctx); err != nil {
			return err
		}
		record.Ref = ref
		if ref != record.OriginRef {
			if err := record.write(w.repo); err != nil {
				return err
			}
		}
	}
	w.head = to
	w.filesMatchHead = true
	if err := w.attach(ctx); err != nil {
		return err
	}
	return s.moveSubmodules(ctx, from)
}

// switchHome goes back to the user's branch, or only to its commit if another worktree has taken
// that branch. A commit there would otherwise show here as a staged change that undoes it.
func (s *checkoutSite) switchHome(ctx context.Context, to Commit) error {
	w := s.space
	record := w.checkout.record
	current, err := w.repo.CurrentBranch(ctx)
	if err != nil {
		return err
	}
	name := strings.TrimPrefix(record.OriginRef, headsPrefix)
	isTaken := record.Ref != record.OriginRef && name != "" && name != current && w.repo.CheckedOut(name)
	if !isTaken {
		return s.switchTo(ctx, record.OriginRef, to)
	}
	if err := s.switchTo(ctx, "", to); err != nil {
		return err
	}
	return s.report(nil, fmt.Sprintf("another worktree has %s checked out by now, so this checkout is left on no branch", name))
}
