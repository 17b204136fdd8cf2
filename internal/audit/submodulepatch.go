package audit

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/git"
)

// Patch returns what the steps changed inside the submodules, with paths from the
// top of the workspace, so that `git apply` takes it there. skip names those to leave
// out, as when the caller has saved the ordinary files that a step put in their place.
func (s *Submodules) Patch(ctx context.Context, skip func(path string) bool) (string, error) {
	var patch strings.Builder
	states := s.readAgain(ctx)
	for _, path := range slices.Sorted(maps.Keys(states)) {
		var err error
		switch now, before := states[path], s.before[path]; {
		case now.equal(before) || skip(path):
		case s.canBeCompared(ctx, path, now):
			err = s.writeEdits(ctx, &patch, path, now)
		case s.holdsOrdinaryFiles(path):
			err = s.writeAsNewFiles(ctx, &patch, path)
		}
		if err != nil {
			return "", fmt.Errorf("in the submodule %s: %w", path, err)
		}
	}
	return patch.String(), nil
}

// Repositories returns the folders, in the submodules or in their place, that hold
// work which Patch lacks, because git knows nothing of how they stood before. In the
// user's submodules that includes what Revert would take for litter. One may lie in another.
func (s *Submodules) Repositories(ctx context.Context) []string {
	var folders []string
	for path, now := range s.readAgain(ctx) {
		before := s.before[path]
		for _, inner := range now.repositories {
			folders = append(folders, path+"/"+inner)
		}
		if s.IsUsers(path) {
			for _, inner := range now.ignoredByNewRules(before) {
				folders = append(folders, path+"/"+inner)
			}
		}
		if now.equal(before) || s.canBeCompared(ctx, path, now) || s.holdsOrdinaryFiles(path) {
			continue
		}
		if s.IsUsers(path) {
			// It is still the user's own, though git cannot read it. Revert leaves it as it is.
			continue
		}
		if !now.isClean() || now.head != "" && !s.isPublished(ctx, path, now.head) {
			folders = append(folders, path)
		}
	}
	return folders
}

// canBeCompared reports whether a submodule's git folder has its files of now and of before.
func (s *Submodules) canBeCompared(ctx context.Context, path string, now submodule) bool {
	before := s.before[path]
	return now.tree != "" && before.tree != "" && s.hasObject(ctx, path, before.tree)
}

// changedFiles returns the paths in which a submodule differs from what it was before the
// context. Those that it ignored then are no work of the steps, even if they have committed them.
func (s *Submodules) changedFiles(ctx context.Context, path string, now submodule) (changed, ignored []string, err error) {
	before := s.before[path]
	files, err := s.in(path).ChangedPaths(ctx, before.tree, now.tree)
	for _, file := range files {
		if before.ignores(file) {
			ignored = append(ignored, file)
		} else {
			changed = append(changed, file)
		}
	}
	return changed, ignored, err
}

func (s *Submodules) writeEdits(ctx context.Context, out io.Writer, path string, now submodule) error {
	_, ignored, err := s.changedFiles(ctx, path, now)
	if err != nil {
		return err
	}
	diff := []string{"diff-tree", "-r", "-p", "--binary", "--ignore-submodules",
		"--src-prefix=a/" + path + "/", "--dst-prefix=b/" + path + "/", s.before[path].tree, now.tree, "--"}
	for _, file := range ignored {
		diff = append(diff, ":(exclude,literal)"+file)
	}
	return s.in(path).CopyTo(ctx, out, diff...)
}

// holdsOrdinaryFiles reports whether a submodule of the commit's own is now a folder that is no repository.
func (s *Submodules) holdsOrdinaryFiles(path string) bool {
	_, err := os.Lstat(filepath.Join(s.dir, path, ".git"))
	return err != nil && slices.Contains(s.paths, path) && s.isFolder(path)
}

func (s *Submodules) writeAsNewFiles(ctx context.Context, out io.Writer, folder string) error {
	return fs.WalkDir(os.DirFS(s.dir), folder, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !filescan.IsPlainFile(s.dir, file) {
			return err
		}
		err = s.git.In(s.dir).CopyTo(ctx, out, "diff", "--no-index", "--binary", "--no-color", "--no-ext-diff", "--no-textconv",
			"--src-prefix=a/", "--dst-prefix=b/", "--", os.DevNull, file)
		// Exit 1 means that the two differ.
		if git.ExitedWith(err, 1) {
			return nil
		}
		return err
	})
}
