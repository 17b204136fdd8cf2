package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/limits"
	"github.com/lump/lump/internal/status"
)

// RunOptions shape one run.
type RunOptions struct {
	Selection
	// KeepGoing drops a failed context and goes on, until MaxFailures, if that is not 0.
	KeepGoing   bool
	MaxFailures int
	// NoPush leaves branches committed.
	NoPush bool
	// Confirm, if not nil, sees the plan before anything starts, and may call the run off.
	Confirm func(*Plan) bool
	// ConfirmKept, if not nil, sees a plan of the branches that earlier runs left unpushed
	// and the selection does not name. If it returns false, the run leaves them alone.
	ConfirmKept func(*Plan) bool
	// Note is added to each prompt.
	Note string
	// MayStart, if not nil, is asked before each context. After an error nothing new
	// starts; if it wraps ErrBudget, part-filled branches are still pushed.
	MayStart func(context.Context) error
}

// Errors of a run that got under way. Its Summary and events have the details.
var (
	// ErrFailed means that a context, a verification or a push failed.
	ErrFailed = limits.ErrFailed
	// ErrBudget means that the budget is spent, and nothing failed.
	ErrBudget = limits.ErrBudget
)

// Run does all that the selection has to do: it looks after open branches if the
// lump has Upkeep, continues unpushed ones, and then makes new ones.
// When ctx ends, running contexts are stopped and torn down.
// The Summary is nil only if nothing started.
func (e *Engine) Run(ctx context.Context, opts RunOptions) (*Summary, error) {
	if e.lump.Disabled {
		return e.refuseDisabled()
	}
	if err := e.checkApprovable(); err != nil {
		return nil, err
	}
	r, err := e.openRunner(ctx, opts, shardName(opts.Selection), "lump run "+e.lump.Name)
	if err != nil {
		return nil, err
	}
	defer r.close()

	first, err := r.look(ctx)
	if err != nil {
		return nil, err
	}
	s := first
	if r.keepsUp(first) {
		if s, err = r.keepUp(ctx, first); err != nil {
			return r.giveUp(ctx, first, err)
		}
	}
	plan, err := r.prepare(ctx, s)
	if err != nil {
		return r.giveUp(ctx, s, err)
	}
	if plan, err = r.confirmKept(ctx, plan, opts.ConfirmKept); err != nil {
		return r.giveUp(ctx, s, err)
	}
	if opts.Confirm != nil && !opts.Confirm(e.describe(plan, nil)) {
		return r.giveUp(ctx, s, context.Cause(ctx))
	}
	if len(plan.jobs) > 0 {
		if err := r.workspaces.take(ctx); err != nil {
			return r.giveUp(ctx, s, err)
		}
	}
	if opts.Sample > 0 {
		r.sample = status.Names(plan.selected)
	}
	withinCap := slices.DeleteFunc(slices.Clone(plan.jobs), func(job *assign.Job) bool { return job.Waits })
	e.emit(Event{Kind: RunStarted, Total: assign.Walks(withinCap)})
	return r.end(ctx, r.runPasses(ctx, plan))
}

func (e *Engine) refuseDisabled() (*Summary, error) {
	summary := &Summary{Lump: e.lump.Name, Workspace: e.lump.Workspace, Stopped: "the lump is disabled; to run it, change the setting that disables it"}
	e.emit(Event{Kind: RunFinished, Summary: summary})
	return summary, nil
}

// end puts everything in order, and returns the run's summary and error.
func (r *runner) end(ctx context.Context, last *snapshot) (*Summary, error) {
	last = r.finish(ctx, last)
	summary := r.summary(last.base)
	r.engine.summarize(summary, last)
	summary.Unapproved = r.engine.countUnapproved(context.WithoutCancel(ctx), last)
	if r.selection.Sample > 0 {
		summary.Sample = r.engine.reviewSample(context.WithoutCancel(ctx), last, r.sample, summary.Contexts)
	}
	err := r.conclude(ctx, summary)
	if last.lump.IsEnded() && summary.Stopped == "" {
		summary.Stopped = r.engine.explainEnded()
	}
	r.engine.emit(Event{Kind: RunFinished, Summary: summary})
	return summary, err
}

func (e *Engine) explainEnded() string {
	return fmt.Sprintf("the lump was closed with --all; `lump reset %s` lets it go on", e.lump.Name)
}

// giveUp ends a run that cannot go on, for a cause that is nil if the user called it
// off. It returns a summary only if the run has done something to report.
func (r *runner) giveUp(ctx context.Context, s *snapshot, cause error) (*Summary, error) {
	if len(r.results.upkeepDone()) == 0 {
		uncut := context.WithoutCancel(ctx)
		if err := r.workspaces.giveBack(uncut); err != nil {
			return nil, errors.Join(cause, err)
		}
		r.deleteFinishedBranches(uncut)
		return nil, cause
	}
	if cause != nil && ctx.Err() == nil {
		r.limits.stop(cause)
	}
	return r.end(ctx, s)
}

// Prepare does all that Run does before its first context, and returns the plan
// that Run would then follow: it fetches, records what became of pull requests,
// clears up after runs that were cut off, and refuses whatever it can see will
// fail. It is for a caller that has the branches done elsewhere, with RunBranch.
// It does not call opts.Confirm.
func (e *Engine) Prepare(ctx context.Context, opts RunOptions) (*Plan, error) {
	if e.lump.Push == PushApproved {
		return nil, invalidf("`push: approved` keeps work in the clone that made it, where no one could review it; use `lump run`, or remove that key")
	}
	r, err := e.openRunner(ctx, opts, shardName(opts.Selection), "lump run "+e.lump.Name)
	if err != nil {
		return nil, err
	}
	defer r.close()
	s, err := r.look(ctx)
	if err != nil {
		return nil, err
	}
	if r.keepsUp(s) && len(s.lump.Open) > 0 {
		e.warnf("this run only starts new work; `lump sync %s` and `lump merge %[1]s` look after the open branches", e.lump.Name)
	}
	plan, err := r.prepare(ctx, s)
	if err != nil {
		return nil, err
	}
	return e.describe(plan, nil), nil
}

func shardName(sel Selection) string {
	if sel.Shards <= 1 {
		return ""
	}
	return fmt.Sprintf("%d/%d", sel.Shard, sel.Shards)
}

// look fetches, records what is new, and clears up after runs that were cut off.
func (r *runner) look(ctx context.Context) (*snapshot, error) {
	e := r.engine
	s, err := e.takeSnapshot(ctx, true)
	if err != nil {
		return nil, err
	}
	if s.lump.Facts.Shallow && e.remote != "" {
		return nil, invalidf("without all of the base branch's history a run would repeat finished work; leave out --no-fetch, or run `git fetch --unshallow`")
	}
	if err := e.warnOfLocalCommits(ctx, s.base); err != nil {
		return nil, err
	}
	if r.dryRun {
		if e.usesForge() {
			s, _, err = e.askForge(ctx, s)
		}
		return s, err
	}
	if err := e.repo.Record(ctx, s.renames...); err != nil {
		return nil, err
	}
	s, err = e.recordPulls(ctx, s, r.push)
	if err != nil {
		return nil, err
	}
	s, _, err = e.cleanUp(ctx, s, false)
	return s, err
}

// prepare plans the run, and refuses whatever would fail after an agent is paid.
func (r *runner) prepare(ctx context.Context, s *snapshot) (*jobPlan, error) {
	e := r.engine
	plan, err := e.plan(ctx, s, r.selection, r.results.triedContexts())
	if err != nil || assign.Walks(plan.jobs) == 0 {
		return plan, err
	}
	branches := make([]string, len(plan.jobs))
	for i, job := range plan.jobs {
		branches[i] = job.Name
	}
	return plan, e.checkBeforePaying(ctx, s.base, branches, r.push)
}

// runPasses runs a plan, and then plans again while that may find more to do. It
// returns the last snapshot that it went by.
func (r *runner) runPasses(ctx context.Context, plan *jobPlan) *snapshot {
	first := plan.snapshot
	open := limits.NewOpenBranches(r.engine.lump.MaxOpenBranches, r.engine.countOpen(first), r.selection.Sample > 0)
	ctx, scheduler := r.startScheduler(ctx, open)
	defer scheduler.close()
	defer r.reportSpendRegularly(ctx, first, scheduler.publisher)()
	if r.push && r.engine.usesForge() && !first.lump.IsEnded() {
		scheduler.publisher.updateStalePulls(ctx, first)
		scheduler.run(ctx, first, missingPulls(first, r.selection))
	}
	for {
		scheduler.run(ctx, plan.snapshot, plan.jobs)

		pass := r.results.endPass()
		pass.Blocked = countStatuses(first.lump.Contexts)[Blocked] > 0
		ran, _ := r.results.all()
		sel, mayGoOn := assign.Selection(r.selection).NextPass(len(ran))
		if !pass.MayFindMore() || !mayGoOn || r.limits.isStopped(ctx) {
			return plan.snapshot
		}
		scheduler.publisher.flush()
		next, err := r.planAgain(ctx, plan.snapshot, Selection(sel))
		if err != nil {
			r.limits.stop(err)
			return plan.snapshot
		}
		plan = next
	}
}

func (r *runner) planAgain(ctx context.Context, s *snapshot, sel Selection) (*jobPlan, error) {
	s, err := r.engine.refresh(ctx, s)
	if err != nil {
		return nil, err
	}
	return r.engine.plan(ctx, s, sel, r.results.triedContexts())
}

// finish puts the checkout and the refs in order, also after an interrupt, and
// returns a snapshot of the outcome.
func (r *runner) finish(ctx context.Context, s *snapshot) *snapshot {
	interrupted := ctx.Err() != nil
	ctx = context.WithoutCancel(ctx)
	if err := r.workspaces.giveBack(ctx); err != nil {
		r.limits.stop(err)
	}
	r.deleteFinishedBranches(ctx)
	r.reportSpend(ctx, s)
	if r.push && !interrupted && !r.dryRun {
		r.engine.pushLedger(ctx)
	}
	contexts, branches := r.results.all()
	upkeep := r.results.upkeepDone()
	if len(contexts)+len(branches)+len(upkeep) == 0 || r.dryRun {
		return s
	}
	refreshed, err := r.engine.refresh(ctx, s)
	if err != nil {
		r.limits.stop(err)
		return s
	}
	return refreshed
}
