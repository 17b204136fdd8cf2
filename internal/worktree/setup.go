package worktree

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/lump/lump/internal/filescan"
)

// KeepSetup takes what has changed since Reset for the work of the workspace's
// setup. Its new files stay out of commits, unless a step changes them. Its edits
// to the commit's files go with the first context that changes anything.
func (f *Files) KeepSetup(ctx context.Context) error {
	changes, err := f.scan(ctx)
	if err != nil {
		return err
	}
	if err := f.checkSetupInCone(ctx, changes); err != nil {
		return err
	}
	f.setup = map[string]filescan.Change{}
	for _, change := range changes {
		if isFile(change) || change.Is == filescan.Repository || change.Is == filescan.Folder {
			f.setup[change.Path] = merged(f.setup[change.Path], change)
		}
	}
	f.afterSetup, err = f.readSubmodules(ctx)
	if err := errors.Join(err, f.accept(changes, false)); err != nil {
		return err
	}
	// What the setup found in place counts too, since it may install only what is missing.
	paths := slices.Concat(f.baseline.IgnoredPaths(), f.afterSetup.files.IgnoredPaths())
	f.installed = filescan.TakeInventory(f.dir, slices.AppendSeq(paths, maps.Keys(f.setup)))
	return nil
}

// merged joins the two changes of a path that has become another kind of thing.
func merged(first, second filescan.Change) filescan.Change {
	second.Was = max(first.Was, second.Was)
	return second
}

// HasSetup reports whether the files still hold the work that KeepSetup took.
func (f *Files) HasSetup() bool { return f.setup != nil }

// DropSetup lets the next Reset undo the work of the setup.
func (f *Files) DropSetup() { f.setup = nil }

// wipesSetup reports whether the steps' git has removed something that was there after the
// setup, and that the next context may need. Steps that tidy up in other ways do not count.
func (f *Files) wipesSetup(changes []filescan.Change) bool {
	if !f.HasSetup() || f.Steps == nil {
		return false
	}
	commands := f.stepsCommands()
	if commands.MayRemoveIgnored() {
		return f.installed.IsIncomplete()
	}
	// Tools drop old files from their caches all the time, so this does not look into ignored folders.
	isWiped := func(c filescan.Change) bool { return c.Is == filescan.Absent && f.installed.Has(c.Path) }
	return commands.MayRemoveUntracked() && slices.ContainsFunc(changes, isWiped)
}

// SetupEdits returns, in order, the commit's files that the setup changed.
func (f *Files) SetupEdits() []string {
	var paths []string
	for path, change := range f.setup {
		if change.Was == filescan.Tracked {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// noteSetupTouched updates the setup's work for an edit that was committed.
func (f *Files) noteSetupTouched(e *edit) {
	for _, path := range slices.Concat(e.add, e.remove) {
		delete(f.setup, path)
	}
	if e.wipesSetup {
		f.setup = nil
	}
	for _, change := range e.changes {
		_, wasSetups := f.setup[change.Path]
		// With other ignore rules, the next reset may remove files that the setup made.
		if wasSetups && isFile(change) || filescan.IsIgnoreFile(change.Path) {
			f.setup = nil
		}
	}
}
