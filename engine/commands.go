package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/lump/lump/internal/guard"
	"github.com/lump/lump/steps"
)

// commandsOf returns the commands that are set up before each walk: those that
// the steps name, the default one first, and then the registered ones.
func commandsOf(l *Lump) []string {
	names := steps.Commands(l.Steps, l.Command)
	if slices.Contains(names, l.Command) {
		names = slices.Insert(names, 0, l.Command)
	}
	return steps.Commands([]steps.Step{{Uses: append(names, l.RegisterCommands...)}}, l.Command)
}

// CheckCommands reports why a command that the lump names cannot run, or cannot be
// held to the budget. Run does this before it makes any branch.
func (e *Engine) CheckCommands(ctx context.Context) error {
	if err := e.lump.checkPrompts(); err != nil {
		return &InvalidError{err}
	}
	for _, name := range e.commands {
		if _, err := e.command(ctx, name); err != nil {
			return invalid(ctx, err)
		}
	}
	return nil
}

// checkPrompts reports a prompt that has no command, or one with no name that
// cannot be held to the budget.
func (l *Lump) checkPrompts() error {
	for step := range steps.All(steps.Step{Command: l.Command, Steps: l.Steps}) {
		if step.Prompt != nil && step.Command == "" && step.CommandFn == nil {
			return fmt.Errorf(`%s has no command to go to; set "command" in the lump, or pass --command`, guard.NamePrompt(step))
		}
	}
	if l.Budget.countsUSD() || l.Budget.Tokens > 0 {
		return guard.CheckMetered(l.Steps)
	}
	return nil
}

// command finds a command, and checks it until it has passed once.
func (e *Engine) command(ctx context.Context, name string) (steps.Definition, error) {
	if e.lump.Commands == nil {
		return steps.Definition{}, fmt.Errorf("there is no command named %q", name)
	}
	def, err := e.lump.Commands(name)
	if _, passed := e.checked.Load(name); passed || err != nil {
		return def, err
	}
	switch budget := e.lump.Budget; {
	case budget.countsUSD() && !def.ReportsUSD:
		err = fmt.Errorf("the command %q does not report its cost, so a budget in USD cannot hold; budget tokens or time instead", name)
	case budget.Tokens > 0 && !def.ReportsTokens:
		err = fmt.Errorf("the command %q does not report its tokens, so a budget in tokens cannot hold; budget time instead", name)
	case def.Check != nil:
		err = def.Check(ctx)
	}
	if err == nil {
		e.checked.Store(name, true)
	}
	return def, err
}
