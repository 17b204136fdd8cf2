package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/words"
)

// SetAside moves the git repositories that steps made out of the workspace, since no
// patch holds what is in them and a Reset would drop it. Call it after Unsaved. It
// returns where each is now, by its path in the workspace.
func (w *Workspace) SetAside(ctx context.Context) (map[string]string, error) {
	ctx = context.WithoutCancel(ctx)
	repositories, err := w.site.newRepositories(ctx)
	if err != nil {
		return nil, err
	}
	if w.submodules != nil {
		repositories = append(repositories, w.submodules.Repositories(ctx)...)
	}
	places, err := w.moveAside(repositories)
	if site, isCheckout := w.site.(*checkoutSite); isCheckout && err == nil {
		// The submodules may be other than Unsaved found them.
		err = errors.Join(w.removeIgnoredFolders(ctx, places), site.settle(ctx, site.settled.tree))
	}
	return places, err
}

// clearRepositories moves out of the checkout the repositories that are not the user's,
// such as a submodule that only another branch has, or one that a killed run has left.
func (s *checkoutSite) clearRepositories(ctx context.Context) error {
	repositories, err := s.space.untrackedRepositories(ctx)
	if err != nil {
		return err
	}
	return s.removeRepositories(ctx, repositories)
}

// removeRepositories sets them aside, but for a submodule of the user's that a step has renamed.
func (s *checkoutSite) removeRepositories(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	others, err := s.users.Reclaim(ctx, paths)
	if err != nil {
		return err
	}
	places, err := s.space.moveAside(others)
	return errors.Join(err, s.space.removeIgnoredFolders(ctx, places))
}

// moveAside moves each of some paths into a new folder of its own, or along with the one that it
// lies in. What the user had in one stays.
func (w *Workspace) moveAside(paths []string) (map[string]string, error) {
	places := map[string]string{}
	moved := map[string]bool{}
	for _, path := range slices.Sorted(slices.Values(paths)) {
		if covers(moved, path) {
			continue
		}
		moved[path] = true
		folder, err := w.newAsideFolder()
		if err != nil {
			return places, err
		}
		places[path] = filepath.Join(folder, filepath.Base(path))
		for _, part := range w.withoutUsers(path) {
			to := places[path] + strings.TrimPrefix(part, path)
			if err := move(filepath.Join(w.dir, part), to); err != nil {
				return places, err
			}
		}
	}
	return places, nil
}

// removeIgnoredFolders removes the empty folders that moveAside has left in the checkout, where
// git ignores them. The next run would take those for the user's.
func (w *Workspace) removeIgnoredFolders(ctx context.Context, places map[string]string) error {
	ignored, err := w.git.Ignored(ctx, slices.Collect(maps.Keys(places)))
	for _, path := range ignored {
		if !covers(w.checkout.kept, path) {
			w.removeEmptyFolders(path)
		}
	}
	return err
}

// setAsideUnignored moves out of the checkout the files that git ignored until a switch
// or a commit changed the rules. They would go into the next commit, and may be a person's.
func (s *checkoutSite) setAsideUnignored(ctx context.Context, match func(path string) bool) error {
	w := s.space
	var moved []string
	folder := ""
	for {
		files, err := w.git.List(ctx, "ls-files", "-z", "--others", "--exclude-standard")
		// A repository is listed with a final slash, and is for clearRepositories.
		files = slices.DeleteFunc(files, func(file string) bool { return strings.HasSuffix(file, "/") || w.checkout.keeps(file) || !match(file) })
		if err == nil && len(files) > 0 && folder == "" {
			folder, err = w.newAsideFolder()
		}
		if err == nil {
			err = w.moveFiles(files, folder)
		}
		if err != nil {
			return err
		}
		moved = append(moved, files...)
		// One of them may have hidden more.
		if !slices.ContainsFunc(files, filescan.IsIgnoreFile) {
			break
		}
	}
	if len(moved) == 0 {
		return nil
	}
	// The steps may need what the setup had made.
	s.hasSetup = false
	return s.report(nil, fmt.Sprintf("git no longer ignores %s, made during the run and now in %s; delete that folder if you do not need it", words.Few(moved), folder))
}

// moveFiles gives some files of the workspace the same paths in a folder.
func (w *Workspace) moveFiles(files []string, folder string) error {
	for _, file := range files {
		if err := move(filepath.Join(w.dir, file), filepath.Join(folder, file)); err != nil {
			return err
		}
		w.removeEmptyFolders(file)
	}
	return nil
}

func move(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	err := os.Rename(from, to)
	if errors.Is(err, syscall.EXDEV) {
		// A checkout may have a volume mounted in it, or lie on another disk than its git folder.
		return exec.Command("mv", "--", from, to).Run()
	}
	return err
}

func (w *Workspace) newAsideFolder() (string, error) {
	return os.MkdirTemp(w.site.asideFolder(), "set-aside-")
}

func (s *checkoutSite) newRepositories(ctx context.Context) ([]string, error) {
	return s.repositoriesSince(ctx, s.space.submodules)
}

// repositoriesSince returns the new ones, staged or not, since the submodules were read. Those may be nil.
func (s *checkoutSite) repositoriesSince(ctx context.Context, submodules *audit.Submodules) ([]string, error) {
	w := s.space
	repositories, err := w.untrackedRepositories(ctx)
	if err != nil || submodules == nil {
		return repositories, err
	}
	gitFolders, err := w.gitFoldersAmongFiles(ctx)
	if err != nil {
		return nil, err
	}
	repositories = append(repositories, slices.DeleteFunc(gitFolders, func(path string) bool {
		return w.checkout.keeps(path) || submodules.Has(filepath.Dir(path))
	})...)
	staged, err := w.git.Submodules(ctx)
	for _, path := range staged {
		isNew := !submodules.Has(path) && !w.checkout.isUsersRepository(path)
		if isNew && filescan.IsPlainFolder(w.dir, path) {
			repositories = append(repositories, path)
		}
	}
	// Git lists those inside a submodule too, once a step has taken that out of the index.
	return slices.DeleteFunc(repositories, submodules.Holds), err
}

func (s *checkoutSite) asideFolder() string { return filepath.Join(s.space.gitDir, "lump") }

// untrackedRepositories returns the repositories in the checkout that are not the user's.
func (w *Workspace) untrackedRepositories(ctx context.Context) ([]string, error) {
	// With --killed, git also lists one that is in the place of a tracked file.
	untracked, err := w.git.List(ctx, "ls-files", "-z", "--others", "--killed", "--exclude-standard")
	var repositories []string
	for _, path := range slices.Compact(slices.Sorted(slices.Values(untracked))) {
		path, nested := strings.CutSuffix(path, "/")
		if nested && !w.checkout.isUsersRepository(path) {
			repositories = append(repositories, path)
		}
	}
	return repositories, err
}
