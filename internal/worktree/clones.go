package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/stepgit"
)

// savedClones is the file in the git folder that has the clones as a reset left them, for the next run.
const savedClones = "lump-clones"

// submoduleState is how the submodules stood when no context had touched them.
type submoduleState struct {
	// clones are their git folders, and files what git says of their files. Each is nil if it is not known.
	clones *stepgit.Clones
	files  *audit.Submodules
}

// clonesFolder has the git folders of the submodules, whether lump or a step has cloned them.
func (f *Files) clonesFolder() string { return filepath.Join(f.gitDir, stepgit.ClonesFolder) }

// wantedSubmodules returns how each context must find them.
func (f *Files) wantedSubmodules() submoduleState {
	if f.HasSetup() {
		return f.setup.submodules
	}
	return f.afterReset
}

// Submodules returns how they stand before a context, or nil before the first Reset.
func (f *Files) Submodules() *audit.Submodules { return f.wantedSubmodules().files }

// RenewSubmodules undoes what steps did to them, and reports whether that is all it takes.
// One whose files have changed is emptied, and the next Reset checks it out again.
func (f *Files) RenewSubmodules(ctx context.Context) (ready bool, err error) {
	wanted := f.wantedSubmodules()
	// The clones come first, since a step's settings or index could hide its edits.
	if wanted.clones != nil {
		if err := wanted.clones.Restore(f.clonesFolder()); err != nil {
			return false, fmt.Errorf("put back the git folders of the submodules: %w", err)
		}
	}
	if wanted.files == nil {
		return true, nil
	}
	emptied, err := wanted.files.EmptyChanged(ctx)
	if len(emptied) > 0 {
		f.anchor = ""
	}
	if slices.ContainsFunc(emptied, f.isGivenToSteps) {
		f.checkedOut = nil
		// The setup may have built something in there.
		f.DropSetup()
	}
	return len(emptied) == 0 && err == nil, err
}

// isGivenToSteps reports whether lump or the setup checks a submodule out, and not a step.
func (f *Files) isGivenToSteps(submodule string) bool {
	_, bySetup := f.setup.changes[submodule]
	return bySetup || !f.leftOut.has(submodule)
}

// watched returns all of the commit's submodules, since steps can check out those outside the cone too.
func (f *Files) watched() []string { return slices.Concat(f.submodules, f.leftOut.submodules()) }

// moveSubmodules checks out those of a commit, unless they are there already.
func (f *Files) moveSubmodules(ctx context.Context, entries []filescan.Entry) (warnings []string, err error) {
	links := []filescan.Entry{}
	for _, entry := range entries {
		if entry.Submodule {
			links = append(links, entry)
		}
	}
	isSame := func(a, b filescan.Entry) bool { return a.Path == b.Path && slices.Equal(a.Blob, b.Blob) }
	if f.checkedOut != nil && slices.EqualFunc(links, f.checkedOut, isSame) && slices.Equal(f.afterReset.files.Paths(), f.watched()) {
		return nil, nil
	}
	f.DropSetup()
	saved := filepath.Join(f.gitDir, savedClones)
	if f.afterReset.files == nil {
		// Without that file, the clones are taken as they are.
		f.afterReset.clones, _ = stepgit.LoadClones(saved)
	}
	if _, err := f.RenewSubmodules(ctx); err != nil {
		return nil, err
	}
	if err := errors.Join(f.removeLeftOutSubmodules(), f.dropStaleClones(ctx)); err != nil {
		return nil, err
	}
	warnings, err = f.resetSubmodules(ctx, links)
	if err != nil {
		return nil, err
	}
	if f.afterReset, err = f.readSubmodules(ctx); err != nil {
		return nil, err
	}
	f.checkedOut = links
	return warnings, f.afterReset.clones.Save(saved)
}

// removeLeftOutSubmodules removes those outside the cone that are checked out, which git leaves in place.
func (f *Files) removeLeftOutSubmodules() (err error) {
	for _, path := range f.leftOut.submodules() {
		if filescan.IsPlainFolder(f.dir, path) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(f.dir, path)))
		}
	}
	return err
}

func (f *Files) readSubmodules(ctx context.Context) (submoduleState, error) {
	clones, err := stepgit.ReadClones(f.clonesFolder())
	if err != nil {
		return submoduleState{}, fmt.Errorf("read the git folders of the submodules: %w", err)
	}
	files := f.watchRepositories(ctx, f.watched())
	files.NoteRefs(ctx)
	return submoduleState{clones: clones, files: files}, nil
}

// watchRepositories keeps to the sandbox, since the steps can write their settings.
func (f *Files) watchRepositories(ctx context.Context, paths []string) *audit.Submodules {
	g := f.plainGit
	if f.inside != nil {
		g = *f.inside
	}
	return audit.WatchSubmodules(ctx, g, f.dir, paths)
}
