package audit

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/git"
)

// Patch returns what the steps changed inside the submodules, with paths from the
// top of the workspace, so that `git apply` takes it there. isSaved tells whether the
// caller has saved the ordinary files that a step put in a submodule's place.
func (s *Submodules) Patch(ctx context.Context, isSaved func(path string) bool) (string, error) {
	var patch strings.Builder
	for _, path := range s.changed(ctx) {
		var err error
		switch {
		case s.before[path].head != "" && s.read(ctx, path).head != "":
			err = s.writeEdits(ctx, &patch, path)
		case s.holdsOrdinaryFiles(path) && !isSaved(path):
			err = s.writeAsNewFiles(ctx, &patch, path)
		}
		if err != nil {
			return "", fmt.Errorf("in the submodule %s: %w", path, err)
		}
	}
	return patch.String(), nil
}

func (s *Submodules) writeEdits(ctx context.Context, out io.Writer, path string) error {
	g := s.in(path)
	// Exit 1 means that git left out what it cannot stage.
	if err := g.Run(ctx, "add", "--all", "--ignore-errors"); err != nil && !git.ExitedWith(err, 1) {
		return err
	}
	if err := s.unstageIgnored(ctx, path); err != nil {
		return err
	}
	return g.CopyTo(ctx, out, "diff-index", "--cached", "-p", "--binary", "--ignore-submodules",
		"--src-prefix=a/"+path+"/", "--dst-prefix=b/"+path+"/", s.before[path].head, "--")
}

// holdsOrdinaryFiles reports whether a submodule of the commit's own is now a folder that is no repository.
func (s *Submodules) holdsOrdinaryFiles(path string) bool {
	_, err := os.Lstat(filepath.Join(s.dir, path, ".git"))
	return err != nil && slices.Contains(s.paths, path) && filescan.IsInPlainFolder(s.dir, path+"/.git")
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
