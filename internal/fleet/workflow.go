package fleet

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/lump/lump/engine"
)

const (
	// mostParallel is half of Temporal's limit on pending activities.
	mostParallel = 1000
	// branchesPerHistory keeps a history, at up to 8 events a branch, below the
	// 10,240 at which Temporal warns.
	branchesPerHistory = 1200
	// mostAttempts bounds what a branch that kills its workers can cost.
	mostAttempts = 10
	// longestBranch is there because Temporal needs a limit. Steps have their own.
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
func lumpWorkflow(ctx workflow.Context, s state) (state, error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: longestBranch,
		HeartbeatTimeout:    s.Limits.LostAfter,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: mostAttempts, MaximumInterval: time.Minute},
		// A cancel waits for the teardowns.
		WaitForCancellation: true,
	})
	d := &dispatcher{state: s, ended: workflow.NewSelector(ctx)}
	for {
		d.drain(ctx)
		more, open := d.Next < d.Round.Branches, d.halt(workflow.Now(ctx)) == nil
		freed := d.Round.Waiting && d.Tally.Unchanged
		d.Tally.Left = d.Tally.Left || !open && (more || freed)
		switch {
		case ctx.Err() != nil:
			return d.state, temporal.NewCanceledError(d.state)
		case !open || !more && !freed || more && !d.hasSlot():
			return d.state, nil
		case d.queued >= branchesPerHistory:
			return d.state, workflow.NewContinueAsNewError(ctx, workflowType, d.state)
		}
		d.replan(ctx)
	}
}

// dispatcher is the workflow for the length of one history.
type dispatcher struct {
	state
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
		// It fails only for a value that JSON cannot hold.
		_ = workflow.UpsertMemo(ctx, map[string]any{stateMemo: d.state})
		if d.pending == 0 {
			return
		}
		for d.ended.Select(ctx); d.ended.HasPending(); {
			d.ended.Select(ctx)
		}
	}
}

func (d *dispatcher) mayQueue(ctx workflow.Context) bool {
	return d.Next < d.Round.Branches && d.pending < d.Limits.Parallel && d.queued < branchesPerHistory &&
		d.hasSlot() && ctx.Err() == nil && d.halt(workflow.Now(ctx)) == nil
}

func (d *dispatcher) needsSlot() bool { return d.Limits.Capped && d.Next >= d.Round.Reopened }

func (d *dispatcher) hasSlot() bool { return !d.needsSlot() || d.Slots > 0 }

func (d *dispatcher) queue(ctx workflow.Context) {
	a, tookSlot := assignment{d.Lump, d.Run, d.Round.Number, d.Next}, d.needsSlot()
	if tookSlot {
		d.Slots--
	}
	d.Next++
	d.queued++
	d.pending++
	options := workflow.GetActivityOptions(ctx)
	options.ActivityID = a.id()
	d.ended.AddFuture(workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), branchActivity, a), func(f workflow.Future) {
		var r report
		err := f.Get(ctx, &r)
		d.pending--
		if temporal.IsCanceledError(err) {
			return
		}
		// A branch that was lost may have been pushed, so it keeps its slot.
		if tookSlot && err == nil && r.Status != engine.BranchPushed && r.Status != engine.Committed {
			d.Slots++
		}
		r.Broken = r.Broken || err != nil
		d.Tally.Branches++
		d.Tally.add(r)
	})
}

// replan starts the next round.
func (d *dispatcher) replan(ctx workflow.Context) {
	d.queued++
	var next round
	if err := workflow.ExecuteActivity(ctx, replanActivity, assignment{d.Lump, d.Run, d.Round.Number, 0}).Get(ctx, &next); err != nil {
		d.Tally.Fatal = true
		return
	}
	d.Round, d.Next, d.Tally.Unchanged = next, 0, false
}
