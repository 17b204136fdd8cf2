package worktree

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/filescan"
)

// setupWork is what the workspace's setup has left. It is zero if there was no setup, or its work is gone.
type setupWork struct {
	// changes has what it changed and no commit holds.
	changes map[string]filescan.Change
	// converted are the files to which it gave other bytes, and that its git would store as they were.
	converted  []string
	conversion conversion
	submodules submoduleState
	// repositories are those that it made, and that git does not ignore.
	repositories *audit.Submodules
	// isWiped is set once the next context would lack some of all that, or of the inventory.
	isWiped bool
}

// KeepSetup takes what has changed since Reset for the work of the workspace's
// setup. Its new files stay out of commits, unless a step changes them. Its edits
// to the commit's files go with the first context that changes anything.
func (f *Files) KeepSetup(ctx context.Context) error {
	changes, err := f.scan(ctx)
	if err != nil {
		return err
	}
	conversion, err := f.keepStepsGit(ctx)
	if err != nil {
		return err
	}
	if err := f.checkSetupInCone(ctx, changes); err != nil {
		return err
	}
	f.setup = setupWork{changes: map[string]filescan.Change{}, conversion: conversion}
	for _, change := range changes {
		if isFile(change) || change.Is == filescan.Repository || change.Is == filescan.Folder {
			f.setup.changes[change.Path] = merged(f.setup.changes[change.Path], change)
		}
	}
	filtersErr := f.keepConverted(ctx)
	f.setup.submodules, err = f.readSubmodules(ctx)
	if err := errors.Join(filtersErr, err, f.accept(changes, false)); err != nil {
		f.DropSetup()
		return err
	}
	f.takeInventory(ctx)
	return nil
}

// keepConverted finds the files that the setup has only converted, and has head's
// index take them for up to date, so that the steps' git does not see them as modified.
func (f *Files) keepConverted(ctx context.Context) error {
	rewritten := f.setupPaths(func(change filescan.Change) bool { return change.Is == filescan.Tracked })
	if len(rewritten) == 0 {
		return nil
	}
	if err := f.saveUnconvertedIndex(); err != nil {
		return err
	}
	tree, err := f.writeTree(ctx, &edit{add: rewritten})
	if err != nil && len(f.setup.conversion.filters) > 0 {
		return fmt.Errorf("lump cannot use the git filter of postSetupWorkspace; its program must be on lump's own PATH, or be named by its path: %w", err)
	}
	if err != nil {
		// If git refuses a file, that is for the context to report which stages it.
		return f.useIndex(headIndex, stagingIndex)
	}
	edited, err := f.git.ChangedPaths(ctx, f.head, tree)
	if err := errors.Join(err, f.checkFiltered(ctx, "postSetupWorkspace", tree)); err != nil {
		return err
	}
	if len(edited) > 0 {
		if err := f.git.Unstage(ctx, f.head, edited); err != nil {
			return err
		}
	}
	f.setup.converted = without(rewritten, edited)
	return f.useIndex(stagingIndex, headIndex)
}

// converts reports whether the files are to stay other than the user's git would write them.
func (s setupWork) converts() bool { return s.conversion.exists() || len(s.converted) > 0 }

// merged joins the two changes of a path that has become another kind of thing.
func merged(first, second filescan.Change) filescan.Change {
	second.Was = max(first.Was, second.Was)
	return second
}

// HasSetup reports whether the files still hold the work that KeepSetup took.
func (f *Files) HasSetup() bool { return f.setup.changes != nil }

// DropSetup lets the next Reset undo the work of the setup.
func (f *Files) DropSetup() { f.setup = setupWork{} }

// SetupEdits returns, in order, the commit's files that the setup changed.
func (f *Files) SetupEdits() []string { return without(f.rewrittenBySetup(), f.setup.converted) }

// rewrittenBySetup also has those that only have other bytes, as after `git lfs pull`.
func (f *Files) rewrittenBySetup() []string {
	return f.setupPaths(func(change filescan.Change) bool { return change.Was == filescan.Tracked })
}

// NewSetupFiles returns the files that the setup made, and that git does not ignore.
func (f *Files) NewSetupFiles() []string {
	return f.setupPaths(func(change filescan.Change) bool { return change.Is == filescan.Untracked })
}

func (f *Files) setupPaths(match func(filescan.Change) bool) []string {
	var paths []string
	for path, change := range f.setup.changes {
		if match(change) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// undoesSetupEdit reports whether a staged tree lacks one of the setup's edits, as after `git reset --hard`.
func (f *Files) undoesSetupEdit(ctx context.Context, e *edit, tree string) (bool, error) {
	var rewritten []string
	for _, change := range e.changes {
		if f.setup.changes[change.Path].Was == filescan.Tracked {
			rewritten = append(rewritten, change.Path)
		}
	}
	if tree == "" || len(rewritten) == 0 {
		return false, nil
	}
	changed, err := f.git.ChangedPaths(ctx, f.head, tree)
	return len(without(rewritten, changed)) > 0 || slices.ContainsFunc(rewritten, f.stepsCommands().Discard), err
}

// noteSetupTouched updates the setup's work for an edit that was committed.
func (f *Files) noteSetupTouched(e *edit) {
	if !f.HasSetup() {
		return
	}
	for _, path := range slices.Concat(e.add, e.remove) {
		delete(f.setup.changes, path)
	}
	isSetupsFile := func(change filescan.Change) bool {
		_, wasSetups := f.setup.changes[change.Path]
		// A folder such as .venv has rules of its own, which ignore all of it.
		wasRules := filescan.IsIgnoreFile(change.Path) && change.Was == filescan.Ignored && f.inventory.Has(change.Path)
		return wasSetups && isFile(change) || wasRules
	}
	if f.setup.isWiped || e.undoesSetupEdit || slices.ContainsFunc(e.changes, isSetupsFile) {
		f.DropSetup()
	}
}
