package worktree

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/stepgit"
)

// ClonesFolder is where a worktree's git folder keeps those of its submodules.
const ClonesFolder = "modules"

// savedClones is the file in the git folder that has Files.clones, for the next run.
const savedClones = "lump-clones"

// RestoreClones undoes what steps did to the git folders of the submodules, and reports
// whether they had done anything. It leaves the submodules' files as they are.
func (f *Files) RestoreClones() (changed bool, err error) {
	if f.baseline == nil && f.clones == nil {
		// Without that file, the clones are taken as they are.
		if saved, err := stepgit.LoadClones(filepath.Join(f.gitDir, savedClones)); err == nil {
			f.clones = saved
		}
	}
	undoesSetup := f.clonesOfSetup != nil && !f.HasSetup()
	if undoesSetup {
		f.clonesOfSetup = nil
	}
	wanted := cmp.Or(f.clonesOfSetup, f.clones)
	if wanted == nil {
		return false, nil
	}
	changed, err = wanted.Restore(filepath.Join(f.gitDir, ClonesFolder))
	if err != nil {
		return changed, fmt.Errorf("put back the git folders of the submodules: %w", err)
	}
	// The files are then of another commit than the clone, or have lost theirs.
	if changed && (undoesSetup || wanted.LacksObjects(filepath.Join(f.gitDir, ClonesFolder))) {
		f.anchor = ""
	}
	return changed, nil
}

// keepClones makes the clones, as they are now, what RestoreClones goes back to.
func (f *Files) keepClones() error {
	clones, err := stepgit.ReadClones(filepath.Join(f.gitDir, ClonesFolder))
	switch {
	case err != nil:
		return fmt.Errorf("read the git folders of the submodules: %w", err)
	case f.HasSetup():
		f.clonesOfSetup = clones
		return nil
	case clones.IsEmpty() && f.clones == nil:
		return nil
	}
	f.clones = clones
	return clones.Save(filepath.Join(f.gitDir, savedClones))
}

// renewSubmodules checks the submodules out from clones that no step has changed.
func (f *Files) renewSubmodules(ctx context.Context, entries []filescan.Entry) (warnings []string, err error) {
	if _, err := f.RestoreClones(); err != nil {
		return nil, err
	}
	warnings, err = f.resetSubmodules(ctx, entries)
	if err != nil {
		return nil, err
	}
	return warnings, f.keepClones()
}
