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
		Action: a.changeStatuses(2, project.Work.Done, "marked finished", "those are all finished already"),
	}
}

func (a *App) resetCommand() *cli.Command {
	return &cli.Command{
		Name:      "reset",
		Usage:     "forget the result of contexts, so that the next run does them again",
		ArgsUsage: "LUMP [CONTEXT...]",
		Description: "It takes contexts that are committed, unchanged, failed or declined, and keeps their edits as patches.\n" +
			"For those that are pushed or merged, use `lump run --redo`.\n\n" +
			"Example:\n   lump reset docs\n   lump reset docs src/a.ts",
		Flags: append(changeFlags(), BoolFlag("yes", "do not ask before declined contexts are to do again", "y")),
		Action: func(c *cli.Context) error {
			reset := project.Work.Reset
			if a.interactive() && !c.Bool("yes") {
				reset = func(e project.Work, ctx context.Context, patterns ...string) ([]string, error) {
					return a.resetAfterAsking(ctx, e, patterns...)
				}
			}
			return a.changeStatuses(1, reset, "reset", "none is committed, unchanged, failed or declined; `lump run --redo` replaces pushed work")(c)
		},
	}
}

// resetAfterAsking revives work that a person declined only if it is named, or if the user agrees.
func (a *App) resetAfterAsking(ctx context.Context, e project.Work, patterns ...string) ([]string, error) {
	if len(patterns) > 0 {
		return e.Reset(ctx, patterns...)
	}
	plan, err := e.Status(ctx, engine.Selection{})
	if err != nil {
		return nil, err
	}
	var declined, others []string
	for _, c := range plan.Contexts {
		switch c.Status {
		case engine.Declined:
			declined = append(declined, c.Name)
		case engine.Committed, engine.Unchanged, engine.Failed:
			others = append(others, c.Name)
		default:
		}
	}
	question := fmt.Sprintf("Someone declined %s: %s.\nShould the next run do that work again?", words.Count(len(declined), "context"), words.Few(declined))
	switch {
	case len(declined) == 0 || a.askYesOrNo(ctx, question):
		return e.Reset(ctx)
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case len(others) == 0:
		a.printf("Nothing was reset.\n")
		return nil, errCalledOff
	}
	return e.Reset(ctx, others...)
}

// A statusChange changes the contexts that match patterns, and returns their names.
type statusChange func(e project.Work, ctx context.Context, patterns ...string) ([]string, error)

// changeStatuses returns the action of done or reset, which takes at least least arguments.
func (a *App) changeStatuses(least int, change statusChange, did, whyNone string) cli.ActionFunc {
	return a.inProject(1, -1, func(c *cli.Context, p *project.Project) error {
		isNarrowed := slices.ContainsFunc(narrowingFlags(), func(flag cli.Flag) bool { return c.IsSet(flag.Names()[0]) })
		if err := NeedArgs(c, least, -1); err != nil && !isNarrowed {
			return err
		}
		e, err := engineFor(c, p, c.Args().First())
		if err != nil {
			return err
		}
		patterns := c.Args().Tail()
		if isNarrowed {
			contexts, err := selected(c, e)
			if err != nil || len(contexts) == 0 {
				return a.showChanged(c, []string{}, err, did, whyNone)
			}
			patterns = namesOf(contexts)
		}
		changed, err := change(e, c.Context, patterns...)
		return a.showChanged(c, changed, err, did, whyNone)
	})
}

// showChanged lists the contexts that a command has changed, unless it failed.
func (a *App) showChanged(c *cli.Context, changed []string, err error, did, whyNone string) error {
	switch {
	case err != nil:
		return err
	case c.Bool("json"):
		return ui.WriteJSON(a.Stdout, map[string][]string{"contexts": changed})
	case len(changed) == 0:
		a.printf("No context was %s: %s.\n", did, whyNone)
	}
	for _, name := range changed {
		a.printf("%s: %s\n", did, name)
	}
	return nil
}
