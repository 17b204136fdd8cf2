package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// Bench is a workspace that is ready for a person.
type Bench struct {
	Context string
	Dir     string
	// Env has the NAME=value entries that a step would get on top of lump's own.
	Env []string
	// Edited are the files that an earlier attempt's edits were applied to.
	Edited []string
	// Checks are the scripts that must pass afterwards, for people to read.
	Checks []string
}

// An Editor lets a person work at a bench. An error means that they have not finished.
type Editor func(context.Context, Bench) error

// FixByHand does one context with an editor in place of its steps, starting from its
// last edits. The guards and its checks then decide whether it gets a marker. If not,
// the edits are kept for the next call, and no attempt is used up. It pushes nothing.
func (e *Engine) FixByHand(ctx context.Context, name string, editor Editor) (*Summary, error) {
	opts := RunOptions{Selection: Selection{Contexts: []string{name}, Redo: true}, NoPush: true}
	r, err := e.openRunner(ctx, opts, "", "lump shell "+e.lump.Name)
	if err != nil {
		return nil, err
	}
	defer r.close()
	r.editor = editor
	s, err := r.look(ctx)
	if err != nil {
		return nil, err
	}
	plan, err := e.plan(ctx, s, opts.Selection, nil)
	if err != nil {
		return r.giveUp(ctx, s, err)
	}
	job, err := assign.ByHand(plan.jobs, plan.selected)
	if err != nil {
		return r.giveUp(ctx, s, &InvalidError{err})
	}
	if err := r.workspaces.take(ctx); err != nil {
		return r.giveUp(ctx, s, err)
	}
	r.runAlone(ctx, plan.snapshot, job)
	if r.results.endPass().Postponed {
		r.limits.stop(fmt.Errorf("it belongs on %s, which conflicts with %s; push or reset the work on that branch first", job.Name, s.base.branch))
	}
	return r.end(ctx, plan.snapshot)
}

// handFix is one attempt by a person.
type handFix struct {
	attempt *attempt
	editor  Editor
	context *status.Context
	// earlier are the context's records from before this attempt, newest first.
	earlier []record.Attempt
}

// fixByHand is the taskWork of a person.
func (w *branchWorker) fixByHand(task *stackTask) taskWork {
	return func(ctx context.Context, a *attempt) (workspace.Commit, error) {
		c := task.plan.Context
		records, err := w.engine.records.Attempts(c.Name)
		if err != nil {
			return workspace.Commit{}, err
		}
		fix := &handFix{attempt: a, editor: w.runner.editor, context: c, earlier: records[:a.log.writer.Number-1]}
		slices.Reverse(fix.earlier)
		made, err := a.runContext(ctx, fix.work)
		if err != nil {
			return workspace.Commit{}, err
		}
		return w.recordEdit(context.WithoutCancel(ctx), a, task, made)
	}
}

func (h *handFix) work(ctx context.Context) error {
	a := h.attempt
	// The next shell starts from the newest failed record that has a version. If this one
	// fails before the earlier edits are applied, it must not take their place.
	a.log.version = ""
	if err := a.run.Hook(ctx, "setup", a.engine.lump.Setup); err != nil {
		return err
	}
	checks := h.checks()
	if err := checksCanRun(a.run, checks); err != nil {
		return err
	}
	bench := Bench{Context: h.context.Name, Dir: a.space.Dir(), Checks: h.describe(checks)}
	applied, err := h.applyLastEdits(ctx, &bench)
	if err != nil {
		return err
	}
	if err := h.edit(ctx, bench); err != nil {
		return inStep("shell", err)
	}
	changed, err := a.space.Changed(ctx)
	if err != nil {
		return err
	}
	changed = without(changed, a.files.Exempt)
	// Someone who only looks around must not finish the context. But after a failure they
	// may want only to run the checks again, since those may be flaky.
	mayBeFlaky := applied && h.context.HasFailed() && len(checks) > 0
	if len(changed) == 0 && !mayBeFlaky {
		return inStep("shell", errors.New("nothing was changed; if nothing needs to be, `lump done` marks the context as finished"))
	}
	_, err = a.run.Walk(ctx, checks...)
	if failure, ok := errors.AsType[*steps.Error](err); ok {
		// The number counts only the checks, so it is not that of the step in the lump.
		failure.Step = strings.Replace(failure.Step, "step", "check", 1)
	}
	return err
}

// edit gives the bench to the person, and notes whether the edits are now theirs.
func (h *handFix) edit(ctx context.Context, bench Bench) error {
	a := h.attempt
	err := a.run.Hook(ctx, "shell", func(_ context.Context, call *steps.Call) (err error) {
		bench.Env, err = call.Environment()
		return err
	})
	if err != nil {
		return err
	}
	before, err := a.space.Salvage(ctx)
	if err != nil {
		return err
	}
	editErr := h.editor(ctx, bench)
	after, err := a.space.Salvage(ctx)
	if after != before {
		a.log.version = status.ByHand
	}
	return errors.Join(editErr, err)
}

// checks returns the lump's checks. A lump of scripts alone may have marked none. Then the
// script that last failed is one, unless it is the first, and so the work that is done by hand.
func (h *handFix) checks() []steps.Step {
	lump := &h.attempt.engine.lump
	if checks := lump.checks(); len(checks) > 0 || h.attempt.engine.stepsMayPrompt() {
		return checks
	}
	failed := h.lastFailedScript()
	scripts := slices.DeleteFunc(slices.Collect(steps.All(lump.Steps...)), func(step steps.Step) bool { return step.Run == nil })
	if i := slices.IndexFunc(scripts, func(step steps.Step) bool { return h.attempt.engine.Mask(scriptOf(step)) == failed }); i > 0 {
		return scripts[i:]
	}
	return nil
}

func (h *handFix) lastFailedScript() string {
	for _, attempt := range h.earlier {
		for _, step := range slices.Backward(attempt.Steps) {
			if !step.OK && attempt.Commit == "" {
				return step.Script
			}
		}
	}
	return ""
}

func scriptOf(step steps.Step) string {
	if script, ok := step.Run.(fmt.Stringer); ok {
		return script.String()
	}
	return step.Name
}

// describe returns the scripts of checks as a person could type them.
func (h *handFix) describe(checks []steps.Step) []string {
	quoted := func(name string) (string, bool) {
		value, known := h.attempt.run.Lookup(name)
		if !known {
			return "{" + name + "}", true
		}
		return words.Quote(value), true
	}
	var scripts []string
	for _, check := range checks {
		// Every name has a value.
		script, _ := template.Parse(scriptOf(check)).Expand(quoted)
		scripts = append(scripts, h.attempt.engine.Mask(strings.TrimSpace(script)))
	}
	return scripts
}
