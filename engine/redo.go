package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lump/lump/workspace"
)

// startRedo takes the markers that are to be redone off the branch. What stays
// goes on the base commit if it applies there, and otherwise where it was.
func startRedo(ctx context.Context, p *pipeline) (commitChain, error) {
	job := p.job
	for _, task := range job.Tasks {
		if task.Replaces == nil {
			continue
		}
		if err := p.engine.repo.Hold(ctx, *task.Replaces); err != nil {
			return chainOf(job.From), err
		}
	}
	chain, err := p.engine.restack(ctx, commitChain{tip: p.snapshot.base.commit}, job.Keep)
	if errors.Is(err, workspace.ErrConflict) {
		chain, err = p.engine.restack(ctx, commitChain{tip: job.From.Fork}, job.Keep)
	}
	switch {
	case errors.Is(err, workspace.ErrConflict):
		return chainOf(job.From), fmt.Errorf("cannot redo: %w; redo that context too", err)
	case err != nil:
		return chainOf(job.From), err
	}
	return chain, nil
}

func completeRedo(ctx context.Context, p *pipeline) bool {
	if !p.stack.state().grew {
		abandonRedo(context.WithoutCancel(ctx), p)
		return false
	}
	completeEarlierRedo(ctx, p)
	if p.stack.state().failure == nil {
		p.stack.fail(ctx, p.stack.releaseReplaced(context.WithoutCancel(ctx)))
	}
	return true
}

// completeEarlierRedo puts back the earlier edits of the contexts that a redo took
// off the branch and made no new marker for, because they failed or the run stopped.
func completeEarlierRedo(ctx context.Context, p *pipeline) bool {
	uncut := context.WithoutCancel(ctx)
	branch := p.stack.state()
	chain, err := p.engine.restack(uncut, commitChain{branch.tip, branch.commits}, missingMarkers(p, branch.commits))
	if err != nil {
		p.stack.fail(uncut, fmt.Errorf("the redo cannot go on the branch: %w; redo that context too", err))
	} else {
		p.stack.replace(chain)
	}
	return storeBranch(ctx, p)
}

// missingMarkers returns the markers that the branch had, on the remote or in this
// clone, for contexts that commits has none for.
func missingMarkers(p *pipeline, commits []workspace.Commit) []workspace.Commit {
	lump := p.snapshot.lump
	has := map[workspace.Marker]bool{}
	for _, commit := range commits {
		for _, marker := range commit.Markers {
			has[lump.Key(marker)] = true
		}
	}
	var missing []workspace.Commit
	for _, earlier := range append(slices.Clone(lump.Open), p.job.From) {
		if earlier.Name != p.job.Name {
			continue
		}
		for _, commit := range earlier.Commits {
			if commit.Own && !commit.Purged && !has[lump.Key(commit.Markers[0])] {
				has[lump.Key(commit.Markers[0])] = true
				missing = append(missing, commit)
			}
		}
	}
	return missing
}

// abandonRedo leaves everything as it was, after a redo that made no marker.
func abandonRedo(ctx context.Context, p *pipeline) {
	p.scheduler.settle(p.job, true)
	if p.runner.workspaces.followsBranch() && p.worker.space != nil {
		// To switch the checkout to the branch, the build had to move or make it.
		p.stack.fail(ctx, p.worker.moveTo(ctx, p.job.From.Tip))
		if p.job.From.Remote {
			p.runner.results.deleteLater(p.job.Name, p.stack.state().stored)
		}
	}
	failure := p.stack.state().failure
	if failure == nil {
		failure = p.stack.releaseReplaced(ctx)
	}
	if failure != nil {
		p.runner.limits.chargeFailure()
		p.runner.results.addBranch(BranchResult{Name: p.job.Name, Status: ToDo}, failure)
	}
}
