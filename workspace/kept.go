package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/merging"
	"github.com/lump/lump/internal/words"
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

// removeEmptyFolders removes those above a file of the checkout that is gone, unless the user had them.
func (w *Workspace) removeEmptyFolders(file string) {
	holdsFile := func(path string) bool { return strings.HasSuffix(path, "/") && strings.HasPrefix(file, path) }
	if !slices.ContainsFunc(w.checkout.untracked, holdsFile) {
		filescan.RemoveEmptyFolders(w.dir, file)
	}
}

// addedSince returns the paths that the index has and a commit lacks.
func (w *Workspace) addedSince(ctx context.Context, commit string) ([]string, error) {
	return w.git.StagedPaths(ctx, commit, "--diff-filter=A")
}

// releaseForced stops keeping the ignored files that the steps have written and added by force.
// Where the user had ignored files, a step's cannot be told from theirs, so it only warns.
func (s *checkoutSite) releaseForced(ctx context.Context) error {
	w, c := s.space, s.space.checkout
	if len(c.ignored) == 0 {
		return nil
	}
	added, err := w.addedSince(ctx, w.head.ID)
	added = slices.DeleteFunc(added, func(path string) bool { return !c.keeps(path) || !s.isStepsWork(ctx, path) })
	if err != nil || len(added) == 0 {
		return err
	}
	forced, err := w.git.Ignored(ctx, added)
	var leftOut []string
	for _, path := range forced {
		c.forced[path] = true
		if c.keeps(path) {
			leftOut = append(leftOut, path)
		}
	}
	if len(leftOut) > 0 && s.warn != nil {
		s.warn(fmt.Sprintf("a step forced in %s, but what you had ignored there at the start stays out of commits; move that away, or use `workspace: worktree`", words.Few(leftOut)))
	}
	return err
}

// isStepsWork reports whether the steps have written an ignored path, or made a submodule of a clone there.
func (s *checkoutSite) isStepsWork(ctx context.Context, path string) bool {
	w := s.space
	isWritten := filescan.WrittenAfter(filepath.Join(w.dir, path), s.lentAt)
	if !w.hasRepositoryAt(path) {
		return isWritten
	}
	if isWritten && !declares(w.git.DeclaredSubmodules(ctx, w.head.Tree), path) {
		return true
	}
	_, isDeclared := w.git.SubmoduleName(ctx, path)
	return isDeclared && audit.ReadCommands(w.tracePath(), w.dir).AddedByName(path)
}

// changedIgnoredRules reports whether a step has changed or removed a .gitignore
// that ignored itself, as that of a .venv does, and left its folder.
func (s *checkoutSite) changedIgnoredRules() bool {
	for path := range s.space.checkout.ignored {
		file := filepath.Join(s.space.dir, path)
		if filescan.IsIgnoreFile(path) && exists(filepath.Dir(file)) && (!exists(file) || filescan.WrittenAfter(file, s.lentAt)) {
			return true
		}
	}
	return false
}

// releaseIgnored stops keeping what was ignored when the last context began. A step may have
// staged some of that, so it is taken out of the index, unless a commit has it.
func (w *Workspace) releaseIgnored(ctx context.Context, commit string) error {
	if len(w.checkout.ignored) == 0 {
		return nil
	}
	clear(w.checkout.ignored)
	clear(w.checkout.forced)
	staged, err := w.addedSince(ctx, commit)
	if staged = slices.DeleteFunc(staged, w.checkout.keeps); err != nil || len(staged) == 0 {
		return err
	}
	return w.git.Unstage(ctx, commit, staged)
}

// keptEntries returns, as input to update-index, what makes the kept paths of
// tree those of source.
func (w *Workspace) keptEntries(ctx context.Context, tree, source string) (string, error) {
	changes, err := merging.ListChanges(ctx, w.git, "diff-tree", tree, source)
	var entries strings.Builder
	for _, change := range changes {
		if w.checkout.keeps(change.Path) {
			fmt.Fprintf(&entries, "%s %s\t%s\x00", change.Mode, change.To, change.Path)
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
