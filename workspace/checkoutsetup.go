package workspace

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/filescan"
)

func (s *checkoutSite) keepSetup(ctx context.Context) error {
	w := s.space
	// This setup has written to the user's settings, which an earlier one in a worktree must not override.
	if err := w.repo.saveLFSSetup(w.loan.Lump, nil); err != nil {
		return err
	}
	untracked, err := w.git.List(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	gitFolders, err := w.gitFoldersAmongFiles(ctx)
	if err != nil {
		return err
	}
	for _, path := range slices.Concat(untracked, gitFolders) {
		path = strings.TrimSuffix(path, "/")
		isUsers := w.checkout.keeps(path) || w.checkout.isUsersRepository(path)
		if isUsers && s.setupFiles[path] == nil {
			continue
		}
		if file, err := readSetupFile(filepath.Join(w.dir, path)); err == nil {
			s.setupFiles[path] = file
			w.checkout.kept[path] = true
		}
	}
	s.hasSetup = true
	s.released = nil
	s.setupSubmodules = s.users.NoteSetup(ctx)
	w.submodules = nil
	w.filesMatchHead = true
	staged, edits, err := s.stageAside(ctx)
	if err != nil {
		return err
	}
	if len(edits) == 0 {
		return s.settle(ctx, w.head.Tree)
	}
	s.setupEdits = edits
	tree, err := staged.Output(ctx, "write-tree")
	if err != nil {
		return err
	}
	if s.setupTree, err = w.withKept(ctx, tree, w.head.Tree); err != nil {
		return err
	}
	return s.settle(ctx, s.setupTree)
}

func (s *checkoutSite) setup() ([]string, bool) { return s.setupEdits, s.holdsSetup() }

func (s *checkoutSite) newSetupFiles() []string { return slices.Collect(maps.Keys(s.setupFiles)) }

// holdsSetup reports whether the files still have all of the setup's work.
func (s *checkoutSite) holdsSetup() bool { return s.hasSetup && len(s.released) == 0 }

// releaseTouchedSetupFiles makes the setup's files that a step has changed that
// step's work, and reports whether there were any. Unless a commit takes them, the setup must run again.
func (s *checkoutSite) releaseTouchedSetupFiles() bool {
	released := false
	for path, file := range s.setupFiles {
		if file.changed() {
			s.released = append(s.released, path)
			delete(s.setupFiles, path)
			delete(s.space.checkout.kept, path)
			released = true
		}
	}
	return released
}

// dropSetup takes the setup's work out of the user's checkout.
func (s *checkoutSite) dropSetup(ctx context.Context) error {
	s.releaseTouchedSetupFiles()
	ignored, err := s.ignoredWithSetup(ctx)
	errs := []error{err, s.removeSetupFiles(ctx)}
	if len(s.setupEdits) > 0 {
		_, err := s.restore(ctx, func(path string) bool { return slices.Contains(s.setupEdits, path) })
		errs = append(errs, err)
	}
	if len(ignored) > 0 {
		errs = append(errs, s.setAsideUnignored(ctx, func(path string) bool { return covers(ignored, path) }))
	}
	errs = append(errs, s.dropSetupInSubmodules(ctx))
	clear(s.setupFiles)
	s.setupEdits = nil
	s.setupTree = ""
	s.hasSetup = false
	return errors.Join(errs...)
}

// ignoredWithSetup returns what git ignores, if that may end with the setup's work and no switch will see to it.
func (s *checkoutSite) ignoredWithSetup(ctx context.Context) (map[string]bool, error) {
	written := slices.Concat(s.setupEdits, s.newSetupFiles())
	if !s.space.checkout.record.Stay || !slices.ContainsFunc(written, filescan.IsIgnoreFile) {
		return nil, nil
	}
	_, paths, err := s.space.status(ctx)
	ignored := map[string]bool{}
	for _, path := range paths {
		ignored[path] = true
	}
	return ignored, err
}

func (s *checkoutSite) removeSetupFiles(ctx context.Context) error {
	if len(s.setupFiles) == 0 {
		return nil
	}
	w := s.space
	paths := slices.Sorted(maps.Keys(s.setupFiles))
	for _, path := range paths {
		if err := s.removeSetupFile(path); err != nil {
			return err
		}
		delete(w.checkout.kept, path)
	}
	// A step may have staged them, and the setup may have put them in the place of tracked files.
	if err := w.git.Unstage(ctx, w.head.ID, paths); err != nil {
		return err
	}
	missing, err := w.git.List(ctx, "ls-files", "--deleted", "-z")
	missing = slices.DeleteFunc(missing, func(file string) bool {
		return !slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(file+"/", path+"/") })
	})
	if err != nil || len(missing) == 0 {
		return err
	}
	return w.git.RestoreFiles(ctx, w.head.ID, missing)
}

// removeSetupFile removes a file or a repository. If the repository lies around files of the
// user's, or one of those is missing, a step may have moved it there. So that one is set aside.
func (s *checkoutSite) removeSetupFile(path string) error {
	w := s.space
	if s.setupFiles[path].info.IsDir() && (w.usersFolders()[path] != "" || s.missesUsersPath()) {
		_, err := w.moveAside([]string{path})
		return err
	}
	if err := os.RemoveAll(filepath.Join(w.dir, path)); err != nil {
		return err
	}
	w.removeEmptyFolders(path)
	return nil
}

func (s *checkoutSite) missesUsersPath() bool {
	w := s.space
	record := w.checkout.record
	return slices.ContainsFunc(record.Kept, func(path string) bool { return !exists(filepath.Join(w.dir, path)) }) ||
		slices.ContainsFunc(record.Submodules, func(path string) bool { return s.users.IsUsers(path) && !w.hasRepositoryAt(path) })
}
