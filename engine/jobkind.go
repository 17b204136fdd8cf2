package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/workspace"
)

// jobKind is the stages of a pipeline that differ between kinds of job.
type jobKind struct {
	// start returns the commits that new markers go on. With an error, it returns
	// the branch as it was.
	start func(context.Context, *pipeline) (commitChain, error)
	// complete gives the local branch its final commits after the build. It
	// returns false if it has ended the job.
	complete func(context.Context, *pipeline) bool
	// publish hands the branch on, or says why it stays.
	publish func(context.Context, *pipeline)
}

func kindOf(job *assign.Job) jobKind {
	switch job.Kind {
	case assign.Create:
		return jobKind{startAtBase, storeBranch, pushBranch}
	case assign.Extend, assign.Publish:
		return jobKind{startAtBranch, storeBranch, pushBranch}
	case assign.Withhold:
		return jobKind{refuseOutdated, storeBranch, pushBranch}
	case assign.Redo:
		return jobKind{startRedo, completeRedo, pushRedo}
	case assign.PublishRedo:
		return jobKind{startAtBranch, completeEarlierRedo, pushRedo}
	case assign.InPlace:
		return jobKind{startAtBase, storeBranch, reportInPlace}
	case assign.Trial:
		return jobKind{startAtBase, keepNothing, reportTrial}
	case assign.Rebuild:
		return jobKind{startAtBase, completeRepair, publishRepair}
	case assign.Revise, assign.PublishRevision:
		return jobKind{startAtKept, completeRepair, publishRepair}
	case assign.Update:
		return jobKind{startWithBaseMerged, completeRepair, publishRepair}
	default:
		panic("no pipeline runs a job of kind " + job.Kind)
	}
}

// commitChain is the commits of a branch above the base, and the last of them.
// Without any, tip is a commit of the base branch.
type commitChain struct {
	tip     workspace.Commit
	commits []workspace.Commit
}

func chainOf(branch *workspace.Branch) commitChain {
	return commitChain{tip: branch.Tip, commits: slices.Clone(branch.Commits)}
}

// restack returns the chain with marker commits made again on top of it.
func (e *Engine) restack(ctx context.Context, onto commitChain, commits []workspace.Commit) (commitChain, error) {
	chain := commitChain{tip: onto.tip, commits: slices.Clone(onto.commits)}
	for _, commit := range commits {
		if !commit.Own {
			return onto, fmt.Errorf("%w with the commit %.10s, which is not lump's", workspace.ErrConflict, commit.ID)
		}
		tip, err := e.repo.Stack(ctx, commit, chain.tip)
		if err != nil {
			return onto, fmt.Errorf("%w with those of %s", err, commit.Markers[0].Context)
		}
		chain.tip = tip
		chain.commits = append(chain.commits, tip)
	}
	return chain, nil
}

func startAtBase(_ context.Context, p *pipeline) (commitChain, error) {
	return commitChain{tip: p.snapshot.base.commit}, nil
}

// startAtBranch goes on from an existing branch. If the job adds contexts, it first
// moves the branch onto the base commit: they were listed there, and may need what
// was merged since the branch began.
func startAtBranch(ctx context.Context, p *pipeline) (commitChain, error) {
	from, base := p.job.From, p.snapshot.base.commit
	if len(p.job.Tasks) == 0 || from.Fork.ID == base.ID {
		return chainOf(from), nil
	}
	moved, err := p.engine.restack(ctx, commitChain{tip: base}, p.job.Keep)
	switch {
	case errors.Is(err, workspace.ErrConflict):
		// The branch goes out as it is, and the next pass finds its new contexts another.
		p.job = p.job.WithoutTasks()
		p.runner.results.postpone()
		return chainOf(from), nil
	case err != nil:
		return chainOf(from), err
	}
	return moved, nil
}

// refuseOutdated keeps a branch from being pushed, and tells the user why.
func refuseOutdated(_ context.Context, p *pipeline) (commitChain, error) {
	chain := chainOf(p.job.From)
	if !p.runner.push {
		return chain, nil
	}
	return chain, fmt.Errorf("not pushed, because %s\nlump does not rewrite a branch that is checked out, has a commit of yours or redoes a pushed one; switch away from it, or put it right with `git rebase -i`", p.job.Outdated)
}

func storeBranch(ctx context.Context, p *pipeline) bool {
	if branch := p.stack.state(); len(branch.commits) > 0 || branch.stored != "" {
		p.stack.fail(ctx, p.stack.store(context.WithoutCancel(ctx), branch.tip))
	}
	return true
}

func pushBranch(ctx context.Context, p *pipeline) {
	hasEdits := p.stack.state().hasEdits()
	if p.isReady(ctx) || !hasEdits {
		p.stack.fail(ctx, recordOutcomes(context.WithoutCancel(ctx), p))
	}
	p.scheduler.settle(p.job, hasEdits)

	branch := p.stack.state()
	hasNothingToKeep := !hasEdits && p.job.Lease == "" && branch.failure == nil
	switch {
	case p.isReady(ctx) && p.willPush():
		p.warnOfConflict(ctx, branch.tip)
		p.scheduler.publisher.send(pushRequest{snapshot: p.snapshot, job: p.job, tip: branch.tip.ID, commits: branch.commits})
		if p.engine.lump.PostTeardownWorkspace != nil {
			p.scheduler.publisher.flush()
		}
	case hasNothingToKeep || len(branch.commits) == 0:
		p.runner.results.deleteLater(p.job.Name, branch.stored)
		p.reportUnpushed(Unchanged)
	default:
		p.reportUnpushed(Committed)
	}
}

// warnOfConflict tells of a branch from an earlier run that the base has since left behind.
func (p *pipeline) warnOfConflict(ctx context.Context, tip workspace.Commit) {
	from, at := p.job.From, p.snapshot.base
	if from == nil || from.Fork.ID == at.commit.ID {
		return
	}
	if merged, err := p.engine.merger.Merge(ctx, at.commit.ID, tip.ID); err == nil && len(merged.Conflicts) > 0 {
		p.engine.warnf("%s conflicts with %s in %s; `lump sync %s` repairs it", p.job.Name, at.branch, words.Few(merged.Conflicts), p.engine.lump.Name)
	}
}

// recordOutcomes puts the branch's empty markers in the ledger, since a rebase
// drops them, and clears what the ledger said of the contexts that now have edits.
func recordOutcomes(ctx context.Context, p *pipeline) error {
	unchanged := workspace.Entry{Outcome: workspace.Unchanged}
	cleared := workspace.Entry{Outcome: workspace.Reset, Cause: status.ClearedByRun}
	for _, commit := range p.stack.state().commits {
		if !p.snapshot.lump.Owns(commit) || commit.Purged {
			continue
		}
		name := commit.Markers[0].Context
		ev := p.snapshot.lump.EvidenceOf(commit)
		staysFinished := !p.engine.lump.Repeat && ev.LedgerSays(workspace.Merged, workspace.Done)
		switch {
		case commit.Empty && !ev.LedgerSays(workspace.Unchanged) && !staysFinished:
			unchanged.Contexts = append(unchanged.Contexts, name)
		case !commit.Empty && ev.LedgerSays(workspace.Failed, workspace.Unchanged, workspace.Declined):
			cleared.Contexts = append(cleared.Contexts, name)
		}
	}
	return p.scheduler.publisher.appendLedger(ctx, p.snapshot, unchanged, cleared)
}

func reportInPlace(_ context.Context, p *pipeline) { p.reportUnpushed(Finished) }
