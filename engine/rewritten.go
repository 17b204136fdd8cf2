package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/lump/lump/internal/git"
)

// checkBaseStands refuses a push if the base was rewritten. A run can take hours, and its
// branches would bring back what a force-push has purged meanwhile.
func (e *Engine) checkBaseStands(ctx context.Context, at base) error {
	if !e.wasRewritten(ctx, at) {
		return nil
	}
	return fmt.Errorf("%s on %s was rewritten during the run, and a push would bring back the commits that it lost; run again, and lump moves the work onto its new tip", at.branch, e.remote)
}

// wasRewritten reports whether the remote's base branch has lost the commit that the run
// began on. If the remote cannot be asked it reports false, and the push says what is wrong.
func (e *Engine) wasRewritten(ctx context.Context, at base) bool {
	if e.opts.NoFetch {
		return false
	}
	ref := "refs/heads/" + at.branch
	listed, _ := e.git.Output(ctx, "ls-remote", "--", e.remote, ref)
	tip := ""
	for line := range strings.SplitSeq(listed, "\n") {
		if id, ok := strings.CutSuffix(line, "\t"+ref); ok {
			tip = id
		}
	}
	if tip == "" || tip == at.commit.ID {
		return false
	}
	// A caller may have chosen a commit that was never on the remote.
	if e.opts.BaseCommit != "" && e.lacks(ctx, "refs/remotes/"+e.remote+"/"+at.branch, at.commit.ID) {
		return false
	}
	if e.git.Run(ctx, "cat-file", "-e", tip) != nil {
		// This gets the commits and moves no ref, so it needs no lock.
		_ = e.git.Run(ctx, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-maintenance", "--no-recurse-submodules", "--refmap=", "--", e.remote, ref)
	}
	return e.lacks(ctx, tip, at.commit.ID)
}

// lacks reports whether a commit is known not to be in the history of tip.
func (e *Engine) lacks(ctx context.Context, tip, commit string) bool {
	return git.ExitedWith(e.git.Run(ctx, "merge-base", "--is-ancestor", commit, tip), 1)
}
