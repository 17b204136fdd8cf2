package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/internal/words"
)

func changeFlags() []cli.Flag {
	return slices.Concat([]cli.Flag{noFetchFlag(), jsonFlag("print one JSON object")}, narrowingFlags(), SettingFlags())
}

func (a *App) doneCommand() *cli.Command {
	return &cli.Command{
		Name:      "done",
		Usage:     "mark contexts as finished without running them",
		ArgsUsage: "LUMP CONTEXT...",
		Description: "Use it for work that was done some other way. No run will do these contexts, and `lump reset` with their names takes that back.\n\n" +
			"Example:\n   lump done docs src/a.ts 'src/legacy/**'",
		Flags:  changeFlags(),
		Action: a.inProject(1, -1, a.done),
	}
}

func (a *App) done(c *cli.Context, p *project.Project) error {
	if err := NeedArgs(c, 2, -1); err != nil && !isNarrowed(c) {
		return err
	}
	e, err := engineFor(c, p, c.Args().First())
	if err != nil {
		return err
	}
	changed, err := changeSelected(c, e, e.Done)
	return a.showChanged(c, changed, err, "marked finished", "`lump done` passes over those that are finished or reverted")
}

func (a *App) resetCommand() *cli.Command {
	return &cli.Command{
		Name:      "reset",
		Usage:     "forget the result of contexts, so that the next run does them again",
		ArgsUsage: "LUMP [CONTEXT...]",
		Description: "It takes contexts that are committed, unchanged, failed or declined, and keeps their edits as patches.\n" +
			"For those that are pushed or merged, use `lump run --redo`.\n\n" +
			"Example:\n   lump reset docs\n   lump reset docs src/a.ts",
		Flags:  append(changeFlags(), BoolFlag("yes", "do not ask before declined contexts are to do again", "y")),
		Action: a.inProject(1, -1, a.reset),
	}
}

func (a *App) reset(c *cli.Context, p *project.Project) error {
	e, err := engineFor(c, p, c.Args().First())
	if err != nil {
		return err
	}
	var changed []string
	if namesContexts(c) {
		changed, err = changeSelected(c, e, e.Reset)
	} else {
		changed, err = a.resetUnnamed(c, e)
	}
	return a.showChanged(c, changed, err, "reset", "none is committed, unchanged, failed or declined; `lump run --redo` replaces pushed work")
}

// resetUnnamed resets all contexts but those of --exclude. Since the user has named none, it
// leaves those that `lump done` marked, and on a terminal it asks before it revives declined work.
func (a *App) resetUnnamed(c *cli.Context, e project.Work) ([]string, error) {
	mayAsk := a.interactive() && !c.Bool("yes")
	if !mayAsk && !isNarrowed(c) {
		return e.Reset(c.Context)
	}
	contexts, err := selected(c, e, engine.Committed, engine.Unchanged, engine.Failed, engine.Declined)
	if err != nil {
		return nil, err
	}
	var declined, others []string
	for _, found := range contexts {
		if found.Status == engine.Declined {
			declined = append(declined, found.Name)
		} else {
			others = append(others, found.Name)
		}
	}
	question := fmt.Sprintf("Someone declined %s: %s.\nShould the next run do that work again?", words.Count(len(declined), "context"), words.Few(declined))
	takesAll := !mayAsk || len(declined) == 0 || a.askYesOrNo(c.Context, question)
	switch {
	case c.Err() != nil:
		return nil, context.Cause(c.Context)
	case takesAll && !isNarrowed(c):
		return e.Reset(c.Context)
	case takesAll:
		return changeEach(c.Context, namesOf(contexts), e.Reset)
	case len(others) == 0 && !c.Bool("json"):
		a.printf("Nothing was reset.\n")
		return nil, errCalledOff
	}
	return changeEach(c.Context, others, e.Reset)
}

// isNarrowed reports whether the user gave any of narrowingFlags.
func isNarrowed(c *cli.Context) bool {
	return slices.ContainsFunc(narrowingFlags(), func(flag cli.Flag) bool { return c.IsSet(flag.Names()[0]) })
}

// namesContexts reports whether the user said which contexts to take, and not only which to leave out.
func namesContexts(c *cli.Context) bool {
	return c.NArg() > 1 || slices.ContainsFunc([]string{"context", "status", "branch", "pr"}, c.IsSet)
}

// A statusChange changes the contexts that match patterns, and returns their names.
type statusChange func(ctx context.Context, patterns ...string) ([]string, error)

// changeSelected changes the contexts that a command's selectors and arguments mean.
func changeSelected(c *cli.Context, e project.Work, change statusChange) ([]string, error) {
	if !isNarrowed(c) {
		return change(c.Context, c.Args().Tail()...)
	}
	contexts, err := selected(c, e)
	if err != nil {
		return nil, err
	}
	return changeEach(c.Context, namesOf(contexts), change)
}

// changeEach changes the named contexts. With no names it changes none, where the engine would take all.
func changeEach(ctx context.Context, names []string, change statusChange) ([]string, error) {
	if len(names) == 0 {
		return []string{}, nil
	}
	return change(ctx, names...)
}

// showChanged lists the contexts that a command has changed, unless it failed.
func (a *App) showChanged(c *cli.Context, changed []string, err error, did, whyNone string) error {
	switch {
	case err != nil:
		return err
	case c.Bool("json"):
		return ui.WriteJSON(a.Stdout, map[string][]string{"contexts": changed})
	case len(changed) == 0:
		a.advisef("No context was %s: %s.\n", did, whyNone)
	}
	for _, name := range changed {
		a.printf("%s: %s\n", did, name)
	}
	return nil
}
