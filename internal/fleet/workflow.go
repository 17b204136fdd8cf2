package fleet

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

const (
	// mostParallel is half of Temporal's limit on pending activities.
	mostParallel = 1000
	// branchesPerHistory keeps a history, at up to 8 events a branch, below the
	// 10,240 at which Temporal warns.
	branchesPerHistory = 1200
	// mostAttempts bounds what a branch that kills its workers can cost.
	mostAttempts = 10
	// Temporal demands a time limit for each activity. Steps have their own, so
	// longestBranch is one that is never reached.
	longestBranch = 90 * 24 * time.Hour
)

// workflowRegistry is a worker or a replayer.
type workflowRegistry interface {
	RegisterWorkflowWithOptions(any, workflow.RegisterOptions)
}

func registerWorkflows(r workflowRegistry) {
	r.RegisterWorkflowWithOptions(lumpWorkflow, workflow.RegisterOptions{Name: workflowType})
	r.RegisterWorkflowWithOptions(pingWorkflow, workflow.RegisterOptions{Name: pingType})
}

// pingWorkflow ends as soon as a worker takes it.
func pingWorkflow(workflow.Context) error { return nil }

// lumpWorkflow has each branch of a run done by an activity. A change to the order
// of its calls breaks running workflows: see TestReplay.
func lumpWorkflow(ctx workflow.Context, start runState) (runState, error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: longestBranch,
		HeartbeatTimeout:    start.Limits.LostAfter,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: mostAttempts, MaximumInterval: time.Minute},
		// `lump-fleet cancel` returns when the workflow ends, which must be after
		// the workers have run their teardowns.
		WaitForCancellation: true,
	})
	state := &start
	d := &dispatcher{state: state, ended: workflow.NewSelector(ctx)}
	for {
		d.drain(ctx)
		stopped := state.stop(workflow.Now(ctx)) != nil
		if stopped && state.hasWork() {
			state.Tally.WorkLeft = true
		}
		switch {
		case ctx.Err() != nil:
			return *state, temporal.NewCanceledError(*state)
		case stopped || !state.hasWork() || state.isHeldBack():
			return *state, nil
		case d.queued >= branchesPerHistory:
			return *state, workflow.NewContinueAsNewError(ctx, workflowType, *state)
		}
		d.replan(ctx)
	}
}

// dispatcher is the workflow for the length of one history.
type dispatcher struct {
	state *runState
	ended workflow.Selector
	// queued counts the activities of this history, and pending those that have not ended.
	queued, pending int
}

// drain queues branches while it may, and returns when all of them have ended.
func (d *dispatcher) drain(ctx workflow.Context) {
	for {
		for d.mayQueue(ctx) {
			d.queue(ctx)
		}
		// This fails only for a value that JSON cannot hold.
		_ = workflow.UpsertMemo(ctx, map[string]any{stateMemo: *d.state})
		if d.pending == 0 {
			return
		}
		d.ended.Select(ctx)
		for d.ended.HasPending() {
			d.ended.Select(ctx)
		}
	}
}

func (d *dispatcher) mayQueue(ctx workflow.Context) bool {
	s := d.state
	temporalHasRoom := d.pending < s.Limits.Parallel && d.queued < branchesPerHistory
	stopped := ctx.Err() != nil || s.stop(workflow.Now(ctx)) != nil
	return s.hasUnqueued() && !s.isHeldBack() && temporalHasRoom && !stopped
}

func (d *dispatcher) queue(ctx workflow.Context) {
	s := d.state
	a := assignment{Lump: s.Lump, Run: s.Run, Round: s.Round.Number, Index: s.Next}
	opensBranch := s.nextOpensBranch()
	if opensBranch {
		open := s.openBranches()
		open.Take()
		s.setOpenBranches(open)
	}
	s.Next++
	d.queued++
	d.pending++

	options := workflow.GetActivityOptions(ctx)
	options.ActivityID = a.activityID()
	result := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), branchType, a)
	d.ended.AddFuture(result, func(result workflow.Future) { d.branchEnded(ctx, result, opensBranch) })
}

func (d *dispatcher) branchEnded(ctx workflow.Context, result workflow.Future, opensBranch bool) {
	s := d.state
	var r report
	err := result.Get(ctx, &r)
	d.pending--
	if temporal.IsCanceledError(err) {
		return
	}
	// An error means that every worker that took the branch was lost. One of them
	// may have pushed it first, so it counts as open.
	lost := err != nil
	if opensBranch {
		open := s.openBranches()
		open.Settle(lost || r.leavesBranchToMerge())
		s.setOpenBranches(open)
	}
	r.Broken = r.Broken || lost
	s.Tally.Branches++
	s.Tally.add(r)
}

// replan starts the next round.
func (d *dispatcher) replan(ctx workflow.Context) {
	s := d.state
	d.queued++
	var next round
	current := assignment{Lump: s.Lump, Run: s.Run, Round: s.Round.Number}
	if err := workflow.ExecuteActivity(ctx, replanType, current).Get(ctx, &next); err != nil {
		s.Tally.Fatal = true
		return
	}
	s.Round = next
	s.Next = 0
	s.Tally.Unchanged = false
}
