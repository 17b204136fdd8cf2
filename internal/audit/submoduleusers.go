package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lump/lump/internal/atomicfile"
	"github.com/lump/lump/internal/git"
)

// usersSubmodule is what it takes to give the user a submodule back. In a worktree,
// lump checks one out anew instead.
type usersSubmodule struct {
	// folder tells it from others after a step has moved it.
	folder fs.FileInfo
	gitDir string
	config []byte
	// index has what the user had staged or hidden. Its time tells git which files to read again.
	index     []byte
	indexTime time.Time
	refs      *RefWatch
	// setupTip is what the workspace's setup has pulled its branch to, or "".
	setupTip string
}

// hasGitDir reports whether its git folder is where it was. `git rm` and others move
// one that lies in the submodule's own folder.
func (u *usersSubmodule) hasGitDir() bool {
	_, err := os.Stat(u.gitDir)
	return err == nil
}

// WatchUsersSubmodules is WatchSubmodules for the user's own checkout. stepAction starts
// the reflog lines of the steps' git commands.
func WatchUsersSubmodules(ctx context.Context, g git.Runner, dir string, paths []string, stepAction string) (*Submodules, error) {
	s := WatchSubmodules(ctx, g, dir, paths)
	s.stepAction = stepAction
	s.users = map[string]*usersSubmodule{}
	for path, before := range s.before {
		if before.head == "" {
			continue
		}
		users, err := s.readUsers(ctx, path)
		if err != nil {
			return nil, fmt.Errorf("read the submodule %s: %w", path, err)
		}
		s.users[path] = &users
	}
	return s, nil
}

func (s *Submodules) readUsers(ctx context.Context, path string) (u usersSubmodule, err error) {
	if u.folder, err = os.Lstat(filepath.Join(s.dir, path)); err != nil {
		return u, err
	}
	if u.gitDir, err = s.gitDir(ctx, path); err != nil {
		return u, err
	}
	// A git folder need have neither file.
	u.config, _ = os.ReadFile(filepath.Join(u.gitDir, "config"))
	index := filepath.Join(u.gitDir, "index")
	if info, statErr := os.Stat(index); statErr == nil {
		u.indexTime = info.ModTime()
		u.index, err = os.ReadFile(index)
	}
	return u, err
}

func (s *Submodules) gitDir(ctx context.Context, path string) (string, error) {
	return s.in(path).Output(ctx, "rev-parse", "--absolute-git-dir")
}

// IsUsers reports whether the user had a submodule checked out at a path.
func (s *Submodules) IsUsers(path string) bool {
	_, ok := s.users[path]
	return ok
}

// NoteSetup returns the Changed ones, after the workspace's setup. Revert then takes
// back a pull of the setup's too.
func (s *Submodules) NoteSetup(ctx context.Context) []string {
	for path, users := range s.users {
		before := s.before[path]
		if before.branch == "" {
			continue
		}
		moves := movesSince(ctx, s.in(path), "refs/heads/"+before.branch, before.head)
		// Any other move may have brought a person's work.
		isOther := func(m move) bool { return !strings.HasPrefix(m.message, "pull") }
		if len(moves) > 0 && !slices.ContainsFunc(moves, isOther) {
			users.setupTip = moves[0].to
		}
	}
	return s.Changed(ctx)
}

// WatchRefs is NoteRefs for the user's checkout, where CheckRefs needs them too. trace is RefOptions.Trace.
func (s *Submodules) WatchRefs(ctx context.Context, trace string) (err error) {
	s.NoteRefs(ctx)
	for path, users := range s.users {
		users.refs, err = WatchRefs(ctx, RefOptions{
			// A step may move or remove the submodule's own folder.
			Git:        s.git.In(s.dir).WithEnv("GIT_DIR="+users.gitDir, "GIT_WORK_TREE=."),
			Submodule:  path,
			Home:       "refs/heads/" + s.before[path].branch,
			StepAction: s.stepAction,
			Trace:      trace,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// CheckRefs is RefWatch.Check for the user's submodules.
func (s *Submodules) CheckRefs(ctx context.Context) error {
	var errs []error
	for _, path := range slices.Sorted(maps.Keys(s.users)) {
		if users := s.users[path]; users.refs != nil && users.hasGitDir() {
			_, err := users.refs.Check(ctx)
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// CheckOut moves one of the user's submodules to the commit that the index of g has
// for it. Unlike git's own update, it fails rather than write over an ignored file.
func (s *Submodules) CheckOut(ctx context.Context, g git.Runner, path string) error {
	for inner := range s.users {
		holder := filepath.Dir(inner)
		for holder != "." && !s.Has(holder) {
			holder = filepath.Dir(holder)
		}
		if name, isDeclared := s.git.In(filepath.Join(s.dir, holder)).SubmoduleName(ctx, strings.TrimPrefix(inner, holder+"/")); isDeclared {
			g = g.WithConfig("submodule." + name + ".update=!git checkout --quiet --detach --no-overwrite-ignore")
		}
	}
	return g.Run(ctx, "submodule", "--quiet", "update", "--recursive", "--", path)
}

// Reclaim finds the user's submodules again, after steps have moved their folders or
// cut them off from git. It leaves their files as they are. repositories are those that
// are new in the checkout, and it returns the ones that are not the user's.
func (s *Submodules) Reclaim(ctx context.Context, repositories []string) ([]string, error) {
	others := slices.Clone(repositories)
	for _, path := range slices.Sorted(maps.Keys(s.users)) {
		at := slices.IndexFunc(others, func(other string) bool { return s.isMovedTo(ctx, path, other) })
		// If a step has filled its place, it is set aside like any other.
		if at >= 0 && s.moveBack(others[at], path) == nil {
			others = slices.Delete(others, at, at+1)
		}
		if entries, _ := os.ReadDir(filepath.Join(s.dir, path)); len(entries) > 0 && s.isFolder(path) {
			if err := s.reattach(ctx, path); err != nil {
				return nil, err
			}
		}
	}
	return others, nil
}

func (s *Submodules) isMovedTo(ctx context.Context, path, other string) bool {
	info, err := os.Lstat(filepath.Join(s.dir, other))
	if err != nil || !os.SameFile(info, s.users[path].folder) {
		return false
	}
	// A new folder can get the number of one that was deleted. After a plain mv, git
	// may not find its git folder.
	return s.before[path].pointer == readPointer(filepath.Join(s.dir, other)) && s.before[path].pointer != "" ||
		s.hasObject(ctx, other, s.before[path].head)
}

// moveBack takes the place of no more than an empty folder.
func (s *Submodules) moveBack(from, to string) error {
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(to, 0o777); err != nil {
		return err
	}
	if err := root.Remove(to); err != nil {
		return err
	}
	return root.Rename(from, to)
}

// reattach makes one of the user's submodules and its git folder name each other again.
func (s *Submodules) reattach(ctx context.Context, path string) error {
	dir, pointer := filepath.Join(s.dir, path), s.before[path].pointer
	if !s.IsUsers(path) || pointer == "" || !s.users[path].hasGitDir() {
		return nil
	}
	if !s.isFolder(path) {
		if err := s.empty(path); err != nil || !s.isFolder(path) {
			return err
		}
	}
	if readPointer(dir) != pointer {
		file := filepath.Join(dir, ".git")
		if err := errors.Join(os.RemoveAll(file), os.WriteFile(file, []byte(pointer), 0o666)); err != nil {
			return err
		}
	}
	users := s.users[path]
	config := filepath.Join(users.gitDir, "config")
	if now, err := os.ReadFile(config); err != nil || bytes.Equal(now, users.config) {
		return nil
	}
	workTree, err := filepath.Rel(users.gitDir, dir)
	if err != nil {
		return err
	}
	return s.git.In(s.dir).Run(ctx, "config", "--file", config, "core.worktree", workTree)
}

func (s *Submodules) restoreIndex(ctx context.Context, path string) error {
	users := s.users[path]
	if users == nil || users.index == nil {
		return nil
	}
	if now, _ := os.ReadFile(filepath.Join(users.gitDir, "index")); bytes.Equal(now, users.index) {
		return nil
	}
	// The git folder may have moved.
	gitDir, err := s.gitDir(ctx, path)
	if err != nil {
		return err
	}
	index := filepath.Join(gitDir, "index")
	return errors.Join(atomicfile.Write(index, users.index), os.Chtimes(index, users.indexTime, users.indexTime))
}
