package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/merging"
)

// LateEdits is what has changed in the user's checkout while no context had it, as
// during a push. It is the work of a person or of a branch's hook.
type LateEdits struct {
	// Branch is the one that the checkout was on, or "".
	Branch string
	// Patch writes the edits. It is nil if there are only repositories.
	Patch func(io.Writer) error
	// SetAside says where the new repositories are now, by their paths in the checkout.
	SetAside map[string]string
}

// SaveLateEdits has Reset and Close call save before they drop any. If it fails, so
// do they. A worktree has none.
func (w *Workspace) SaveLateEdits(save func(LateEdits) error) {
	if site, isCheckout := w.site.(*checkoutSite); isCheckout {
		site.saveLate = save
	}
}

// settledFiles is how the checkout stood when all of its changes were last accounted
// for, as those of a commit, a context or the setup.
type settledFiles struct {
	tree       string
	submodules *audit.Submodules
}

// settle accounts for the files, which are those of a tree.
func (s *checkoutSite) settle(ctx context.Context, tree string) error {
	submodules, err := s.readSubmodules(ctx)
	if err == nil {
		s.settled = settledFiles{tree, submodules}
	}
	return err
}

// settleAsTheyAre is for after a change of lump's own that it could not finish.
func (s *checkoutSite) settleAsTheyAre(ctx context.Context) error {
	tree, err := s.treeOfFiles(ctx)
	if err != nil {
		return err
	}
	return s.settle(ctx, tree)
}

// treeOfFiles changes neither the index nor a branch, on which a person may have committed.
func (s *checkoutSite) treeOfFiles(ctx context.Context) (string, error) {
	staged, _, err := s.stageAside(ctx)
	if err != nil {
		return "", err
	}
	return staged.Output(ctx, "write-tree")
}

// isSetups reports whether dropSetup would undo an edit at a path.
func (s *checkoutSite) isSetups(path string) bool {
	holdsPath := func(submodule string) bool { return strings.HasPrefix(path+"/", submodule+"/") }
	return slices.Contains(s.setupEdits, path) || slices.ContainsFunc(s.setupSubmodules, holdsPath)
}

// keepLateEdits saves those at the paths that are about to be put back.
func (s *checkoutSite) keepLateEdits(ctx context.Context, isAtRisk func(path string) bool) error {
	if s.saveLate == nil {
		return nil
	}
	late, err := s.findLateEdits(ctx, isAtRisk)
	if late.Patch != nil || len(late.SetAside) > 0 {
		err = errors.Join(err, s.saveLate(late))
	}
	if err != nil {
		return fmt.Errorf("save what was changed in the checkout meanwhile: %w", err)
	}
	return nil
}

func (s *checkoutSite) findLateEdits(ctx context.Context, isAtRisk func(path string) bool) (late LateEdits, err error) {
	w, settled := s.space, s.settled
	late.Branch = strings.TrimPrefix(w.checkout.record.Ref, headsPrefix)
	repositories, err := w.untrackedRepositories(ctx)
	if err == nil {
		repositories, err = s.users.Reclaim(ctx, repositories)
	}
	if err != nil {
		return late, err
	}
	tree, err := s.lateTree(ctx, isAtRisk)
	if err != nil {
		return late, err
	}
	late.Patch, err = w.patchOf(ctx, settled.tree, tree, settled.submodules, isAtRisk)
	if err != nil {
		return late, err
	}
	repositories = append(repositories, settled.submodules.Repositories(ctx)...)
	late.SetAside, err = w.moveAside(slices.DeleteFunc(repositories, func(path string) bool { return !isAtRisk(path) }))
	return late, err
}

// lateTree returns the settled tree with the late edits to ordinary files.
func (s *checkoutSite) lateTree(ctx context.Context, isAtRisk func(path string) bool) (string, error) {
	w := s.space
	now, err := s.treeOfFiles(ctx)
	if err != nil || now == s.settled.tree {
		return now, err
	}
	changes, err := w.repo.merger.Differences(ctx, s.settled.tree, now)
	if err != nil {
		return "", err
	}
	// What became of a submodule is in its own part of the patch, or is set aside.
	changes = slices.DeleteFunc(changes, func(change merging.Change) bool {
		return change.IsSubmodule() || s.settled.submodules.Has(change.Path) || w.checkout.keeps(change.Path) || !isAtRisk(change.Path)
	})
	return w.repo.merger.Take(ctx, s.settled.tree, now, merging.Paths(changes))
}
