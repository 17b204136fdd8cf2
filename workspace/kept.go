package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/git"
)

// stageAllButKept is `git add -A` without the kept paths. A pathspec cannot say
// that, because git add refuses to exclude an ignored path.
func (w *Workspace) stageAllButKept(ctx context.Context, g git.Runner, lenient bool) error {
	changed, err := g.List(ctx, "ls-files", "-z", "--modified", "--deleted", "--others", "--exclude-standard")
	var paths []string
	for _, path := range changed {
		// Only a repository that git does not track is listed as a folder.
		path, nested := strings.CutSuffix(path, "/")
		skip := nested && (lenient || slices.Contains(w.checkout.record.Submodules, path))
		if !skip && !w.checkout.keeps(path) {
			paths = append(paths, path)
		}
	}
	paths = append(paths, w.alwaysStaged...)
	if err != nil || len(paths) == 0 {
		return err
	}
	// Git refuses to look at a file whose folder a step has replaced by a link.
	var gone, present []string
	for _, path := range paths {
		if filescan.IsInPlainFolder(w.dir, path) {
			present = append(present, path)
		} else {
			gone = append(gone, path)
		}
	}
	if len(gone) > 0 {
		if err := g.WithPaths(gone).Run(ctx, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
			return err
		}
	}
	return g.WithPaths(present).Run(ctx, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
}

// keptEntries returns, as input to update-index, what makes the kept paths of
// tree those of source.
func (w *Workspace) keptEntries(ctx context.Context, tree, source string) (string, error) {
	// Each change is ":mode mode id id status" and then its path.
	fields, err := w.git.List(ctx, "diff-tree", "-r", "-z", "--no-renames", tree, source)
	var entries strings.Builder
	for i := 0; i+1 < len(fields); i += 2 {
		change := strings.Fields(fields[i])
		path := fields[i+1]
		if w.checkout.keeps(path) {
			fmt.Fprintf(&entries, "%s %s\t%s\x00", change[1], change[3], path)
		}
	}
	return entries.String(), err
}

// withKept returns tree with its kept paths as they are in source.
func (w *Workspace) withKept(ctx context.Context, tree, source string) (string, error) {
	entries, err := w.keptEntries(ctx, tree, source)
	if err != nil || entries == "" {
		return tree, err
	}
	g, err := w.scratchIndex()
	if err != nil {
		return "", err
	}
	if err := g.Run(ctx, "read-tree", tree); err != nil {
		return "", err
	}
	if err := g.WithInput(entries).Run(ctx, "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	return g.Output(ctx, "write-tree")
}

// setAsideRepositories moves out of the checkout the repositories that steps made
// in it. No patch holds what is in them, so they are not deleted.
func (w *Workspace) setAsideRepositories(ctx context.Context) error {
	repositories, err := w.untrackedRepositories(ctx)
	if err != nil {
		return err
	}
	for _, path := range repositories {
		if _, err := setAside(filepath.Join(w.dir, path), filepath.Join(w.gitDir, "lump")); err != nil {
			return err
		}
	}
	return nil
}

// untrackedRepositories returns the repositories in the checkout that are not the user's.
func (w *Workspace) untrackedRepositories(ctx context.Context) ([]string, error) {
	untracked, err := w.git.List(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	var repositories []string
	for _, path := range untracked {
		path, nested := strings.CutSuffix(path, "/")
		if nested && !w.checkout.keeps(path) && !slices.Contains(w.checkout.record.Submodules, path) {
			repositories = append(repositories, path)
		}
	}
	return repositories, err
}

// setAside moves something into a new folder in parent, and returns where it is then.
func setAside(path, parent string) (string, error) {
	folder, err := os.MkdirTemp(parent, "set-aside-")
	if err != nil {
		return "", err
	}
	aside := filepath.Join(folder, filepath.Base(path))
	return aside, os.Rename(path, aside)
}
