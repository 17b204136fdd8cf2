package cli

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/internal/words"
)

// manyBranches is the most that a run makes without asking.
const manyBranches = 20

// YesFlag is the flag that Confirmation reads.
func YesFlag() cli.Flag {
	return BoolFlag("yes", fmt.Sprintf("do not ask before more than %d branches, or before pushing those of an earlier run", manyBranches), "y")
}

// Confirmation returns the question before a run that would make many branches, or
// nil after --yes and where there is no one to ask.
func (a *App) Confirmation(c *cli.Context) func(*engine.Plan) bool {
	if !a.interactive() || c.Bool("yes") {
		return nil
	}
	return func(plan *engine.Plan) bool { return a.confirm(c, plan) }
}

func (a *App) confirm(c *cli.Context, plan *engine.Plan) bool {
	branches := 0
	for _, branch := range plan.Branches {
		if !branch.Waits {
			branches++
		}
	}
	if branches <= manyBranches {
		return true
	}
	yes := a.askYesOrNo(c.Context, fmt.Sprintf("This run makes %d branches. (contextsPerBranch makes fewer; --sample 10 tries a few first.)\nGo on?", branches))
	if !yes && !c.Bool("json") {
		a.printf("Nothing was run.\n")
	}
	return yes
}

// keptConfirmation returns the question before a run pushes the branches of an earlier
// one that its selectors do not name, or nil after --yes and where there is no one to ask.
func (a *App) keptConfirmation(c *cli.Context) func(*engine.Plan) bool {
	if !a.interactive() || c.Bool("yes") {
		return nil
	}
	return func(kept *engine.Plan) bool {
		if kept.Remote == "" || kept.Push == engine.PushApproved {
			return true
		}
		var names []string
		for _, branch := range kept.Branches {
			names = append(names, branch.Name)
		}
		return a.askYesOrNo(c.Context, ui.Printable(fmt.Sprintf("Earlier runs left %s in this clone that you have not selected: %s.\nPush that work too?",
			words.Count(len(names), "branch"), words.Few(names))))
	}
}

func (a *App) askYesOrNo(ctx context.Context, question string) bool {
	answer, _ := a.ask(ctx, question+" [y/N] ")
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}

// ask returns the line that the user types. It is not ok after Ctrl+C or Ctrl+D.
func (a *App) ask(ctx context.Context, question string) (line string, ok bool) {
	_, _ = fmt.Fprint(a.Stderr, question)
	answer := make(chan string, 1)
	// A read from a terminal cannot be cancelled. After Ctrl+C this goroutine stays
	// blocked, which does no harm because the program is about to exit.
	go func() {
		defer close(answer)
		if line, err := bufio.NewReader(a.Stdin).ReadString('\n'); err == nil {
			answer <- strings.TrimSpace(line)
		}
	}()
	select {
	case line, ok = <-answer:
		return line, ok
	case <-ctx.Done():
		return "", false
	}
}
