package engine

import (
	"context"

	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/workspace"
)

// findBase returns the branch of this name, or for "" the default one, at its tip.
func (e *Engine) findBase(ctx context.Context, name string, fetch bool) (base, error) {
	name, err := e.baseBranch(ctx, name, fetch)
	if err != nil {
		return base{}, err
	}
	if fetch {
		wanted := name
		if e.inPlace() {
			// The remote need not have the current branch. Fetching a name that it
			// lacks is an error, and a pattern that matches nothing is not.
			wanted += "*"
		}
		if err := e.repo.Fetch(ctx, e.remote, e.fetchPrefix(), wanted); err != nil {
			return base{}, err
		}
	}
	commit, err := e.baseCommit(ctx, name)
	return base{name, commit}, err
}

func (e *Engine) baseBranch(ctx context.Context, name string, mayAskRemote bool) (string, error) {
	switch {
	case e.inPlace():
		current, err := e.repo.CurrentBranch(ctx)
		if current == "" && err == nil {
			return "", invalidf("`workspace: inplace` commits on the current branch, and HEAD is detached; switch to a branch")
		}
		return current, err
	case name == "":
		return e.repo.DefaultBranch(ctx, e.remote, mayAskRemote)
	case !workspace.ValidBranch(name):
		return "", invalidf("%q cannot be the base: it is not the name of a branch", name)
	}
	return name, nil
}

func (e *Engine) baseCommit(ctx context.Context, branch string) (workspace.Commit, error) {
	if e.opts.BaseCommit != "" {
		commit, err := e.repo.Resolve(ctx, e.opts.BaseCommit)
		if commit.ID == "" && err == nil {
			return commit, invalidf("the base commit %s is not in this clone; fetch it", e.opts.BaseCommit)
		}
		return commit, err
	}
	if e.pushes() {
		// Before the first fetch there is no such commit, and the local branch is
		// all there is to go by.
		if commit, err := e.repo.Tip(ctx, e.remote, branch); commit.ID != "" || err != nil {
			return commit, err
		}
	}
	commit, err := e.repo.Tip(ctx, "", branch)
	if commit.ID == "" && err == nil {
		return commit, invalidf("the base branch %q has no commit here; make or fetch one, or name another with --base", branch)
	}
	return commit, err
}

// warnOfLocalCommits says so if the user's copy of the base branch is ahead of the remote's.
func (e *Engine) warnOfLocalCommits(ctx context.Context, at base) error {
	if !e.pushes() {
		return nil
	}
	ahead, err := e.repo.Ahead(ctx, at.branch, at.commit)
	if ahead > 0 {
		e.warnf("your local %s has %s that %s/%s lacks, and that is not part of the run; push first if it should be",
			at.branch, words.Count(ahead, "commit"), e.remote, at.branch)
	}
	return err
}
