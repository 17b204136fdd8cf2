package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/merging"
)

// LateEdits is work in the user's checkout that is no context's, and that lump is about to
// drop. A person may have done it, as during a push, or else a hook.
type LateEdits struct {
	// Branch is the one that the checkout was on, or "".
	Branch string
	// Patch writes the edits. It is nil if there are none.
	Patch func(io.Writer) error
	// Notes say where lump has put what no patch holds.
	Notes []string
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

// treeOfFiles, unlike stage, moves no branch. A person may have committed on it.
func (s *checkoutSite) treeOfFiles(ctx context.Context) (string, error) {
	staged, _, err := s.stageAside(ctx)
	if err != nil {
		return "", err
	}
	return staged.Output(ctx, "write-tree")
}

// goesWithSetup reports whether dropSetup would undo an edit at a path.
func (s *checkoutSite) goesWithSetup(path string) bool {
	holdsPath := func(submodule string) bool { return strings.HasPrefix(path+"/", submodule+"/") }
	return slices.Contains(s.setupEdits, path) || slices.ContainsFunc(s.setupSubmodules, holdsPath)
}

// report hands late edits to saveLate, if there are any.
func (s *checkoutSite) report(patch func(io.Writer) error, notes ...string) error {
	if s.saveLate == nil || patch == nil && len(notes) == 0 {
		return nil
	}
	return s.saveLate(LateEdits{Branch: strings.TrimPrefix(s.space.checkout.record.Ref, headsPrefix), Patch: patch, Notes: notes})
}

// keepLateEdits saves those at the paths that are about to be put back.
func (s *checkoutSite) keepLateEdits(ctx context.Context, isAtRisk func(path string) bool) error {
	if s.saveLate == nil || s.isClean(ctx) {
		return nil
	}
	repositories, err := s.repositoriesSince(ctx, s.settled.submodules)
	if err == nil {
		repositories, err = s.settled.submodules.Reclaim(ctx, repositories)
	}
	if err == nil {
		err = s.saveLatePatch(ctx, isAtRisk)
	}
	if err == nil {
		repositories = append(repositories, s.settled.submodules.Repositories(ctx)...)
		err = s.setAsideLate(slices.DeleteFunc(repositories, func(path string) bool { return !isAtRisk(path) }))
	}
	if err != nil {
		return fmt.Errorf("save what was changed in the checkout meanwhile: %w", err)
	}
	return nil
}

// isClean is a quick look, for the usual case that the files are those of the last commit.
func (s *checkoutSite) isClean(ctx context.Context) bool {
	w := s.space
	if len(s.settled.submodules.Paths()) > 0 || !w.isAttached(ctx) {
		return false
	}
	s.releaseTouchedSetupFiles()
	dirty, _, err := w.status(ctx)
	return err == nil && len(slices.DeleteFunc(dirty, w.checkout.keeps)) == 0
}

func (s *checkoutSite) saveLatePatch(ctx context.Context, isAtRisk func(path string) bool) error {
	now, err := s.treeOfFiles(ctx)
	if err != nil {
		return err
	}
	from := s.settled.tree
	to, err := s.withLateEdits(ctx, from, now, isAtRisk)
	if err == nil && to != from {
		from = cmp.Or(s.treeOfOthersCommit(ctx), from)
		to, err = s.withLateEdits(ctx, from, now, isAtRisk)
	}
	if err != nil {
		return err
	}
	patch, err := s.space.patchOf(ctx, from, to, s.settled.submodules, isAtRisk)
	if err != nil {
		return err
	}
	return s.report(patch)
}

// withLateEdits returns a tree with the ordinary files that are at risk as they are now.
func (s *checkoutSite) withLateEdits(ctx context.Context, tree, now string, isAtRisk func(path string) bool) (string, error) {
	if now == tree {
		return tree, nil
	}
	w := s.space
	changes, err := w.repo.merger.Differences(ctx, tree, now)
	// What became of a submodule is in its own part of the patch, or is set aside.
	changes = slices.DeleteFunc(changes, func(change merging.Change) bool {
		return change.IsSubmodule() || s.settled.submodules.Has(change.Path) || w.checkout.keeps(change.Path) || !isAtRisk(change.Path)
	})
	if err != nil || len(changes) == 0 {
		return tree, err
	}
	return w.repo.merger.Take(ctx, tree, now, merging.Paths(changes))
}

// treeOfOthersCommit returns that of HEAD, if someone has gone to a commit of a branch that
// is not lump's, or else "". What that commit holds needs no saving.
func (s *checkoutSite) treeOfOthersCommit(ctx context.Context) string {
	w := s.space
	branch, _ := w.repo.CurrentBranch(ctx)
	head, err := w.repo.Resolve(ctx, "HEAD")
	ref, record := branchRef("", branch), w.checkout.record
	isLumps := ref == record.Ref && ref != record.OriginRef
	if err != nil || branch == "" || isLumps || head.ID == w.head.ID {
		return ""
	}
	return head.Tree
}

func (s *checkoutSite) setAsideLate(repositories []string) error {
	places, err := s.space.moveAside(repositories)
	var notes []string
	for _, path := range slices.Sorted(maps.Keys(places)) {
		notes = append(notes, fmt.Sprintf("no patch can hold %s, which was made during the run, so it is now at %s", path, places[path]))
	}
	return errors.Join(err, s.report(nil, notes...))
}

// keepLateCommit keeps the latest commit on lump's branch that neither lump nor a step made.
// It is for when lump is about to put that branch back.
func (s *checkoutSite) keepLateCommit(ctx context.Context) error {
	w := s.space
	record := w.checkout.record
	if record.Ref == "" {
		return nil
	}
	commit := s.usersMoves.CommitOfOthers(ctx, w.git, record.Ref, w.head.ID, reflogAction, stepAction)
	if commit == "" || record.Stay && s.staysInPlace(ctx, commit) {
		return nil
	}
	kept := audit.KeptRef(commit)
	if already, _ := w.repo.Resolve(ctx, kept); already.ID == commit {
		return nil
	}
	if err := w.repo.updateRefs(ctx, git.RefUpdate{Ref: kept, To: commit, Force: true}); err != nil {
		return err
	}
	return s.report(nil, fmt.Sprintf("a commit that may be yours was taken off the branch; `git log -p %s` shows it", kept))
}

// staysInPlace reports whether the user's branch will have a commit once the steps' moves are undone.
func (s *checkoutSite) staysInPlace(ctx context.Context, commit string) bool {
	w := s.space
	tip, err := w.beforeSteps(ctx, w.checkout.record.Ref, w.head.ID)
	return err == nil && w.branch(w.checkout.record.Ref, commit).IsHeldBy(ctx, tip.ID)
}
