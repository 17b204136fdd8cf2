package worktree

import (
	"path"
	"slices"

	"github.com/lump/lump/internal/filescan"
)

// takeInventory notes the setup's new files, and all that git ignores. What the
// setup found in place counts too, since it may install only what is missing.
func (f *Files) takeInventory() {
	paths := slices.Concat(f.baseline.IgnoredPaths(), f.afterSetup.files.IgnoredPaths(), f.setupsReflogs())
	for file, change := range f.setup {
		if change.Was != filescan.Tracked {
			paths = append(paths, file)
		}
	}
	f.inventory = f.baseline.TakeInventory(paths, f.inventory)
	f.isSetupWiped = false
}

// setupsReflogs returns the files that grow when git moves or resets a repository that the setup has made.
func (f *Files) setupsReflogs() []string {
	var reflogs []string
	for file, change := range f.setup {
		if change.Is == filescan.Repository {
			reflogs = append(reflogs, file+"/.git/logs/HEAD")
		}
	}
	return reflogs
}

// noteWipes finds out whether the steps' git has removed something that the next context may need.
// Tools drop old files from their caches all the time, so a file that is missing is not enough.
func (f *Files) noteWipes() {
	if !f.HasSetup() || f.Steps == nil || f.isSetupWiped {
		return
	}
	f.isSetupWiped = slices.ContainsFunc(f.setupsReflogs(), f.inventory.IsReplaced)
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
	if _, isSetups := f.setup[file]; isSetups || f.Steps.ChangedExcludes() {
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
