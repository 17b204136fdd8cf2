package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/record"
)

// pipeline takes one job, of any kind, from its first commit to its push. One
// goroutine runs it and owns its fields. That goroutine starts the workers, which
// share nothing with each other but the stack.
type pipeline struct {
	scheduler *scheduler
	runner    *runner
	engine    *Engine
	snapshot  *snapshot
	job       *assign.Job
	kind      jobKind
	// staffed is closed once the job will take no more workers.
	staffed chan struct{}

	stack *markerStack
	// worker is the one that finished last. The stages after the build use its workspace.
	worker *branchWorker
	// idle are the other workers, if their teardown hook must wait for the push.
	idle []*branchWorker
	// approved is set once the branch is complete, if Lump.Push lets it go.
	approved bool
	// heldBack is set once isReady has said no.
	heldBack bool
}

func newPipeline(s *scheduler, snapshot *snapshot, job *assign.Job) *pipeline {
	return &pipeline{
		scheduler: s,
		runner:    s.runner,
		engine:    s.runner.engine,
		snapshot:  snapshot,
		job:       job,
		kind:      kindOf(job),
		staffed:   make(chan struct{}),
	}
}

// run goes through the stages. The scheduler has reserved its first worker.
//
// An interrupt stops steps and hooks. What moves refs goes on, since half a
// change is worse than a late stop.
func (p *pipeline) run(ctx context.Context) {
	defer p.scheduler.releaseWorker()
	p.prepare(ctx)
	p.build(ctx)
	if p.kind.complete(ctx, p) {
		p.checkApproval(ctx)
		p.verify(ctx)
		p.runPrePushHook(ctx)
		p.kind.publish(ctx, p)
	}
	for _, worker := range append(p.idle, p.worker) {
		worker.tearDown(ctx)
	}
}

// prepare finds the commits that the job's new markers go on.
func (p *pipeline) prepare(ctx context.Context) {
	start, err := p.kind.start(context.WithoutCancel(ctx), p)
	p.stack = newMarkerStack(p.runner, p.job, start)
	p.stack.fail(ctx, err)
}

// build has workers walk the job's contexts and stack their markers. It takes on
// another whenever the scheduler has room for one and a context is waiting.
func (p *pipeline) build(ctx context.Context) {
	runs := p.engine.runsOf(p.snapshot.base, p.job)
	variables := &variableLog{engine: p.engine, snapshot: p.snapshot, job: p.job}
	finished := make(chan *branchWorker)
	running := 0
	startWorker := func() {
		running++
		worker := newBranchWorker(p.runner, p.snapshot, runs, p.stack)
		worker.scheduler = p.scheduler
		worker.variables = variables
		go func() {
			worker.work(ctx)
			finished <- worker
		}()
	}

	startWorker()
	var first *branchWorker
	for first == nil && running < p.mostWorkers() && p.stack.hasWaiting() {
		select {
		case p.scheduler.busy <- struct{}{}:
			if p.stack.hasWaiting() {
				startWorker()
			} else {
				p.scheduler.releaseWorker()
			}
		case first = <-finished:
		}
	}
	close(p.staffed)

	p.worker = first
	if first == nil {
		p.worker = <-finished
	}
	for range running - 1 {
		p.retire(ctx, p.worker)
		p.worker = <-finished
	}
	p.runner.results.markTried(p.job.Has)
}

// mostWorkers is one for a redo of a pushed branch. With more, a marker could be
// left pending, and a later run would not know which remote branch it replaces.
func (p *pipeline) mostWorkers() int {
	if p.job.Lease != "" {
		return 1
	}
	return len(p.job.Tasks)
}

// retire lets go of a worker that has finished while others go on.
func (p *pipeline) retire(ctx context.Context, worker *branchWorker) {
	if p.engine.lump.PostTeardownWorkspace != nil {
		p.idle = append(p.idle, worker)
	} else {
		worker.tearDown(ctx)
	}
	p.scheduler.releaseWorker()
}

// isReady reports whether the branch may be verified and pushed. One that lacks a
// context because the run stopped waits for the next run to fill it up, unless
// only the budget stopped it.
//
// A no is final. Another job may spend the last of the budget at any moment, and a
// branch that was not ready for verify must not become ready for the push.
func (p *pipeline) isReady(ctx context.Context) bool {
	branch := p.stack.state()
	isSound := !branch.broken && !p.worker.hasUnsavedEdits && ctx.Err() == nil
	isFull := !branch.incomplete || p.runner.limits.stoppedOnlyByBudget()
	if !isSound || !isFull {
		p.heldBack = true
	}
	return !p.heldBack
}

// willPush reports whether the branch is pushed if it is ready.
func (p *pipeline) willPush() bool {
	return p.runner.push && p.approved && (p.stack.state().hasEdits() || p.job.Lease != "")
}

func (p *pipeline) checkApproval(ctx context.Context) {
	approved, err := p.isApproved(context.WithoutCancel(ctx))
	p.approved = approved
	p.stack.fail(ctx, err)
}

// outcomeVerified is the outcome in the record of a branch's hooks once verify has passed.
const outcomeVerified = "verified"

// verify runs the lump's verification on the branch's final tree. It also leaves
// the workspace at that tree if something else needs it there.
func (p *pipeline) verify(ctx context.Context) {
	lump := &p.engine.lump
	branch := p.stack.state()
	verifies := p.isReady(ctx) && lump.Verify != nil && branch.hasEdits() && (p.willPush() || !p.engine.wasVerified(p.job.Name, branch.tip.ID))
	hookSeesPush := p.isReady(ctx) && p.willPush() && lump.PostTeardownWorkspace != nil
	checkoutMustFollow := p.runner.workspaces.followsBranch() && (p.worker.space != nil || branch.grew)
	if verifies || hookSeesPush || checkoutMustFollow {
		p.stack.fail(ctx, p.worker.moveTo(ctx, branch.tip))
	}
	if !verifies || !p.isReady(ctx) {
		return
	}
	if err := p.worker.runHook(ctx, "verify", lump.Verify); err != nil {
		p.stack.fail(ctx, p.withAdvice(err, "; commit a fix on the branch and run again, or use `lump reset` to start over"))
		return
	}
	p.worker.hookEnding = record.Ending{Outcome: outcomeVerified, Commit: branch.tip.ID}
	p.engine.verified.Store(branch.tip.ID, true)
}

// withAdvice adds to the failure of a check what to do about the branch. That does not
// apply to a repair or a trial, whose commits are given up.
func (p *pipeline) withAdvice(failure error, advice string) error {
	if p.job.Repair != nil || p.job.Kind == assign.Trial {
		return failure
	}
	return fmt.Errorf("%w%s", failure, advice)
}

// wasVerified reports whether a commit of a branch is known to pass. That spares a
// branch that cannot be pushed the same check in every run.
func (e *Engine) wasVerified(branch, commit string) bool {
	// The record is written only when the workspace is torn down, which may follow the push.
	if _, passed := e.verified.Load(commit); passed {
		return true
	}
	runs, _ := e.records.Attempts(branch)
	return slices.ContainsFunc(runs, func(run record.Attempt) bool {
		return run.Outcome == outcomeVerified && run.Commit == commit
	})
}

// reportUnpushed tells how a branch ended that does not go to the publisher.
func (p *pipeline) reportUnpushed(status Status) {
	branch := p.stack.state()
	if len(branch.commits) == 0 {
		status = ToDo
	}
	switch {
	case branch.failure == nil && status == ToDo:
		return
	case branch.failure == nil:
	case len(p.job.Tasks) > 0:
		p.runner.limits.chargeFailure()
	default:
		// An old branch that fails again has cost nothing, and must not block all new work.
		p.runner.limits.countFailure()
	}
	p.runner.results.addBranch(BranchResult{Name: p.job.Name, Status: status}, branch.failure)
}
