package fleet

import (
	"context"
	"fmt"
	"slices"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/workspace"
)

// divergedError says that a local branch and a note each have commits that the other lacks.
type divergedError struct {
	remote, noteName, branch string
	// local is the branch's tip, and carried the note's.
	local, carried string
}

func (e *divergedError) Error() string {
	return fmt.Sprintf("%s in this clone and a worker's commits for it (%.10s) have diverged, so the worker's stay on %s\n"+
		"to take them, rename your branch and run again; to drop them, run `git push %[3]s :refs/lump-fleet/%s`",
		e.branch, e.carried, e.remote, e.noteName)
}

// takeOver returns a note, after making sure that a local branch has the commits
// that it carries. That branch only ever moves forward: if it cannot, the note
// comes with a *divergedError.
func (s refStore) takeOver(ctx context.Context, name string) (n note, err error) {
	carried, err := s.get(ctx, name, &n)
	if err != nil || carried == "" {
		return n, err
	}
	local, err := s.repo.Tip(ctx, "", n.Branch)
	if err != nil || local.ID == carried {
		return n, err
	}
	if local.ID == "" {
		return n, s.repo.MoveBranch(ctx, n.Branch, "", carried)
	}
	shared, err := s.mergeBase(ctx, local.ID, carried)
	switch {
	case err != nil:
		return n, err
	case shared == local.ID:
		return n, s.repo.MoveBranch(ctx, n.Branch, local.ID, carried)
	case shared == carried:
		// A worker that lost its connection may have made commits after its last
		// note. If this is that worker's clone, its branch is the one to keep.
		return n, nil
	}
	return n, &divergedError{remote: s.remote, noteName: name, branch: n.Branch, local: local.ID, carried: carried}
}

// mergeBase returns the newest commit that two share, or "".
func (s refStore) mergeBase(ctx context.Context, a, b string) (string, error) {
	g, err := git.New(s.repo.Root())
	if err != nil {
		return "", err
	}
	shared, err := g.Output(ctx, "merge-base", a, b)
	if git.ExitedWith(err, 1) {
		return "", nil
	}
	return shared, err
}

// join moves a diverged branch to the note's commits. Its markers for other contexts
// become pending, and the engine stacks them again. It is only for a worker's clone,
// where no branch has a person's commits.
func (s refStore) join(ctx context.Context, d *divergedError) error {
	carried, err := s.repo.Resolve(ctx, d.carried)
	if err != nil {
		return err
	}
	facts, err := s.repo.Scan(ctx, workspace.Query{Prefix: d.branch, Base: carried})
	if err != nil {
		return err
	}
	isCarried := func(marker workspace.Marker) bool {
		_, has := facts.Landed[marker.Short()]
		return has
	}
	for _, branch := range facts.Branches {
		if branch.Name != d.branch {
			continue
		}
		for _, commit := range branch.Commits {
			if !commit.Own || slices.ContainsFunc(commit.Markers, isCarried) {
				continue
			}
			if err := s.repo.Hold(ctx, commit); err != nil {
				return err
			}
		}
	}
	return s.repo.MoveBranch(ctx, d.branch, d.local, d.carried)
}
