package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/upkeep"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// This file has the stages of a pipeline for the jobs that repair an open branch.

func startAtKept(_ context.Context, p *pipeline) (commitChain, error) {
	keep := slices.Clone(p.job.Keep)
	return commitChain{tip: keep[len(keep)-1], commits: keep}, nil
}

func startWithBaseMerged(ctx context.Context, p *pipeline) (commitChain, error) {
	chain := chainOf(p.job.From)
	base := p.snapshot.base
	merged, err := p.engine.merger.Merge(ctx, chain.tip.ID, base.commit.ID)
	if err != nil {
		return chain, err
	}
	if len(merged.Conflicts) > 0 {
		return chain, workspace.ErrConflict
	}
	commit, err := p.engine.repo.Store(ctx, workspace.Draft{
		Tree:    merged.Tree,
		Parents: []string{chain.tip.ID, base.commit.ID},
		Message: upkeep.CommitMessage(upkeep.MergeSubject(base.branch, p.job.Name), upkeep.ByMerge, nil),
	})
	if err != nil {
		return chain, err
	}
	return commitChain{tip: commit, commits: append(chain.commits, commit)}, nil
}

// completeRepair ends a repair that has nothing to push.
func completeRepair(ctx context.Context, p *pipeline) bool {
	uncut := context.WithoutCancel(ctx)
	branch := p.stack.state()
	switch {
	case !p.isReady(ctx):
		// A rebuild's new markers are paid for, and the next sync goes on from them.
		if p.job.Kind != assign.PublishRevision && !branch.round.Reran && !p.job.Repair.Resumes && !branch.revised {
			p.runner.results.deleteLater(p.job.LocalBranch(), branch.stored)
		}
		p.reportRepairFailure(branch.failure)
	case p.job.Kind == assign.Revise && !branch.revised:
		round := branch.round
		round.Number = p.job.Repair.Plan.Used + 1
		round.Problems = p.job.Repair.Plan.Fingerprint()
		round.Note = upkeep.NoteSum(p.job.Repair.Plan.Note)
		err := p.scheduler.publisher.appendLedger(uncut, p.snapshot, upkeep.Entry(p.job.Repair.Standing.Facts, upkeep.Repaired, round))
		p.runner.results.deleteLater(p.job.LocalBranch(), branch.stored)
		result := resultOfRepair(p.snapshot, p.job)
		result.Action = UpkeepLeave
		result.Agent = true
		result.Detail = "the agent changed nothing about " + p.job.Repair.Plan.Purpose()
		p.runner.results.addUpkeep(result, err)
	case p.job.Kind == assign.Rebuild && !branch.hasEdits():
		err := p.scheduler.publisher.appendLedger(uncut, p.snapshot, obsoleteEntries(p.snapshot, p.job.Repair.Standing.Facts)...)
		p.runner.results.deleteLater(p.job.LocalBranch(), branch.stored)
		p.reportRepairFailure(err)
	default:
		return storeBranch(ctx, p)
	}
	return false
}

// publishRepair records the round, and has the branch pushed if it passed.
func publishRepair(ctx context.Context, p *pipeline) {
	uncut := context.WithoutCancel(ctx)
	if !p.isReady(ctx) {
		failure := p.stack.state().failure
		if _, wasJudged := errors.AsType[*steps.Error](failure); wasJudged && p.worker.setupErr == nil {
			p.discardRepair(uncut, failure)
		} else {
			p.reportRepairFailure(failure)
		}
		return
	}

	branch := p.stack.state()
	round, tookAgent := p.roundOf(branch)
	var err error
	if p.job.Kind == assign.Rebuild {
		err = recordOutcomes(uncut, p)
	}
	// A rebuild carries the count of rounds over to its new commits.
	mustRecord := round.Number > 0 && p.job.Kind != assign.Update || round.Reran
	if facts := p.job.Repair.Standing.Facts; err == nil && mustRecord && !upkeep.HasRoundTo(facts, round.To) {
		err = p.scheduler.publisher.appendLedger(uncut, p.snapshot, upkeep.Entry(facts, upkeep.Repaired, round))
	}
	if err != nil {
		p.reportRepairFailure(err)
		return
	}
	result := resultOfRepair(p.snapshot, p.job)
	result.Agent = tookAgent
	p.scheduler.publisher.send(pushRequest{snapshot: p.snapshot, job: p.job, tip: branch.tip.ID, commits: branch.commits, repair: &result})
	if p.engine.lump.PostTeardownWorkspace != nil {
		p.scheduler.publisher.flush()
	}
}

// roundOf returns the round of a repair that made commits, and whether an agent worked on them.
func (p *pipeline) roundOf(branch branchState) (_ upkeep.Round, tookAgent bool) {
	repair := p.job.Repair
	round := branch.round
	round.To = branch.tip.ID
	round.Number = repair.Plan.Used
	tookAgent = upkeep.MakerOf(branch.tip) == upkeep.ByAgent
	if p.job.Kind == assign.Rebuild {
		round.Reran = round.Reran || repair.Resumes && repair.Plan.NeedsAgent
		tookAgent = round.Reran && p.engine.stepsMayPrompt()
	}
	if tookAgent {
		round.Number++
	}
	return round, tookAgent
}

// discardRepair gives up commits that verify or the pre-push hook has refused.
func (p *pipeline) discardRepair(ctx context.Context, failure error) {
	branch := p.stack.state()
	if _, err := p.engine.keepCommit(ctx, branch.tip.ID); err != nil {
		p.reportRepairFailure(errors.Join(failure, err))
		return
	}
	p.runner.results.deleteLater(p.job.LocalBranch(), branch.stored)
	if p.job.Kind != assign.Update {
		p.scheduler.failRound(ctx, p.snapshot, p.job, failure)
		return
	}
	// No agent has seen this yet. The next sync gives it to one.
	entry := p.engine.failedWithOthers(p.job.Repair.Standing.Facts, failure)
	p.reportRepairFailure(errors.Join(failure, p.scheduler.publisher.appendLedger(ctx, p.snapshot, entry)))
}

// reportRepairFailure tells of a failure, if it is not nil, that uses up no round.
func (p *pipeline) reportRepairFailure(failure error) {
	if failure != nil {
		p.runner.limits.countFailure()
		p.runner.results.addUpkeep(resultOfRepair(p.snapshot, p.job), failure)
	}
}

// failRound records a repair that failed, so that no clone pays for it without end.
// It stops no other work: each branch has rounds of its own.
func (s *scheduler) failRound(ctx context.Context, at *snapshot, job *assign.Job, cause error) {
	plan := job.Repair.Plan
	entry := upkeep.Entry(job.Repair.Standing.Facts, upkeep.Repaired, upkeep.Round{Number: plan.Used + 1, Problems: plan.Fingerprint()})
	why := s.runner.engine.explain(cause)
	entry.Step = why.step
	entry.Cause = why.cause
	if err := s.publisher.appendLedger(ctx, at, entry); err != nil {
		s.runner.limits.stop(err)
	}
	result := resultOfRepair(at, job)
	result.Agent = needsAgent(job)
	s.runner.limits.countFailure()
	s.runner.results.addUpkeep(result, fmt.Errorf("round %d of %d: %w", plan.Used+1, max(plan.Used+1, s.runner.engine.upkeep().MaxRounds), cause))
}

// failedWithOthers returns the entry for a branch on which verify failed once the base was merged with it.
func (e *Engine) failedWithOthers(facts upkeep.Facts, failure error) workspace.Entry {
	why := e.explain(failure)
	output := why.output
	if logged, ok := errors.AsType[*loggedError](failure); ok {
		// The error has only the last lines.
		if whole, err := os.ReadFile(logged.log); err == nil {
			output = string(whole)
		}
	}
	entry := upkeep.Entry(facts, upkeep.FailedWithOthers, upkeep.Excerpt(e.Mask(output)))
	entry.Cause = why.cause
	return entry
}

func resultOfRepair(s *snapshot, job *assign.Job) UpkeepResult {
	result := UpkeepResult{Branch: job.Name, Action: UpkeepRevise, Detail: job.Repair.Plan.Purpose(), URL: s.pulls[job.Name].URL}
	switch job.Kind {
	case assign.Rebuild:
		result.Action = UpkeepRebuild
	case assign.PublishRevision:
		result.Detail = "with the commit that an earlier sync made"
	case assign.Update:
		result.Action = UpkeepUpdate
		if result.Detail == "" {
			result.Detail = "the forge merges only branches that are up to date"
		} else {
			result.Detail += ", as on the commit that it began at"
		}
	}
	return result
}
