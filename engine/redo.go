package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/status"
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
	case errors.Is(err, workspace.ErrConflict) && slices.ContainsFunc(job.Tasks, func(task assign.Task) bool { return task.ByHand }):
		return chainOf(job.From), fmt.Errorf("a later context builds on these edits: %w; make your change in that one's shell, or commit it on the branch with git", err)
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

// pushRedo leaves a pushed branch as it is if its redo came to the same or to nothing. A
// push would cost its checks and approvals, or put an empty change up for review.
func pushRedo(ctx context.Context, p *pipeline) {
	pushed := p.snapshot.lump.RemoteBranches()[p.job.Name]
	if pushed == nil || pushed.Tip.ID != p.job.Lease || !p.isReady(ctx) || !p.runner.push {
		pushBranch(ctx, p)
		return
	}
	branch := p.stack.state()
	switch {
	case !branch.hasEdits():
		p.engine.warnf("the redo of %s has no edits, so the pushed ones stay; `lump close` drops them", p.job.Name)
	case p.isEqualTo(ctx, pushed):
		p.engine.emit(Event{Kind: Note, Branch: p.job.Name, Message: "the redo has the same edits, so it is not pushed"})
	default:
		pushBranch(ctx, p)
		return
	}
	p.scheduler.settle(p.job, true)
	if err := confirmVersions(context.WithoutCancel(ctx), p); err != nil {
		p.runner.limits.stop(err)
		return
	}
	p.runner.results.deleteLater(p.job.Name, branch.stored)
	if branch.failure != nil {
		p.reportUnpushed(BranchPushed)
	}
}

// isEqualTo reports whether the job's branch has the files that a pushed one would have on the same start.
func (p *pipeline) isEqualTo(ctx context.Context, pushed *workspace.Branch) bool {
	branch := p.stack.state()
	merged, err := p.engine.merger.Merge(ctx, branch.commits[0].Parents[0], pushed.Tip.ID)
	return err == nil && len(merged.Conflicts) == 0 && merged.Tree == branch.tip.Tree
}

// clearFailedRedo takes a context that has just been done off the list of failures.
func (w *branchWorker) clearFailedRedo(ctx context.Context, task *stackTask) {
	c := task.plan.Context
	if c.Evidence.FailedRedo == nil || task.plan.Action != assign.Rerun {
		return
	}
	entry := workspace.Entry{Outcome: status.Redone, Contexts: []string{c.Name}}
	if err := w.scheduler.publisher.appendLedger(ctx, w.snapshot, entry); err != nil {
		w.runner.limits.stop(err)
	}
}

// prepareRedo returns the snapshot that a selection's redo goes by.
func (e *Engine) prepareRedo(ctx context.Context, s *snapshot, sel assign.Selection) (*snapshot, error) {
	if !sel.MayRedo() {
		return s, nil
	}
	// The planner reports a pattern that matches nothing.
	matched, _ := assign.Match(s.lump, sel.Contexts)
	wanted := map[string]bool{}
	for _, c := range matched {
		if sel.Redo || sel.Outdated && e.isOutdated(s, c) || c.HasFailed() {
			wanted[s.lump.BranchOf(c)] = true
		}
	}
	return e.acceptRebases(ctx, s, func(branch *workspace.Branch) bool { return wanted[branch.Name] })
}
