package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// branchWorker is one workspace's part in a branch, with the hooks around it. Its
// own goroutine owns it until work returns, and the pipeline's after that.
type branchWorker struct {
	scheduler *scheduler
	variables *variableLog
	runner    *runner
	engine    *Engine
	snapshot  *snapshot
	job       *assign.Job
	runs      jobRuns
	stack     *markerStack

	// space is nil until the worker first needs a workspace.
	space *workspace.Workspace
	// hasUnsavedEdits is set if the workspace holds edits that could not be kept as
	// a patch. Nothing may reset it then.
	hasUnsavedEdits bool
	// setupErr is the failure of the setup hook, which is not tried again.
	setupErr error
	// hooks runs the branch's hooks, and hookLog records them. Both are nil until one runs.
	hooks      *steps.Run
	hookLog    *attemptLog
	hookEnding record.Ending
}

// newBranchWorker returns one that can run hooks. To do tasks it also needs
// a scheduler and a log of variables.
func newBranchWorker(r *runner, s *snapshot, runs jobRuns, stack *markerStack) *branchWorker {
	return &branchWorker{
		runner:     r,
		engine:     r.engine,
		snapshot:   s,
		job:        runs.job,
		runs:       runs,
		stack:      stack,
		hookEnding: record.Ending{Outcome: "hooks"},
	}
}

// work does tasks until none is left.
func (w *branchWorker) work(ctx context.Context) {
	for {
		task, tip := w.stack.claim(ctx)
		if task == nil {
			return
		}
		if err := w.do(ctx, task, tip); err != nil {
			w.stack.fail(ctx, err)
			w.stack.leaveOut(task)
		}
	}
}

// do takes a task from the branch's tip to its end. It returns an error only if the task could not start.
func (w *branchWorker) do(ctx context.Context, task *stackTask, tip workspace.Commit) error {
	switch {
	case task.plan.Action == assign.Amend:
		return w.revise(ctx, task, tip)
	case task.conflict != nil:
		return w.regenerate(ctx, task, tip)
	}
	if err := w.moveTo(ctx, tip, task.plan.Context.File); err != nil {
		return err
	}
	work := w.runContext
	if task.plan.ByHand {
		work = w.fixByHand
	}
	w.doTask(ctx, task, work(task))
	return nil
}

// moveTo puts the workspace at a commit of the branch. The first call gets a workspace.
// A sparse one also gets the paths.
func (w *branchWorker) moveTo(ctx context.Context, tip workspace.Commit, paths ...string) error {
	if w.hasUnsavedEdits {
		return nil
	}
	if w.runner.workspaces.followsBranch() {
		if err := w.stack.store(ctx, tip); err != nil {
			return err
		}
	}
	space := w.space
	if space == nil {
		var err error
		space, err = w.runner.workspaces.get(ctx, tip)
		if err != nil {
			w.runner.limits.stop(err)
			return err
		}
	}
	if err := w.reset(ctx, space, tip, paths); err != nil {
		return err
	}
	w.space = space
	if w.setupErr == nil {
		w.setupErr = w.setUp(ctx)
	}
	return w.setupErr
}

func (w *branchWorker) reset(ctx context.Context, space *workspace.Workspace, tip workspace.Commit, paths []string) error {
	err := space.Widen(ctx, w.snapshot.base.commit, tip, paths...)
	if err == nil && !space.At(w.job.LocalBranch(), tip) {
		err = space.Reset(ctx, w.job.LocalBranch(), tip)
	}
	if err != nil {
		w.runner.limits.stop(fmt.Errorf("cannot go on in %s: %w", space.Dir(), err))
	}
	return err
}

// setUp runs the setup hook once for the branch, and again if its work is gone.
func (w *branchWorker) setUp(ctx context.Context) error {
	hook := w.engine.lump.PostSetupWorkspace
	if _, isKept := w.space.Setup(); hook == nil || isKept && w.hooks != nil {
		return nil
	}
	if w.hooks != nil {
		// A server that the first setup started would be in the way of the second's.
		_ = w.hooks.Close()
	}
	if err := w.runHook(ctx, "postSetupWorkspace", hook); err != nil {
		return err
	}
	if err := w.space.KeepSetup(ctx); err != nil {
		return err
	}
	if edits, _ := w.space.Setup(); len(edits) > 0 {
		w.runner.steps.warnOnce(fmt.Sprintf("postSetupWorkspace changed %s of the repository, such as %s; that goes into the commit of the first context that changes anything",
			words.Count(len(edits), "file"), edits[0]))
	}
	return nil
}

func (w *branchWorker) loan() workspace.Loan {
	return workspace.Loan{BaseBranch: w.snapshot.base.branch, Base: w.snapshot.base.commit, Branch: w.job.Name, Lump: w.engine.lump.Name, Remote: w.engine.remote}
}

// runHook runs one of the branch's hooks, if it is not nil.
func (w *branchWorker) runHook(ctx context.Context, label string, hook steps.Hook) error {
	return w.runHookWith(ctx, w.loan(), label, hook)
}

func (w *branchWorker) runHookWith(ctx context.Context, loan workspace.Loan, label string, hook steps.Hook) error {
	if hook == nil {
		return nil
	}
	if w.hooks == nil {
		run := w.runs.forBranch()
		log, err := w.runner.steps.connect(ctx, run, w.space, Event{Branch: w.job.Name})
		if err != nil {
			return err
		}
		w.hooks = run
		w.hookLog = log
	}
	loan.ForHooks = true
	if err := w.runner.steps.lend(ctx, w.hooks, w.space, loan); err != nil {
		return err
	}
	err := w.hookLog.withRefusals(w.hooks, w.hooks.Hook(ctx, label, hook))
	if w.runner.workspaces.followsBranch() {
		err = errors.Join(err, w.space.TakeBack(ctx))
	}
	if err != nil {
		return &loggedError{err, w.hookLog.writer.LogPath()}
	}
	return nil
}

// tearDown runs the last hook, and gives the workspace back.
func (w *branchWorker) tearDown(ctx context.Context) {
	if w.space == nil {
		return
	}
	ctx = context.WithoutCancel(ctx)
	loan := w.loan()
	loan.Tip = w.stack.state().tip.ID
	if err := w.runHookWith(ctx, loan, "postTeardownWorkspace", w.engine.lump.PostTeardownWorkspace); err != nil {
		w.warnOfHook(err)
	}
	if w.hooks != nil {
		_ = w.hooks.Close()
		_ = w.hookLog.writer.End(w.hookEnding)
	}
	w.runner.workspaces.put(w.space, w.hasUnsavedEdits)
}

func (w *branchWorker) warnOfHook(err error) {
	if w.hookLog == nil {
		w.engine.emit(Event{Kind: Warning, Branch: w.job.Name, Message: err.Error()})
		return
	}
	w.hookLog.warn(err)
}

// keepEdits saves what the workspace has beyond its last commit as a patch, and
// returns its path, or "" if there is nothing. If it cannot, it stops the run.
func (w *branchWorker) keepEdits(ctx context.Context, log *attemptLog) string {
	patch, err := log.keepEdits(ctx, w.space)
	if err != nil {
		w.hasUnsavedEdits = true
		w.runner.limits.stop(fmt.Errorf("cannot save the edits in %s: %w; the next run tries again", w.space.Dir(), err))
		return ""
	}
	return patch
}
