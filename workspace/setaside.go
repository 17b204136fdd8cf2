package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
	return w.moveAside(repositories)
}

// clearRepositories moves out of the checkout the repositories that are not the user's,
// such as a submodule that only another branch has, or one that a killed run has left.
func (s *checkoutSite) clearRepositories(ctx context.Context) error {
	repositories, err := s.space.untrackedRepositories(ctx)
	if err != nil || len(repositories) == 0 {
		return err
	}
	if repositories, err = s.users.Reclaim(ctx, repositories); err != nil {
		return err
	}
	_, err = s.space.moveAside(repositories)
	return err
}

// moveAside moves each of some paths into a new folder of its own.
func (w *Workspace) moveAside(paths []string) (map[string]string, error) {
	places := map[string]string{}
	for _, path := range paths {
		folder, err := os.MkdirTemp(w.site.asideFolder(), "set-aside-")
		if err != nil {
			return places, err
		}
		place := filepath.Join(folder, filepath.Base(path))
		if err := os.Rename(filepath.Join(w.dir, path), place); err != nil {
			return places, err
		}
		places[path] = place
	}
	return places, nil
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
