package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/ui"
)

func (a *App) statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "show where each context stands, or the counts of every lump", ArgsUsage: "[LUMP]",
		Description: "Example:\n   lump status docs\n   lump status docs --failures",
		Flags: slices.Concat([]cli.Flag{
			boolFlag("failures", "group the failed contexts by cause"),
			noFetchFlag(), jsonFlag("print one object"),
		}, SelectorFlags()[:1], SettingFlags()),
		Before: spareMemory,
		Action: a.inProject(0, 1, a.status),
	}
}

// statusReport is the JSON of one lump's status.
type statusReport struct {
	*engine.Plan
	Failures []ui.FailureGroup `json:"failures,omitzero"`
}

func (a *App) status(c *cli.Context, p *Project) error {
	refs, err := p.refs(c)
	if err != nil {
		return err
	}
	reports := []statusReport{}
	// Of several lumps, one that is broken does not hide the others.
	var failure error
	for _, ref := range refs {
		plan, err := p.status(c, ref)
		if err != nil {
			if c.NArg() > 0 || c.Err() != nil {
				return err
			}
			a.complain(err)
			failure = cmp.Or(failure, error(shownError{err}))
			continue
		}
		switch {
		case c.Bool("json"):
			plan.Branches, plan.Order = nil, nil
			if reports = append(reports, statusReport{Plan: plan}); c.Bool("failures") {
				reports[len(reports)-1].Failures = ui.FailureGroups(plan, ref)
			}
		case c.Bool("failures"):
			err = ui.WriteFailures(a.Stdout, plan, ref)
		case c.NArg() > 0:
			err = ui.WriteStatus(a.Stdout, plan, ref)
		default:
			a.printf("%s: %s\n", plan.Lump, ui.Counts(plan.Counts))
		}
		if err != nil {
			return err
		}
	}
	switch {
	case c.Bool("json") && c.NArg() > 0:
		err = ui.WriteJSON(a.Stdout, reports[0])
	case c.Bool("json"):
		err = ui.WriteJSON(a.Stdout, map[string][]statusReport{"lumps": reports})
	case len(refs) == 0:
		a.printf(noLumps)
	}
	return cmp.Or(err, failure)
}

func (p *Project) status(c *cli.Context, ref string) (*engine.Plan, error) {
	e, err := p.open(c, ref)
	if err != nil {
		return nil, err
	}
	return e.Status(c.Context, engine.Selection{Contexts: c.StringSlice("context")})
}

func (a *App) listCommand() *cli.Command {
	return &cli.Command{
		Name: "list", Usage: "list the project's lumps, or one lump's contexts", ArgsUsage: "[LUMP]",
		Description: "Example:\n   lump list\n   lump list docs",
		Flags:       append([]cli.Flag{jsonFlag("print one object")}, SettingFlags()...),
		Action: a.inProject(0, 1, func(c *cli.Context, p *Project) error {
			if c.NArg() == 0 {
				return a.listLumps(c, p)
			}
			e, err := p.open(c, c.Args().First())
			if err != nil {
				return err
			}
			plan, err := e.Plan(c.Context, engine.Selection{})
			if err != nil {
				return err
			}
			if plan.Branches, plan.Order = nil, nil; c.Bool("json") {
				return ui.WriteJSON(a.Stdout, plan)
			}
			for _, context := range plan.Contexts {
				a.printf("%s\n", context.Name)
			}
			return nil
		}),
	}
}

func (a *App) listLumps(c *cli.Context, p *Project) error {
	files, err := p.List()
	if err != nil {
		return invalid(err)
	}
	type row struct {
		Name string `json:"name"`
		Path string `json:"path"`
	}
	rows := make([]row, len(files))
	for i, file := range files {
		path, _ := filepath.Rel(p.Root, file.Path)
		rows[i] = row{file.Name, cmp.Or(path, file.Path)}
	}
	if c.Bool("json") {
		return ui.WriteJSON(a.Stdout, map[string][]row{"lumps": rows})
	}
	if len(rows) == 0 {
		a.printf(noLumps)
	}
	table := tabwriter.NewWriter(a.Stdout, 0, 0, 2, ' ', 0)
	for _, r := range rows {
		_, _ = fmt.Fprintf(table, "%s\t%s\n", ui.Printable(r.Name), ui.Printable(r.Path))
	}
	return table.Flush()
}
