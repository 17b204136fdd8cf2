package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/lump/lump/recipes"
	"github.com/lump/lump/steps"
)

// Task is one piece of work for an agent.
type Task struct {
	Text string
	// Program is the path of lump, which the built-in hooks call.
	Program string
	// Log and Observe are as in steps.Run.
	Log     io.Writer
	Observe func(steps.Event)
}

const (
	// defaultCommand stands in for a worker.sh that no one has edited: the preset
	// does the same, and also sees loops of tool calls, usage and rate limits.
	defaultCommand = "opencode"
	workerHook     = "worker.sh"
)

// Run drives the agent until the verifier prints DONE.
func (p *Project) Run(ctx context.Context, t Task) (err error) {
	if p.repo != nil {
		lock, err := p.repo.LockCheckout(ctx, true, "lump task")
		if err != nil {
			return err
		}
		defer lock.Release()
	}
	run, err := p.prepare(ctx, t)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, run.Close(), os.RemoveAll(run.TempDir)) }()
	defer func() {
		for _, err := range run.TearDown(context.WithoutCancel(ctx)) {
			t.Observe(steps.Event{Kind: steps.Noted, Message: err.Error()})
		}
	}()

	if p.files.Sandboxed {
		t.Observe(steps.Event{Kind: steps.Noted, Message: `a task works in your checkout, so it runs without the project's "sandbox"`})
	}
	env := []string{"LUMBERGH_INITIAL_BRANCH=" + run.Branch, "LUMP_BASE_BRANCH=" + run.BaseBranch, "LUMP_PROGRAM=" + t.Program}
	var verifier *hook
	loop := recipes.Micromanage{
		Task:          literal(t.Text),
		Preamble:      literal(*cmp.Or(p.settings.Preamble, new(defaultPreamble))),
		MaxTurns:      p.settings.MaxTurns,
		LoopThreshold: p.settings.LoopThreshold,
		Escalate:      p.settings.Escalate,
		Preflight: steps.CommandFunc(func(ctx context.Context, call *steps.Call) (steps.Result, error) {
			preflight, err := findHook(p.Dir, "preflight.sh")
			if err != nil {
				return steps.Result{}, err
			}
			result, err := preflight.run(ctx, call, env, t.Text)
			if err != nil {
				return result, fmt.Errorf("the pre-flight failed (%w), so no agent was started", err)
			}
			// The pre-flight may have pulled a newer verifier; from here on it may not change.
			verifier, err = findHook(p.Dir, "verify.sh")
			if err != nil {
				return result, err
			}
			run.Guard = verifier
			return result, nil
		}),
		Verify: steps.CommandFunc(func(ctx context.Context, call *steps.Call) (steps.Result, error) {
			return verifier.run(ctx, call, env)
		}),
	}.Step()
	_, err = run.Walk(ctx, loop)
	return err
}

// prepare chooses the worker, and checks that the commands can run before the
// pre-flight spends minutes on tests.
func (p *Project) prepare(ctx context.Context, t Task) (_ *steps.Run, err error) {
	run := &steps.Run{
		ProjectRoot: p.Dir,
		Workspace:   p.Dir,
		LumpDir:     p.Dir,
		Timeout:     p.settings.Timeout,
		Command:     cmp.Or(p.settings.Command, defaultCommand),
		Pause:       new(steps.Pause),
		Log:         t.Log,
		Observe:     t.Observe,
	}
	script, err := findHook(p.Dir, workerHook)
	if err != nil {
		return nil, err
	}
	if p.settings.Command == "" && script.edited() {
		run.Command = workerHook
	}
	run.Commands = func(name string) (steps.Definition, error) {
		if name == workerHook {
			return steps.Definition{Command: &worker{hook: script}}, nil
		}
		return p.files.Commands(name)
	}
	for _, name := range []string{run.Command, cmp.Or(p.settings.Escalate, workerHook)} {
		definition, err := run.Commands(name)
		if err == nil && definition.Check != nil {
			err = definition.Check(ctx)
		}
		if err != nil && name == defaultCommand {
			err = fmt.Errorf("%w\nor choose another agent, as in --command claude", err)
		}
		if err != nil {
			return nil, &CommandError{Err: err}
		}
	}
	run.Branch, run.BaseBranch, err = p.branches(ctx)
	if err != nil {
		return nil, err
	}
	run.TempDir, err = os.MkdirTemp("", "lump-task-")
	return run, err
}

// CommandError is a command that is unknown or not installed. Nothing has run.
type CommandError struct{ Err error }

func (e *CommandError) Error() string { return e.Err.Error() }

func (e *CommandError) Unwrap() error { return e.Err }

// literal is a prompt in which braces are just braces.
func literal(text string) steps.PromptFunc {
	return func(context.Context, *steps.Call) (string, error) { return text, nil }
}
