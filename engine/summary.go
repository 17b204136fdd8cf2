package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/lump/lump/internal/limits"
)

// summary returns what the run did, without the counts of the whole lump.
func (r *runner) summary(at base) *Summary {
	contexts, branches := r.results.all()
	remote := r.engine.remote
	if r.engine.lump.NoPush {
		// No later run pushes either, so the summary is that of a repository without one.
		remote = ""
	}
	return &Summary{
		Upkeep:    r.results.upkeepDone(),
		Repeats:   r.results.repeatCount(),
		Unready:   r.results.unreadyBranches(),
		DryRun:    r.dryRun,
		Lump:      r.engine.lump.Name,
		Base:      at.branch,
		Remote:    remote,
		Workspace: r.engine.lump.Workspace,
		Push:      r.engine.lump.Push,
		Contexts:  contexts,
		Branches:  branches,
		Usage:     r.limits.totalSpent(),
		Seconds:   time.Since(r.limits.team.started).Seconds(),
	}
}

// conclude says in the summary why the run ended, and returns the run's error.
func (r *runner) conclude(ctx context.Context, summary *Summary) error {
	ending := r.limits.ending()
	ending.Interrupted = context.Cause(ctx)
	ending.WorkLeft = summary.Counts[ToDo] > 0
	wentWrong := ending.Stop != nil || ending.Failures > 0
	if wentWrong && r.engine.repo.DiskFull(r.steps.tempDir) {
		ending.Stop = diskFull
	}
	if ending.Stop != nil {
		ending.Stop = &limits.Stop{Reason: ending.Stop.Reason, Message: r.engine.Mask(ending.Stop.Message)}
	}
	summary.Stopped = ending.Explanation()
	return ending.Err()
}

// Summarize completes the summary of a run whose branches were done elsewhere,
// with RunBranch, as Run completes its own: it fetches, fills in Base, Counts and
// GaveUp, and puts the branches in order. It also records in the ledger what the
// run spent.
func (e *Engine) Summarize(ctx context.Context, summary *Summary) error {
	s, err := e.currentSnapshot(ctx)
	if err != nil {
		return err
	}
	e.summarize(summary, s)
	if err := e.reportSpendOfOthers(ctx, s, summary); err != nil {
		e.warnf("other clones will not see what this run spent: %v", err)
	}
	if e.pushes() {
		e.pushLedger(ctx)
	}
	return nil
}

func (e *Engine) summarize(summary *Summary, s *snapshot) {
	summary.Base = s.base.branch
	summary.Counts = countStatuses(s.lump.Contexts)
	summary.GaveUp = 0
	for _, c := range s.lump.Contexts {
		if c.GaveUp(e.lump.MaxAttempts) {
			summary.GaveUp++
		}
	}
	slices.SortStableFunc(summary.Branches, func(a, b BranchResult) int { return cmp.Compare(a.Name, b.Name) })
}
