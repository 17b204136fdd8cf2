package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/stepgit"
)

// updateSubmodules checks out the commit's submodules, and returns a warning for
// each that it cannot. Most lumps never look into them, so that stops no run.
func (f *Files) updateSubmodules(ctx context.Context) (warnings []string) {
	if len(f.submodules) == 0 || f.checkOutSubmodules(ctx, f.submodules) == nil {
		return nil
	}
	for _, path := range f.submodules {
		// One that a step cloned has lost its git folder since.
		err := f.checkOutSubmodules(ctx, []string{path})
		if err != nil && os.RemoveAll(filepath.Join(f.dir, path)) == nil {
			err = f.checkOutSubmodules(ctx, []string{path})
		}
		// A clone goes on fetching from its first address, though .gitmodules may have another by now.
		if err != nil && f.dropClone(ctx, path) {
			err = f.checkOutSubmodules(ctx, []string{path})
		}
		if err != nil {
			_ = os.MkdirAll(filepath.Join(f.dir, path), 0o777)
			warnings = append(warnings, fmt.Sprintf("the submodule %s is empty in the workspace, because it cannot be fetched: %v", path, err))
		}
	}
	return warnings
}

func (f *Files) checkOutSubmodules(ctx context.Context, paths []string) error {
	for _, path := range paths {
		// Git would go on using a repository that a step has cloned in the submodule's place.
		if info, err := os.Lstat(filepath.Join(f.dir, path, ".git")); err == nil && info.IsDir() {
			if err := os.RemoveAll(filepath.Join(f.dir, path)); err != nil {
				return err
			}
		}
	}
	if err := f.plainGit.UpdateSubmodules(ctx, paths); err != nil {
		return err
	}
	g := f.plainGit.WithAllSubmodules()
	for _, path := range paths {
		// Git passes over one that .gitmodules does not list.
		if _, err := os.Lstat(filepath.Join(f.dir, path, ".git")); err != nil {
			return fmt.Errorf(".gitmodules has no address for %s", path)
		}
		inside := g.InSubmodule(filepath.Join(f.dir, path))
		if err := cleanSubmodule(ctx, inside); err != nil {
			return err
		}
	}
	return nil
}

// cleanSubmodule removes the files that git neither tracks nor ignores, also in the
// submodules inside it, and undoes the edits in those.
func cleanSubmodule(ctx context.Context, inside git.Runner) error {
	if err := inside.Run(ctx, "clean", "-ffdq"); err != nil {
		return err
	}
	if nested, err := inside.Submodules(ctx); err != nil || len(nested) == 0 {
		return err
	}
	// Without this setting, a step's `git submodule update --recursive` would pass over them.
	if err := inside.Run(ctx, "config", "submodule.active", "."); err != nil {
		return err
	}
	return inside.Run(ctx, "submodule", "--quiet", "foreach", "--recursive", "git config submodule.active . && git reset --quiet --hard && git clean -ffdq")
}

// dropClone removes a submodule with its git folder, and reports whether there was one.
func (f *Files) dropClone(ctx context.Context, path string) bool {
	name, isDeclared := f.plainGit.SubmoduleName(ctx, path)
	if !isDeclared {
		return false
	}
	clones, err := os.OpenRoot(f.clonesFolder())
	if err != nil {
		return false
	}
	defer clones.Close()
	if _, err := clones.Lstat(name); err != nil {
		return false
	}
	return clones.RemoveAll(name) == nil && os.RemoveAll(filepath.Join(f.dir, path)) == nil
}

// dropStaleClones removes those that the commit has no name for. A step's `git submodule add`
// would take such a clone for its own, whatever address it was given.
func (f *Files) dropStaleClones(ctx context.Context) error {
	if !filescan.IsPlainFolder(f.gitDir, stepgit.ClonesFolder) {
		return nil
	}
	clones, err := os.OpenRoot(f.clonesFolder())
	if err != nil {
		return err
	}
	defer clones.Close()
	var names []string
	for _, declared := range f.plainGit.DeclaredSubmodules(ctx, "") {
		names = append(names, declared.Name)
	}
	return fs.WalkDir(clones.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		leadsToOne := slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, path+"/") })
		if err != nil || path == "." || leadsToOne {
			return err
		}
		if !slices.Contains(names, path) {
			err = clones.RemoveAll(path)
		}
		if err == nil && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
}

// presentSubmodules returns those that the files may have, whoever has added them, and in whichever run.
func (f *Files) presentSubmodules(ctx context.Context) []string {
	paths := slices.Clone(f.submodules)
	if _, isSetups := f.setup.changes[git.ModulesFile]; isSetups || !filescan.IsPlainFile(f.dir, git.ModulesFile) {
		return paths
	}
	for _, declared := range f.plainGit.DeclaredSubmodules(ctx, "") {
		paths = append(paths, declared.Path)
	}
	return paths
}

// removeFormerSubmodules removes those in whose place a commit has nothing. Git leaves
// them, and in an ignored folder so does the search for litter.
func (f *Files) removeFormerSubmodules(former []string, entries []filescan.Entry) (err error) {
	watched := f.watched()
	for _, path := range former {
		holdsPath := func(submodule string) bool { return strings.HasPrefix(path+"/", submodule+"/") }
		isInside := func(entry filescan.Entry) bool { return strings.HasPrefix(entry.Path, path+"/") }
		if slices.ContainsFunc(watched, holdsPath) || !f.isSubmoduleFolder(path) || slices.ContainsFunc(entries, isInside) {
			continue
		}
		err = errors.Join(err, os.RemoveAll(filepath.Join(f.dir, path)))
		filescan.RemoveEmptyFolders(f.dir, path)
	}
	return err
}

// isSubmoduleFolder reports whether a path, which a step may have declared, is a folder in the
// worktree that points to a clone, or that lump has emptied. Any other may be the setup's.
func (f *Files) isSubmoduleFolder(path string) bool {
	if !isBelowTop(path) || !filescan.IsPlainFolder(f.dir, path) {
		return false
	}
	inside, err := os.ReadDir(filepath.Join(f.dir, path))
	return err == nil && (len(inside) == 0 && !f.HasSetup() || filescan.IsPlainFile(f.dir, path+"/.git"))
}
