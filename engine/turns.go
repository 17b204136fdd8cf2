package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lump/lump/internal/outage"
	"github.com/lump/lump/steps"
)

// watchedCommand is a named command whose turns the run follows, across all
// contexts, for the signs of an outage and for a budget that cannot hold.
type watchedCommand struct {
	command steps.Command
	log     *attemptLog
}

// command finds a command for the steps that write to this log.
func (l *attemptLog) command(ctx context.Context, name string) (steps.Definition, error) {
	def, err := l.host.engine.command(ctx, name)
	if err == nil {
		err = l.host.engine.checkAdmitted(name, def)
	}
	def.Command = watchedCommand{def.Command, l}
	return def, err
}

func (c watchedCommand) Run(ctx context.Context, call *steps.Call) (steps.Result, error) {
	if err := c.log.host.limits.limits.Budget.CheckAttempt(c.log.usage); err != nil && call.Prompt != "" {
		c.log.cutShort(err)
		return steps.Result{}, err
	}
	result, err := c.command.Run(ctx, call)
	if result.Skipped || call.Prompt == "" {
		return result, err
	}
	host := c.log.host
	if blank, ok := errors.AsType[*outage.BlankTurn](err); ok {
		return result, c.countBlank(call.Command, blank)
	}
	if err == nil || result.Usage != (steps.Usage{}) || len(result.ToolCalls) > 0 {
		c.log.blankStreak = nil
		host.streaks.End(call.Command)
		host.passOnVerdict()
	}
	if err == nil && !result.Looped {
		c.warnOfMissingUsage(call.Command, result.Usage)
	}
	if limit, ok := errors.AsType[*steps.UnavailableError](err); ok && limit.RetryAfter > 0 && !host.limits.hasTime(limit.RetryAfter) {
		return result, outage.Until(time.Now().Add(limit.RetryAfter), fmt.Errorf("%w, for longer than the budget's time", err))
	}
	return result, err
}

// countBlank returns the error of a blank turn, which is an outage if it is one too many.
func (c watchedCommand) countBlank(command string, turn *outage.BlankTurn) error {
	host := c.log.host
	streak, down := host.streaks.Add(command, turn)
	c.log.blankStreak = streak
	if down == nil {
		return turn
	}
	host.limits.team.Stop(down)
	host.passOnVerdict()
	return down
}

// passOnVerdict ends the attempts that a turn has brought the verdict on, in every run of the team.
func (h *stepHost) passOnVerdict() {
	h.held.settleDecided()
	h.limits.team.announceVerdict()
}

func (c watchedCommand) warnOfMissingUsage(command string, usage steps.Usage) {
	host := c.log.host
	budget := host.engine.lump.Budget
	if budget.countsUSD() && usage.USD == 0 {
		host.warnOnce(command + " reported no cost for a turn, so the budget in USD cannot hold; budget tokens or time too")
	}
	if budget.Tokens > 0 && usage.Tokens() == 0 {
		host.warnOnce(command + " reported no tokens for a turn, so the budget in tokens cannot hold; budget time too")
	}
}
