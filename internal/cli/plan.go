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
		Name:        "plan",
		Usage:       "check a lump and show what a run would do, starting no agent",
		ArgsUsage:   "LUMP",
		Description: "Example:\n   lump plan docs --prompts --limit 3",
		Flags: slices.Concat([]cli.Flag{
			BoolFlag("contexts", "show each context and its variables"),
			BoolFlag("prompts", "show each prompt as a run would send it"),
			BoolFlag("plan", "show the prompts, the branches and the order of hooks"),
			BoolFlag("todo-only", "leave out the contexts that a run would not do"),
			jsonFlag("print one object"),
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
	makePlan := e.Plan
	if view.Prompts {
		makePlan = e.Preview
	}
	plan, err := makePlan(c.Context, opts.Selection)
	if err != nil {
		return err
	}
	if c.Bool("todo-only") {
		plan.Contexts = slices.DeleteFunc(plan.Contexts, func(c engine.Context) bool { return !c.Runs })
	}
	switch {
	case !c.Bool("json"):
		return ui.WritePlan(a.Stdout, plan, view)
	case view.Branches:
		return ui.WriteJSON(a.Stdout, plan)
	}
	return ui.WriteJSON(a.Stdout, withoutBranches(plan))
}

// withoutBranches returns a plan less the parts that only --plan shows.
func withoutBranches(plan *engine.Plan) *engine.Plan {
	rest := *plan
	rest.Branches = nil
	rest.Order = nil
	return &rest
}
