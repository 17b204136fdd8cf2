package cli

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/ui"
)

func (a *App) planCommand() *cli.Command {
	return &cli.Command{
		Name: "plan", Usage: "check a lump and show what a run would do, starting no agent", ArgsUsage: "LUMP",
		Description: "Example:\n   lump plan docs --prompts --limit 3",
		Flags: slices.Concat([]cli.Flag{
			boolFlag("contexts", "show each context and its variables"),
			boolFlag("prompts", "show each prompt as a run would send it"),
			boolFlag("plan", "show the prompts, the branches and the order of hooks"),
			boolFlag("todo-only", "leave out the contexts that a run would not do"),
			jsonFlag("print one object"),
		}, SelectorFlags(), SettingFlags()),
		Before: spareMemory,
		Action: a.inProject(1, 1, func(c *cli.Context, p *Project) error {
			view := ui.PlanView{Contexts: c.Bool("contexts"), Prompts: c.Bool("prompts") || c.Bool("plan"), Branches: c.Bool("plan"), Ref: c.Args().First()}
			opts, err := RunOptions(c)
			if err != nil {
				return err
			}
			e, err := p.open(c, view.Ref)
			if err != nil {
				return err
			}
			look := e.Plan
			if view.Prompts {
				look = e.Preview
			}
			plan, err := look(c.Context, opts.Selection)
			if err != nil {
				return err
			}
			if c.Bool("todo-only") {
				plan.Contexts = slices.DeleteFunc(plan.Contexts, func(c engine.Context) bool { return !c.Runs })
			}
			if !c.Bool("json") {
				return ui.WritePlan(a.Stdout, plan, view)
			}
			if !view.Branches {
				plan.Branches, plan.Order = nil, nil
			}
			return ui.WriteJSON(a.Stdout, plan)
		}),
	}
}
