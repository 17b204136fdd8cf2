package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/git"
)

// stageAllButKept is `git add -A` without the kept paths. A pathspec cannot say
// that, because git add refuses to exclude an ignored path. It returns the paths that it staged.
func (w *Workspace) stageAllButKept(ctx context.Context, g git.Runner, lenient bool) ([]string, error) {
	changed, err := g.List(ctx, "ls-files", "-z", "--modified", "--deleted", "--others", "--exclude-standard")
	var paths []string
	for _, path := range changed {
		// Only a repository that git does not track is listed as a folder.
		path, nested := strings.CutSuffix(path, "/")
		skip := nested && (lenient || w.checkout.isUsersRepository(path))
		if !skip && !w.checkout.keeps(path) {
			paths = append(paths, path)
		}
	}
	if err != nil {
		return nil, err
	}
	return paths, g.Stage(ctx, append(paths, w.alwaysStaged...), func(path string) bool { return filescan.IsFileOrRepository(w.dir, path) })
}

// releaseIgnored stops keeping what was ignored when the last context began. A step may have
// staged some of that, so it is taken out of the index, unless a commit has it.
func (w *Workspace) releaseIgnored(ctx context.Context, commit string) error {
	if len(w.checkout.ignored) == 0 {
		return nil
	}
	clear(w.checkout.ignored)
	staged, err := w.git.List(ctx, "diff-index", "--cached", "--name-only", "--no-renames", "--diff-filter=A", "-z", commit, "--")
	if staged = slices.DeleteFunc(staged, w.checkout.keeps); err != nil || len(staged) == 0 {
		return err
	}
	return w.git.Unstage(ctx, commit, staged)
}

// keptEntries returns, as input to update-index, what makes the kept paths of
// tree those of source.
func (w *Workspace) keptEntries(ctx context.Context, tree, source string) (string, error) {
	changes, err := listChanges(ctx, w.git, "diff-tree", tree, source)
	var entries strings.Builder
	for _, change := range changes {
		if w.checkout.keeps(change.path) {
			fmt.Fprintf(&entries, "%s %s\t%s\x00", change.toMode, change.to, change.path)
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
