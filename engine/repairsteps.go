package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/merging"
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/steps"
)

// This file finds, in a lump's steps and a branch's commits, what a repair goes by.

// checks returns the steps that only judge the work, each fit to be walked by itself.
func (l *Lump) checks() []steps.Step {
	var checks []steps.Step
	for step := range steps.All(l.Steps...) {
		if step.Check {
			checks = append(checks, step)
		}
	}
	return checks
}

// checksCanRun refuses, before an agent is paid, a check that reads what an earlier step saved.
func checksCanRun(run *steps.Run, checks []steps.Step) error {
	for _, check := range checks {
		script, ok := check.Run.(fmt.Stringer)
		if !ok {
			continue
		}
		for _, name := range template.Parse(script.String()).Names() {
			if _, known := run.Lookup(name); !known && strings.HasPrefix(name, "state.") {
				return &steps.Error{Step: "checks", Source: check.Source, Err: fmt.Errorf("a check reads {%s}, which a repair lacks; set it in setupCommand, or give the step `check: false`", name)}
			}
		}
	}
	return nil
}

// repairStep returns the step of a repair's turn, less its prompt, and whether there is
// an agent for it. It has the settings of the lump's first prompt, such as its model.
func (e *Engine) repairStep() (steps.Step, bool) {
	turn := steps.Step{Name: "repair", Command: e.lump.Command}
	for step := range steps.All(steps.Step{Command: e.lump.Command, Steps: e.lump.Steps}) {
		if step.Prompt != nil {
			turn = steps.Step{Name: turn.Name, Command: step.Command, CommandFn: step.CommandFn, Variables: step.Variables, Env: step.Env, Timeout: step.Timeout}
			break
		}
	}
	if name := e.upkeep().Command; name != "" {
		turn = steps.Step{Name: turn.Name, Command: name}
	}
	return turn, turn.Command != "" || turn.CommandFn != nil
}

// stepsMayPrompt reports whether running a context may cost agent time.
func (e *Engine) stepsMayPrompt() bool {
	for step := range steps.All(e.lump.Steps...) {
		if step.Prompt != nil || step.StepsFn != nil || step.CommandFn != nil {
			return true
		}
	}
	return len(e.commands) > 0
}

// filesOf returns, for each member of a repair, its own file and those that its marker changed.
func (e *Engine) filesOf(ctx context.Context, s *snapshot, job *assign.Job) ([][]string, error) {
	var spans []merging.Span
	var names []string
	for _, commit := range job.From.Commits {
		for _, c := range s.lump.ContextsOf(commit) {
			spans = append(spans, merging.Span{From: commit.Parents[0], To: commit.ID})
			names = append(names, c.Name)
		}
	}
	changes, err := e.merger.Changes(ctx, spans...)
	if err != nil {
		return nil, err
	}
	byName := map[string][]string{}
	for i, name := range names {
		byName[name] = append(byName[name], merging.Paths(changes[i])...)
	}
	var files [][]string
	for _, c := range job.Members() {
		if c.File != "" {
			byName[c.Name] = append(byName[c.Name], c.File)
		}
		files = append(files, byName[c.Name])
	}
	return files, nil
}
