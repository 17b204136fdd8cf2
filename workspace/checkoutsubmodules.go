package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/merging"
)

// checkSubmodulesUnmoved refuses a move that `git status` has left out of the dirty
// paths, as it does with `ignore = all`. It would go into every commit.
func (w *Workspace) checkSubmodulesUnmoved(ctx context.Context, dirty []string) error {
	changes, err := merging.ListChanges(ctx, w.git, "diff-files", "--ignore-submodules=dirty")
	for _, change := range changes {
		if change.IsSubmodule() && w.hasRepositoryAt(change.Path) && !slices.Contains(dirty, change.Path) {
			return fmt.Errorf("%w: the submodule %s is at another commit, which `git status` is set not to show; commit that, run `git submodule update`, or use `workspace: worktree`", ErrDirty, change.Path)
		}
	}
	return err
}

func (s *checkoutSite) readSubmodules(ctx context.Context) (*audit.Submodules, error) {
	w := s.space
	paths, err := w.git.Submodules(ctx)
	if err != nil {
		return nil, err
	}
	// One that only the user's branch has stays in the checkout, where steps can reach it.
	for _, path := range w.checkout.record.Submodules {
		if !slices.Contains(paths, path) && w.hasRepositoryAt(path) {
			paths = append(paths, path)
		}
	}
	return audit.WatchUsersSubmodules(ctx, w.stepsGit, w.dir, paths, stepAction)
}

func (s *checkoutSite) watchSubmodules(ctx context.Context) (*audit.Submodules, error) {
	submodules, err := s.readSubmodules(ctx)
	if err == nil && s.refs != nil {
		err = submodules.WatchRefs(ctx, s.space.tracePath())
	}
	return submodules, err
}

// revertSubmodules undoes what was done to them since the last commit. In place, only a failed context's changes go.
func (s *checkoutSite) revertSubmodules(ctx context.Context) error {
	w := s.space
	if w.submodules == nil && !w.checkout.record.Stay && !s.isRecovering {
		w.submodules = s.settled.submodules
	}
	watched := w.submodules
	if watched == nil || len(watched.Paths()) == 0 {
		w.submodules = nil
		return nil
	}
	if err := w.reclaimSubmodules(ctx); err != nil {
		return err
	}
	// A step may have staged their files as ordinary ones, which a switch would then remove.
	if err := w.git.Unstage(ctx, w.head.ID, watched.Paths()); err != nil {
		return err
	}
	if err := watched.Revert(ctx, watched.Paths()); err != nil {
		return err
	}
	w.submodules = nil
	return nil
}

// reclaimSubmodules keeps a submodule of the user's from being taken for one that the
// steps made. It does nothing in a worktree.
func (w *Workspace) reclaimSubmodules(ctx context.Context) error {
	if w.submodules == nil || len(w.submodules.Paths()) == 0 {
		return nil
	}
	repositories, err := w.site.newRepositories(ctx)
	if err == nil {
		_, err = w.submodules.Reclaim(ctx, repositories)
	}
	return err
}

// dropSetupInSubmodules takes the setup's work out of those that Head still has.
func (s *checkoutSite) dropSetupInSubmodules(ctx context.Context) error {
	changed := s.setupSubmodules
	s.setupSubmodules = nil
	if len(changed) == 0 {
		return nil
	}
	w := s.space
	paths, err := w.git.Submodules(ctx)
	if err != nil {
		return err
	}
	if w.checkout.record.Stay {
		// A move that was committed is the user's from then on.
		moved, err := w.git.ChangedPaths(ctx, w.checkout.record.Origin, w.head.ID)
		if err != nil {
			return err
		}
		changed = slices.DeleteFunc(changed, func(path string) bool { return slices.Contains(moved, path) })
	}
	return s.resetSubmodules(ctx, slices.DeleteFunc(paths, func(path string) bool { return !slices.Contains(changed, path) }))
}

// moveSubmodules brings them to Head, after a switch from another commit.
func (s *checkoutSite) moveSubmodules(ctx context.Context, from string) error {
	w := s.space
	if !exists(filepath.Join(w.dir, ".gitmodules")) {
		return nil
	}
	paths, err := w.git.Submodules(ctx)
	if err != nil {
		return err
	}
	// In place, a move that was committed is the user's from then on.
	if s.holdsSetup() || w.checkout.record.Stay || s.isRecovering {
		return s.updateSubmodules(ctx, paths, from)
	}
	return s.resetSubmodules(ctx, paths)
}

// resetSubmodules makes some submodules as the user had them, but for the commit that Head has for each.
func (s *checkoutSite) resetSubmodules(ctx context.Context, paths []string) error {
	if err := s.users.Revert(ctx, paths); err != nil {
		return err
	}
	return s.updateSubmodules(ctx, paths, s.space.checkout.record.Origin)
}

// updateSubmodules checks out Head's commit of some submodules. Those of the user's that
// have the same one in from stay where they are, which may be on a branch or a commit of their own.
func (s *checkoutSite) updateSubmodules(ctx context.Context, paths []string, from string) error {
	w := s.space
	moved, err := w.git.ChangedPaths(ctx, from, w.head.ID)
	if err != nil {
		return err
	}
	for _, path := range paths {
		isUsers := s.isUsers(path)
		staysAsItIs := isUsers && !slices.Contains(moved, path) || !isUsers && w.checkout.keeps(path)
		if staysAsItIs {
			continue
		}
		if err := s.updateSubmodule(ctx, path, isUsers); err != nil {
			return err
		}
	}
	return nil
}

// updateSubmodule only warns if it cannot fetch the commit. Most lumps never look into a submodule.
func (s *checkoutSite) updateSubmodule(ctx context.Context, path string, isUsers bool) (err error) {
	w := s.space
	g := w.git.WithEnv("GIT_LITERAL_PATHSPECS=1")
	if isUsers {
		err = s.users.CheckOut(ctx, g, path)
	} else {
		err = g.Run(ctx, "submodule", "--quiet", "update", "--recursive", "--checkout", "--", path)
	}
	delete(s.unfetched, path)
	if err == nil {
		return nil
	}
	cause := fetchFailure().FindString(git.Stderr(err))
	if cause == "" {
		return fmt.Errorf("cannot move the submodule %s to the commit that the branch has for it: %w", path, err)
	}
	if commit, err := w.git.InSubmodule(filepath.Join(w.dir, path)).Output(ctx, "rev-parse", "HEAD"); err == nil {
		s.unfetched[path] = commit
	}
	w.warnings = append(w.warnings, fmt.Sprintf("the submodule %s is not at the commit that the branch has for it, because that cannot be fetched: %s", path, cause))
	return nil
}

// fetchFailure matches the line in which `git submodule update` says so.
var fetchFailure = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(Fetched in submodule path|Unable to fetch in submodule path|Failed to clone).*`)
})

// isUsers reports whether a submodule is checked out, and was so before the run.
func (s *checkoutSite) isUsers(path string) bool {
	return s.users.IsUsers(path) && s.space.hasRepositoryAt(path)
}
