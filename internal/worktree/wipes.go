package worktree

import (
	"context"
	"path"
	"slices"

	"github.com/lump/lump/internal/filescan"
)

// takeInventory notes the setup's new files, and all that git ignores. What the
// setup found in place counts too, since it may install only what is missing.
func (f *Files) takeInventory(ctx context.Context) {
	paths := slices.Concat(f.baseline.IgnoredPaths(), f.afterSetup.files.IgnoredPaths())
	var repositories []string
	for file, change := range f.setup {
		if change.Was != filescan.Tracked {
			paths = append(paths, file)
		}
		if change.Is == filescan.Repository && path.Base(file) != ".git" {
			repositories = append(repositories, file)
		}
	}
	f.inventory = f.baseline.TakeInventory(paths, f.inventory)
	f.setupsRepositories = f.watchRepositories(ctx, repositories)
	f.isSetupWiped = false
}

// noteWipes finds out whether the steps have changed a repository of the
// setup's, or their git has removed something that the next context may need.
// Tools drop old files from their caches all the time, so a file that is missing is not enough.
func (f *Files) noteWipes(ctx context.Context) {
	if !f.HasSetup() || f.Steps == nil || f.isSetupWiped {
		return
	}
	f.isSetupWiped = len(f.setupsRepositories.Changed(ctx)) > 0
	commands := f.stepsCommands()
	if !commands.MayRemoveAny() {
		return
	}
	for file := range f.inventory.Missing() {
		if commands.MayRemove(file, f.wasAlwaysIgnored(file)) {
			f.isSetupWiped = true
			return
		}
	}
}

// wasAlwaysIgnored reports whether the steps' git has ignored a path of the inventory all along.
// That is not known inside another repository, or if the steps have touched the rules.
func (f *Files) wasAlwaysIgnored(file string) bool {
	if _, isSetups := f.setup[file]; isSetups || f.Steps.WroteExcludes() {
		return false
	}
	for folder := file; folder != "."; {
		folder = path.Dir(folder)
		isRepository := slices.Contains(f.watched(), folder) || f.inventory.Has(folder+"/.git")
		if isRepository || f.baseline.IsTouched(path.Join(folder, ".gitignore")) {
			return false
		}
	}
	return true
}
