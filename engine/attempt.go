package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/lump/lump/internal/guard"
	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// attempt is one run of one context, from its setup to its marker commit.
type attempt struct {
	*lane
	task *task
	run  *steps.Run
	// journal is its record, and about what its events share.
	journal *record.Writer
	about   Event
	usage   steps.Usage
	refused []string
}

// attempt runs a context in the lane's workspace, which is at the commit to start from.
func (l *lane) attempt(ctx context.Context, t *task) {
	r, started := l.r, time.Now()
	a := &attempt{lane: l, task: t, run: r.contextRun(r.survey, l.shared, l.batch, t.index)}
	a.about = Event{Context: t.Name, Branch: l.name, Attempt: t.evidence.failures + 1}
	var err error
	a.journal, err = l.connect(ctx, a.run, t.Name, a.about, func(result steps.Result) {
		a.usage, a.refused = a.usage.Add(result.Usage), append(a.refused, result.Refused...)
	})
	if err != nil {
		r.stop(err)
		l.drop(t, false)
		return
	}
	event := a.about
	event.Kind = ContextStarted
	r.emit(event)

	var ending record.Ending
	commit, err := a.work(ctx)
	if err != nil {
		event = a.failed(ctx, err)
		ending.Outcome, ending.Cause = string(event.Status), err.Error()
		if event.Status == ToDo {
			ending.Outcome = "interrupted"
		}
	} else {
		if event.Status = Committed; commit.Empty {
			event.Status = Unchanged
		}
		ending = record.Ending{Outcome: string(event.Status), Commit: commit.ID}
	}
	if err := a.journal.End(ending); err != nil {
		r.warnf("the record of %s is incomplete: %v", t.Name, err)
	}
	event.Kind, event.Log, event.Usage, event.Seconds = ContextFinished, a.journal.LogPath(), a.usage, time.Since(started).Seconds()
	r.note(t.item, event)
	r.emit(event)
}

// note adds a finished context to the summary.
func (r *runner) note(it *item, event Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	result := ContextResult{Name: it.Name, Status: event.Status, Usage: event.Usage, Seconds: event.Seconds}
	if r.tried[it.Name] {
		// It ran before and met a conflict.
		r.summary.Contexts = slices.DeleteFunc(r.summary.Contexts, func(c ContextResult) bool { return c.Name == it.Name })
	}
	if r.tried[it.Name] = true; event.Status != ToDo {
		r.summary.Contexts = append(r.summary.Contexts, result)
	}
	r.again = r.again || event.Status == Unchanged && r.blocked
}

// work walks the context and commits what it changed.
func (a *attempt) work(ctx context.Context) (workspace.Commit, error) {
	r, run := a.r, a.run
	lump := &r.lump
	defer run.Close()
	files, err := guard.NewFiles(a.space, lump.Scope, lump.Protect, run.Lookup)
	if err != nil {
		return workspace.Commit{}, err
	}
	if len(lump.Scope)+len(lump.Protect) > 0 {
		run.Guard = files
	}
	err = r.walk(ctx, run)

	// From here on an interrupt changes nothing: teardowns must run, and a
	// finished walk is paid for.
	ctx = context.WithoutCancel(ctx)
	for _, teardownErr := range append(run.TearDown(ctx), run.Hook(ctx, "teardown", lump.Teardown)) {
		if teardownErr != nil {
			r.warnTeardown(a.about, a.journal, teardownErr)
		}
	}
	if err != nil {
		return workspace.Commit{}, err
	}
	message, err := a.message()
	if err != nil {
		return workspace.Commit{}, err
	}
	// What still runs in the background must not write between the check and the commit.
	_ = run.Close()
	a.space.RemoveGitLocks()
	if run.Guard != nil {
		if err := files.Check(ctx); err != nil {
			if _, violated := errors.AsType[*guard.Violation](err); violated {
				err = &steps.Error{Step: "guards", Err: err}
			}
			return workspace.Commit{}, err
		}
	}
	return a.commit(ctx, message)
}

func (a *attempt) message() (workspace.Message, error) {
	m := workspace.Message{Marker: a.r.marker(a.task.Name), Redo: a.lease}
	if m.Redo == "" && a.redo[a.task.item] {
		m.Redo = workspace.RedoNew
	}
	text, err := template.Parse(a.r.lump.CommitMessage).Expand(a.run.Lookup)
	if err != nil {
		return m, &steps.Error{Step: "commitMessage", Err: err}
	}
	m.Text = a.r.Mask(text)
	return m, nil
}

func (a *attempt) commit(ctx context.Context, message workspace.Message) (none workspace.Commit, err error) {
	lump, space := &a.r.lump, a.space
	tree, err := space.Snapshot(ctx)
	if err != nil {
		// What a step left, such as a nested repository, can be what git refuses.
		return none, &steps.Error{Step: "commit", Err: err}
	}
	switch unchanged := tree == space.Head().Tree; {
	case unchanged && len(a.refused) > 0:
		slices.Sort(a.refused)
		return none, &steps.Error{Step: "guards", Err: fmt.Errorf("the agent was refused a permission (%s) and changed nothing; allow it in the command's args",
			strings.Join(slices.Compact(a.refused), ", "))}
	case unchanged && lump.RequireChanges:
		return none, &steps.Error{Step: "guards", Err: errors.New(`nothing changed, and "requireChanges" is set`)}
	case !unchanged && (lump.Complete != nil || lump.Receipts):
		if err = a.run.Hook(ctx, "complete", lump.Complete); err == nil && lump.Receipts {
			err = space.WriteReceipt(message.Marker)
		}
		if err == nil {
			tree, err = space.Snapshot(ctx)
		}
		if err != nil {
			return none, err
		}
	}
	commit, err := space.Commit(ctx, tree, message, lump.GitHooks)
	if err != nil {
		if lump.GitHooks && !errors.Is(err, workspace.ErrSigning) {
			err = &steps.Error{Step: "commit", Err: err}
		}
		return none, err
	}
	return commit, a.deliver(ctx, a.task, space, commit)
}

// failed keeps the edits of a context that made no marker, and decides whose
// fault that is. Only the context's own is charged as an attempt.
func (a *attempt) failed(ctx context.Context, cause error) Event {
	r, event := a.r, a.about
	interrupted := ctx.Err() != nil
	ctx = context.WithoutCancel(ctx)
	step, brief, output := r.explain(cause)
	event.Status, event.Step, event.Message, event.Output = ToDo, step, cause.Error(), output

	_, own := errors.AsType[*steps.Error](cause)
	_, unavailable := errors.AsType[*steps.UnavailableError](cause)
	diskFull := r.repo.DiskFull(a.space.Dir(), r.tempDir) || errors.Is(cause, syscall.ENOSPC)
	patch, err := a.keepEdits(ctx, a.journal)
	event.Patch = patch
	switch {
	case interrupted:
		event.Message, event.Output = "interrupted", ""
	case diskFull:
		r.stop(errDiskFull)
	case errors.Is(cause, steps.ErrSignIn):
		r.stop(cause)
		r.abort(cause)
	case unavailable || !own || errors.Is(cause, workspace.ErrMoved):
		r.stop(cause)
	case err == nil || a.space.Intact():
		event.Status = Failed
	}
	a.drop(a.task, event.Status == Failed)
	if event.Status != Failed {
		return event
	}
	if r.countFailure(true); errors.Is(cause, steps.ErrCannotRun) {
		r.stop(cause)
	}
	// A redo that fails leaves the context as it was.
	if !a.redo[a.task.item] {
		entry := workspace.Entry{Outcome: workspace.Failed, Contexts: []string{a.task.Name}, Step: step, Cause: brief}
		if err := r.enter(ctx, entry); err != nil {
			r.stop(err)
		}
	}
	return event
}
