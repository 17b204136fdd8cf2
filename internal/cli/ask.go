package cli

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
)

// manyBranches is the most that a run makes without asking.
const manyBranches = 20

// YesFlag is the flag that Confirmation reads.
func YesFlag() cli.Flag {
	return BoolFlag("yes", fmt.Sprintf("do not ask before more than %d branches", manyBranches), "y")
}

// Confirmation returns the question before a run that would make many branches, or
// nil after --yes and where there is no one to ask.
func (a *App) Confirmation(c *cli.Context) func(*engine.Plan) bool {
	if !a.interactive() || c.Bool("yes") {
		return nil
	}
	return func(plan *engine.Plan) bool { return a.confirm(c.Context, plan) }
}

func (a *App) confirm(ctx context.Context, plan *engine.Plan) bool {
	branches := 0
	for _, branch := range plan.Branches {
		if !branch.Waits {
			branches++
		}
	}
	if branches <= manyBranches {
		return true
	}
	yes := a.askYesOrNo(ctx, fmt.Sprintf("This run makes %d branches. (contextsPerBranch makes fewer; --sample 10 tries a few first.)\nGo on?", branches))
	if !yes {
		a.printf("Nothing was run.\n")
	}
	return yes
}

func (a *App) askYesOrNo(ctx context.Context, question string) bool {
	answer := a.ask(ctx, question+" [y/N] ")
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}

// ask returns the line that the user types, or "" after Ctrl+C.
func (a *App) ask(ctx context.Context, question string) string {
	_, _ = fmt.Fprint(a.Stderr, question)
	answer := make(chan string, 1)
	// A read from a terminal cannot be cancelled. After Ctrl+C this goroutine stays
	// blocked, which does no harm because the program is about to exit.
	go func() {
		line, _ := bufio.NewReader(a.Stdin).ReadString('\n')
		answer <- strings.TrimSpace(line)
	}()
	select {
	case line := <-answer:
		return line
	case <-ctx.Done():
		return ""
	}
}
