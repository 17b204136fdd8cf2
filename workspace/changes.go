package workspace

import (
	"context"
	"slices"

	"github.com/lump/lump/internal/git"
)

// Changed returns the paths whose content differs from Head, whether a step
// staged, committed or hid the change. A rename is two paths. It leaves the
// index as it is.
func (w *Workspace) Changed(ctx context.Context) ([]string, error) {
	_, paths, err := w.changed(ctx)
	return paths, err
}

// changed is Changed, and also returns git with the scratch index that has the changes staged.
func (w *Workspace) changed(ctx context.Context) (git.Runner, []string, error) {
	hidden, err := w.hiddenPaths(ctx)
	if err != nil {
		return git.Runner{}, nil, err
	}
	if w.checkout != nil {
		hidden = slices.DeleteFunc(hidden, func(path string) bool { return w.checkout.hidden[path] })
	}
	if len(hidden) > 0 {
		for _, flag := range []string{"--no-assume-unchanged", "--no-skip-worktree"} {
			if err := w.git.WithPaths(hidden).Run(ctx, "update-index", flag, "-z", "--stdin"); err != nil {
				return git.Runner{}, nil, err
			}
		}
	}
	g, err := w.scratchIndex()
	if err == nil {
		err = w.stage(ctx, g, true)
	}
	if err != nil {
		return g, nil, err
	}
	paths, err := g.List(ctx, "diff-index", "--cached", "--name-only", "--no-renames", "-z", w.head.ID, "--")
	return g, slices.DeleteFunc(paths, w.checkout.keeps), err
}

// hiddenPaths returns the files that git was told not to look at.
func (w *Workspace) hiddenPaths(ctx context.Context) ([]string, error) {
	var paths []string
	err := w.git.Records(ctx, func(entry []byte) {
		// The tag is S for skip-worktree, and in lower case for assume-unchanged.
		if tag := entry[0]; tag == 'S' || tag >= 'a' {
			paths = append(paths, string(entry[2:]))
		}
	}, "ls-files", "-v", "-z")
	return paths, err
}

// Restore gives the changed paths that match their content at Head again, and
// returns them. A file that Head lacks is removed.
func (w *Workspace) Restore(ctx context.Context, match func(path string) bool) ([]string, error) {
	staged, paths, err := w.changed(ctx)
	paths = slices.DeleteFunc(paths, func(path string) bool { return !match(path) })
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	const literal = "GIT_LITERAL_PATHSPECS=1"
	err = staged.WithEnv(literal).WithPaths(paths).Run(ctx, "-c", "core.hooksPath=/dev/null",
		"restore", "--source="+w.head.ID, "--staged", "--worktree", "--pathspec-from-file=-", "--pathspec-file-nul")
	if err != nil {
		return nil, err
	}
	// That changed the scratch index. A step may have staged the paths in the real one too.
	err = w.git.WithEnv(literal).WithPaths(paths).Run(ctx,
		"reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", w.head.ID)
	return paths, err
}
