package engine

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/guard"
	"github.com/lump/lump/internal/outage"
	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// taskWork has an attempt do a task, and hands the commit of that to the stack.
type taskWork func(context.Context, *attempt) (workspace.Commit, error)

// runContext is the taskWork of a context that walks its steps.
func (w *branchWorker) runContext(task *stackTask) taskWork {
	return func(ctx context.Context, a *attempt) (workspace.Commit, error) {
		made, err := a.runContext(ctx, func(ctx context.Context) error { return w.engine.walk(ctx, a.run) })
		if err != nil {
			return workspace.Commit{}, err
		}
		return w.recordEdit(context.WithoutCancel(ctx), a, task, made)
	}
}

func (w *branchWorker) newAttempt(run *steps.Run, log *attemptLog) *attempt {
	return &attempt{engine: w.engine, host: w.runner.steps, space: w.space, run: run, log: log}
}

// doTask does a task's work, and records what came of it. After a failure that is
// an entry in the ledger, with the edits kept as a patch.
func (w *branchWorker) doTask(ctx context.Context, task *stackTask, work taskWork) {
	started := time.Now()
	c := task.plan.Context
	event := Event{Context: c.Name, Branch: w.job.Name, Attempt: c.Evidence.Failures + 1}
	run := w.runs.forTask(task.index)
	run.Note = w.runner.note
	log, err := w.begin(ctx, run, c, event)
	if err != nil {
		w.runner.limits.stop(err)
		w.stack.leaveOut(task)
		return
	}
	log.version = w.engine.versionOf(c)
	event.Kind = ContextStarted
	w.engine.emit(event)

	a := w.newAttempt(run, log)
	marker, err := work(ctx, a)
	err = log.withRefusals(run, err)
	switch {
	case err != nil:
		event = w.recordFailure(ctx, task, a, err)
	case marker.Empty:
		event.Status = Unchanged
	default:
		event.Status = Committed
	}
	event.Seconds = time.Since(started).Seconds()
	if event.Status == Failed {
		w.blame(ctx, task, log, event, err)
		return
	}
	if err == nil {
		w.clearFailedRedo(context.WithoutCancel(ctx), task)
	}
	w.finishTask(log, event, marker, err)
}

// finishTask ends the record of a task, and reports how it went.
func (w *branchWorker) finishTask(log *attemptLog, event Event, marker workspace.Commit, cause error) {
	ending := endingOf(event.Status, marker, cause)
	ending.Version = log.version
	if err := log.writer.End(ending); err != nil {
		w.engine.warnf("the record of %s is incomplete: %v", event.Context, err)
	}

	event.Kind = ContextFinished
	event.Log = log.writer.LogPath()
	event.Usage = log.usage
	if w.job.Repair == nil {
		w.runner.results.addContext(ContextResult{Name: event.Context, Status: event.Status, Usage: event.Usage, Seconds: event.Seconds})
	}
	w.engine.emit(event)
}

// begin readies the workspace and the record for a context. Its errors are no fault of the context.
func (w *branchWorker) begin(ctx context.Context, run *steps.Run, c *status.Context, about Event) (*attemptLog, error) {
	lump := &w.engine.lump
	if edits, _ := w.space.Setup(); len(edits) > 0 {
		files, err := guard.NewFiles(w.space, lump.Scope, lump.Protect, run.Lookup)
		if err == nil {
			err = files.CheckPaths(edits)
		}
		if err != nil {
			return nil, fmt.Errorf("no agent was started for %s, because postSetupWorkspace %w; have the setup leave them as they are, as `npm ci` does", c.Name, err)
		}
	}
	loan := w.loan()
	loan.File = c.File
	if err := w.runner.steps.lend(ctx, run, w.space, loan); err != nil {
		return nil, err
	}
	return w.runner.steps.connect(ctx, run, w.space, about)
}

func endingOf(result Status, marker workspace.Commit, err error) record.Ending {
	switch {
	case err == nil:
		return record.Ending{Outcome: string(result), Commit: marker.ID}
	case result == ToDo:
		return record.Ending{Outcome: "interrupted", Cause: err.Error()}
	}
	return record.Ending{Outcome: string(result), Cause: err.Error()}
}

// recordEdit makes the marker commit of an edit, and hands it to the stack.
func (w *branchWorker) recordEdit(ctx context.Context, a *attempt, task *stackTask, made edit) (workspace.Commit, error) {
	message := workspace.Message{
		Marker:  w.engine.marker(task.plan.Context.Name),
		Text:    made.message,
		Redo:    w.job.RedoTrailer(task.plan),
		Version: made.version,
	}
	if made.tree != w.space.Head().Tree {
		message.Variables = w.variables.record(ctx, task.plan)
	}
	marker, err := a.commit(ctx, made.tree, message)
	if err != nil {
		return marker, err
	}
	return marker, w.stack.add(ctx, task, w.space, marker)
}

// recordFailure keeps the edits of a context that made no marker, and decides whose
// fault that is. Only the context's own fault makes it Failed. Any other
// leaves it ToDo, and stops the run.
func (w *branchWorker) recordFailure(ctx context.Context, task *stackTask, a *attempt, cause error) Event {
	interrupted := ctx.Err() != nil
	ctx = context.WithoutCancel(ctx)
	diskIsFull := w.engine.repo.DiskFull(w.space.Dir(), w.runner.steps.tempDir) || errors.Is(cause, syscall.ENOSPC)

	event := a.log.about
	event.Patch = w.keepEdits(ctx, a.log)
	if event.Patch == "" && !w.hasUnsavedEdits && isContextsFault(cause) {
		a.noteIdleAgent(cause)
	}
	why := w.engine.explain(cause)
	event.Status = ToDo
	event.Step = why.step
	event.Message = cause.Error()
	event.Output = why.output

	switch {
	case interrupted:
		event.Message = "interrupted"
		event.Output = ""
	case diskIsFull:
		w.runner.limits.team.Stop(diskFull)
	case errors.Is(cause, steps.ErrSignIn):
		w.runner.limits.team.Stop(cause)
		w.scheduler.abort(cause)
	case isAgentsFault(cause):
		w.runner.limits.team.Stop(cause)
	case !isContextsFault(cause):
		w.runner.limits.stop(cause)
	case w.hasUnsavedEdits && !w.space.Intact():
		// Someone deleted the workspace under the step, which is why it failed.
	default:
		event.Status = Failed
		return event
	}
	w.stack.leaveOut(task)
	return event
}

func isContextsFault(cause error) bool {
	_, inStep := errors.AsType[*steps.Error](cause)
	return inStep && !isAgentsFault(cause) && !errors.Is(cause, workspace.ErrMoved)
}

func isAgentsFault(cause error) bool {
	_, unavailable := errors.AsType[*steps.UnavailableError](cause)
	_, down := errors.AsType[*outage.Error](cause)
	return unavailable || down
}

func (w *branchWorker) chargeAttempt(ctx context.Context, task *stackTask, cause error) {
	if errors.Is(cause, steps.ErrCannotRun) {
		w.runner.limits.stop(cause)
	}
	if w.job.Repair != nil {
		w.scheduler.failRound(ctx, w.snapshot, w.job, cause)
		return
	}
	w.runner.limits.chargeFailure()
	if task.plan.ByHand {
		return
	}
	why := w.engine.explain(cause)
	if w.job.Kind == assign.Trial {
		w.runner.results.addCause(task.plan.Context.Name, why)
		return
	}
	entry := workspace.Entry{Outcome: workspace.Failed, Contexts: []string{task.plan.Context.Name}, Step: why.step, Cause: why.cause}
	if task.plan.Action == assign.Rerun {
		entry.Outcome = status.RedoFailed
		entry.Data = status.RedoFailedData(w.engine.versionOf(task.plan.Context))
	}
	if err := w.scheduler.publisher.appendLedger(ctx, w.snapshot, entry); err != nil {
		w.runner.limits.stop(err)
	}
}
