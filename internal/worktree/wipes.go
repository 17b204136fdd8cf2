package worktree

import (
	"context"
	"path"
	"slices"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/filescan"
)

// takeInventory notes what a scan does not follow: the setup's folders and repositories, and all
// that git ignores. What the setup found in place counts too, since it may install only what is missing.
func (f *Files) takeInventory(ctx context.Context) {
	paths := slices.Concat(f.baseline.IgnoredPaths(), f.setup.submodules.files.IgnoredPaths())
	var repositories []string
	for file, change := range f.setup.changes {
		if change.Is == filescan.Folder || change.Is == filescan.Repository {
			paths = append(paths, file)
		}
		if change.Is == filescan.Repository && path.Base(file) != ".git" {
			repositories = append(repositories, file)
		}
	}
	f.inventory = f.baseline.TakeInventory(paths, f.inventory)
	f.setup.repositories = f.watchRepositories(ctx, repositories)
}

// noteWipes finds out whether the steps have changed a repository of the
// setup's, or their git has removed something that the next context may need.
// Tools drop old files from their caches all the time, so a file that is missing is not enough.
func (f *Files) noteWipes(ctx context.Context) {
	if !f.HasSetup() || f.Steps == nil || f.setup.isWiped {
		return
	}
	f.setup.isWiped = len(f.setup.repositories.Changed(ctx)) > 0
	commands := f.stepsCommands()
	if !commands.MayRemoveAny() {
		return
	}
	for file := range f.inventory.Missing() {
		if commands.MayRemove(f.untracked(file)) {
			f.setup.isWiped = true
			return
		}
	}
}

// untracked describes a path of the inventory. It counts as ignored only if the steps' git has ignored it
// all along. That is not known if the steps have touched the rules, or inside a repository that no one watches.
func (f *Files) untracked(file string) audit.Untracked {
	_, isSetups := f.setup.changes[file]
	u := audit.Untracked{Path: file, IsIgnored: !isSetups && !f.Steps.WroteExcludes()}
	for folder := file; folder != "."; {
		folder = path.Dir(folder)
		isUnwatched := f.inventory.Has(folder+"/.git") && !f.setup.repositories.Has(folder)
		if isUnwatched || f.baseline.IsTouched(path.Join(folder, ".gitignore")) {
			u.IsIgnored = false
		}
		u.InSubmodule = u.InSubmodule || f.setup.submodules.files.Has(folder)
	}
	return u
}
