package cli

import (
	"io"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/ui"
)

func (a *App) diffCommand() *cli.Command {
	return &cli.Command{
		Name:      "diff",
		Usage:     "show the edits of committed, pushed and failed contexts",
		ArgsUsage: "LUMP [CONTEXT...]",
		Description: "It uses the same pager as git. Edits that are not pushed can be seen only in the clone that made them.\n\n" +
			"Example:\n   lump diff docs --stat\n   lump diff docs --status failed\n   lump diff docs src/a.ts",
		Flags:  slices.Concat([]cli.Flag{BoolFlag("stat", "show only how much each file changed"), noFetchFlag()}, narrowingFlags(), SettingFlags()),
		Action: a.inProject(1, -1, a.diff),
	}
}

func (a *App) diff(c *cli.Context, p *project.Project) error {
	e, err := engineFor(c, p, c.Args().First())
	if err != nil {
		return err
	}
	contexts, err := selected(c, e, engine.Committed, engine.BranchPushed, engine.Failed)
	if err != nil {
		return err
	}
	if len(contexts) == 0 {
		_, err := io.WriteString(a.Stderr, "No selected context is committed, pushed or failed, so there are no edits to show.\n")
		return err
	}
	return a.page(c.Context, func(out io.Writer, forTerminal bool) error {
		return ui.WriteDiffs(c.Context, out, e, contexts, ui.DiffView{Stat: c.Bool("stat"), ForTerminal: forTerminal})
	})
}

// selected returns the contexts that a command's selectors and arguments mean. With
// statuses, it returns only those that have one of them.
func selected(c *cli.Context, e project.Work, statuses ...engine.Status) ([]engine.Context, error) {
	sel, err := selection(c)
	if err != nil {
		return nil, err
	}
	sel.Contexts = append(sel.Contexts, c.Args().Tail()...)
	plan, err := e.Status(c.Context, sel)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(plan.Contexts, func(c engine.Context) bool { return len(statuses) > 0 && !slices.Contains(statuses, c.Status) }), nil
}

func namesOf(contexts []engine.Context) []string {
	names := make([]string, len(contexts))
	for i, c := range contexts {
		names[i] = c.Name
	}
	return names
}
