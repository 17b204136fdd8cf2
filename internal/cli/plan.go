package cli

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/ui"
)

func (a *App) planCommand() *cli.Command {
	return &cli.Command{
		Name:      "plan",
		Usage:     "check a lump and show what a run would do, starting no agent",
		ArgsUsage: "LUMP",
		Description: "It costs nothing and changes nothing. It does not fetch, so it goes by what this clone last saw of the remote.\n\n" +
			"Example:\n   lump plan docs --prompts --limit 3",
		Flags: slices.Concat([]cli.Flag{
			BoolFlag("contexts", "show each context and its variables"),
			BoolFlag("prompts", "show each prompt as a run would send it"),
			BoolFlag("plan", "show the prompts, the branches and the order of hooks"),
			BoolFlag("todo-only", "leave out the contexts that a run would not do"),
			jsonFlag("print one JSON object"),
		}, SelectorFlags(), SettingFlags()),
		Before: spareMemory,
		Action: a.inProject(1, 1, a.plan),
	}
}

func (a *App) plan(c *cli.Context, p *project.Project) error {
	view := ui.PlanView{
		Contexts: c.Bool("contexts"),
		Prompts:  c.Bool("prompts") || c.Bool("plan"),
		Branches: c.Bool("plan"),
		Again:    a.Again(c),
		Sample:   c.IsSet("sample"),
	}
	opts, err := RunOptions(c)
	if err != nil {
		return err
	}
	e, err := engineFor(c, p, c.Args().First())
	if err != nil {
		return err
	}
	found, err := planOf(c, e, opts.Selection, view.Prompts)
	if err != nil {
		return err
	}
	if c.Bool("todo-only") {
		found.edit(func(plan *engine.Plan) {
			plan.Contexts = slices.DeleteFunc(plan.Contexts, func(c engine.Context) bool { return !c.Runs })
		})
	}
	if !c.Bool("json") {
		return ui.WritePlan(a.Stdout, found.plan, view)
	}
	if !view.Branches {
		found.edit(dropBranches)
	}
	return ui.WriteJSON(a.Stdout, found.asJSON(nil))
}

// dropBranches takes the parts out of a plan that only --plan shows.
func dropBranches(plan *engine.Plan) {
	plan.Branches = nil
	plan.Order = nil
}
