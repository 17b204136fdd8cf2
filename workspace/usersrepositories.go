package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/merging"
)

// isUsersRepository reports whether a repository in the checkout is no work of the steps.
func (c *checkout) isUsersRepository(path string) bool {
	return c.keeps(path+"/.git") || slices.Contains(c.record.Submodules, path)
}

// gitFoldersAmongFiles returns each ".git" in a folder that has tracked files. Git lists none of those.
func (w *Workspace) gitFoldersAmongFiles(ctx context.Context) ([]string, error) {
	var found []string
	isSeen := map[string]bool{".": true}
	err := w.git.Records(ctx, func(file []byte) {
		for folder := filepath.Dir(string(file)); !isSeen[folder]; folder = filepath.Dir(folder) {
			isSeen[folder] = true
			if path := folder + "/.git"; exists(filepath.Join(w.dir, path)) && filescan.IsInPlainFolder(w.dir, path) {
				found = append(found, path)
			}
		}
	}, "ls-files", "-z")
	return found, err
}

// foldersInSubmodulesPlace returns, with a final slash, the submodules that are not checked
// out and have files all the same. Git lists none of those either.
func (w *Workspace) foldersInSubmodulesPlace(submodules []string) []string {
	var found []string
	for _, path := range submodules {
		if entries, _ := os.ReadDir(filepath.Join(w.dir, path)); len(entries) > 0 && !w.hasRepositoryAt(path) {
			found = append(found, path+"/")
		}
	}
	return found
}

func (w *Workspace) hasRepositoryAt(path string) bool {
	return exists(filepath.Join(w.dir, path, ".git"))
}

// unstageUsersRepositories gives their folders the index entries of Head again. A step's
// `git add --all` would otherwise make a submodule of one. Real submodules stay as they are.
func (w *Workspace) unstageUsersRepositories(ctx context.Context) error {
	folders := slices.Clone(w.checkout.record.Submodules)
	for _, path := range w.checkout.record.Kept {
		if folder, isGitFolder := strings.CutSuffix(path, "/.git"); isGitFolder {
			folders = append(folders, folder)
		}
	}
	folders = slices.DeleteFunc(folders, func(path string) bool {
		if !w.hasRepositoryAt(path) {
			return true
		}
		if w.submoduleIn(ctx, w.head.ID, path) != "" {
			return true
		}
		_, isDeclared := w.git.SubmoduleName(ctx, path)
		return isDeclared
	})
	if len(folders) == 0 {
		return nil
	}
	return w.git.Unstage(ctx, w.head.ID, folders)
}

// makeWayFor looks at what is in the way of a commit's files. Git would delete a folder with
// all that it ignores there, or mix a submodule's files with ordinary ones. So this refuses
// a switch that would harm what is the user's, and sets aside a submodule that is not.
func (s *checkoutSite) makeWayFor(ctx context.Context, to Commit, changes []merging.Change) error {
	if len(changes) == 0 {
		return nil
	}
	w := s.space
	usersIn := w.usersFolders()
	var inTheWay []string
	for _, change := range changes {
		if change.IsRemoval() || w.checkout.keeps(change.Path) {
			continue
		}
		if kept := usersIn[change.Path]; kept != "" && exists(filepath.Join(w.dir, kept)) {
			if !s.isRecovering {
				return errInTheWay(fmt.Sprintf("%s is a folder with your %s", change.Path, kept), "no folder", to)
			}
			// The user's own branch has no folder there, so it is the killed run's. They may have added to it since.
			w.checkout.record.Kept = slices.DeleteFunc(w.checkout.record.Kept, func(path string) bool { return strings.HasPrefix(path, change.Path+"/") })
			inTheWay = append(inTheWay, change.Path)
			continue
		}
		switch submodule := w.submoduleAround(change); {
		case submodule == "" || slices.Contains(inTheWay, submodule):
		case slices.Contains(w.checkout.record.Submodules, submodule):
			return errInTheWay(submodule+" is a submodule", "ordinary files", to)
		default:
			inTheWay = append(inTheWay, submodule)
		}
	}
	return s.removeRepositories(ctx, inTheWay)
}

// clearIgnoredSubmodules sets aside those that a switch has removed, and that are not the user's.
// Where git now ignores them, they would stay behind unseen.
func (s *checkoutSite) clearIgnoredSubmodules(ctx context.Context, changes []merging.Change) error {
	w := s.space
	var left []string
	for _, change := range changes {
		isUsers := covers(w.checkout.kept, change.Path) || slices.Contains(w.checkout.record.Submodules, change.Path)
		if change.IsRemoval() && change.WasSubmodule() && !isUsers && w.hasRepositoryAt(change.Path) {
			left = append(left, change.Path)
		}
	}
	ignored, err := w.git.Ignored(ctx, left)
	if err != nil {
		return err
	}
	return s.removeRepositories(ctx, ignored)
}

func errInTheWay(here, there string, to Commit) error {
	return fmt.Errorf("%s in your checkout, but %s in %.10s, which the run needs; switch to a branch like that first, or use `workspace: worktree`", here, there, to.ID)
}

// usersPaths returns the kept paths and the user's submodules, without final slashes.
func (w *Workspace) usersPaths() []string {
	paths := slices.DeleteFunc(slices.Clone(w.checkout.record.Submodules), func(path string) bool { return !w.hasRepositoryAt(path) })
	for _, path := range w.checkout.record.Kept {
		paths = append(paths, strings.TrimSuffix(path, "/"))
	}
	return paths
}

// withoutUsers returns a path, or if the user has something in that folder, all else that is in there.
func (w *Workspace) withoutUsers(path string) []string {
	if w.checkout == nil || !filescan.IsPlainFolder(w.dir, path) {
		return []string{path}
	}
	users := slices.DeleteFunc(w.usersPaths(), func(own string) bool { return !strings.HasPrefix(own, path+"/") })
	if len(users) == 0 {
		return []string{path}
	}
	var parts []string
	// What cannot be listed stays.
	entries, _ := os.ReadDir(filepath.Join(w.dir, path))
	for _, entry := range entries {
		if inner := path + "/" + entry.Name(); !slices.Contains(users, inner) {
			parts = append(parts, w.withoutUsers(inner)...)
		}
	}
	return parts
}

// usersFolders returns the folders that hold one of usersPaths, each with one of those.
func (w *Workspace) usersFolders() map[string]string {
	holds := map[string]string{}
	for _, path := range w.usersPaths() {
		for folder := filepath.Dir(path); folder != "." && holds[folder] == ""; folder = filepath.Dir(folder) {
			holds[folder] = path
		}
	}
	return holds
}

// submoduleAround returns the checked-out submodule in whose place a change puts an ordinary file, or "".
func (w *Workspace) submoduleAround(change merging.Change) string {
	path := change.Path
	if change.IsSubmodule() {
		path = filepath.Dir(path)
	}
	for ; path != "."; path = filepath.Dir(path) {
		if w.hasRepositoryAt(path) && !w.checkout.keeps(path+"/.git") && filescan.IsPlainFolder(w.dir, path) {
			return path
		}
	}
	return ""
}
