package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// updateSubmodules checks out the commit's submodules, and returns a warning for
// each that it cannot. Most lumps never look into them, so that stops no run.
func (f *Files) updateSubmodules(ctx context.Context) (warnings []string) {
	if len(f.submodules) == 0 || f.checkOutSubmodules(ctx, f.submodules) == nil {
		return nil
	}
	for _, path := range f.submodules {
		// One that a step cloned has lost its git folder, which was the steps' own.
		err := f.checkOutSubmodules(ctx, []string{path})
		if err != nil && os.RemoveAll(filepath.Join(f.dir, path)) == nil {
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
	// `submodule init` would make them active in the user's own checkout as well.
	g := f.plainGit.WithConfig("submodule.active=.")
	update := []string{"submodule", "--quiet", "update", "--recursive", "--force", "--checkout", "--"}
	if err := g.Run(ctx, append(update, paths...)...); err != nil {
		return err
	}
	for _, path := range paths {
		// Git passes over one that .gitmodules does not list.
		if _, err := os.Lstat(filepath.Join(f.dir, path, ".git")); err != nil {
			return fmt.Errorf(".gitmodules has no address for %s", path)
		}
		inside := g.In(filepath.Join(f.dir, path)).WithEnv("GIT_DIR=.git", "GIT_WORK_TREE=.")
		if err := inside.Run(ctx, "clean", "-ffdq"); err != nil {
			return err
		}
	}
	return nil
}
