package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/ui"
)

func (a *App) statusCommand() *cli.Command {
	return &cli.Command{
		Name:      "status",
		Usage:     "show where each context stands, or the counts of every lump",
		ArgsUsage: "[LUMP]",
		Description: "It fetches first, and reads everything from git and the forge, so it works in any clone.\n\n" +
			"Example:\n   lump status docs\n   lump status docs --failures\n   lump status docs --branches",
		Flags: slices.Concat([]cli.Flag{
			BoolFlag("failures", "group the failed contexts by cause"),
			BoolFlag("branches", "show a row for each open branch"),
			noFetchFlag(),
			jsonFlag("print one JSON object"),
		}, narrowingFlags(), SettingFlags()),
		Before: spareMemory,
		Action: a.inProject(0, 1, a.status),
	}
}

// statusJSON returns what --json prints of one lump's status.
func statusJSON(c *cli.Context, found standing, again ui.Again) any {
	found.edit(dropBranches)
	if c.Bool("failures") {
		return found.asJSON(ui.FailureGroups(found.plan, again))
	}
	return found.asJSON(nil)
}

func (a *App) status(c *cli.Context, p *project.Project) error {
	if c.NArg() == 0 {
		return a.statusOfAll(c, p)
	}
	ref := c.Args().First()
	found, err := readStatus(c, p, ref)
	plan := found.plan
	switch {
	case err != nil:
		return err
	case c.Bool("json"):
		return ui.WriteJSON(a.Stdout, statusJSON(c, found, a.Again(c)))
	case c.Bool("failures"):
		return ui.WriteFailures(a.Stdout, plan, a.Again(c))
	case c.Bool("branches"):
		return ui.WriteBranches(a.Stdout, plan, a.Again(c))
	case found.overview != nil && (len(found.overview.Repos) != 1 || found.overview.Repos[0].Plan == nil):
		return ui.WriteRepos(a.Stdout, found.overview, a.Again(c))
	}
	return ui.WriteStatus(a.Stdout, plan, a.Again(c))
}

// statusOfAll goes on past a lump that is broken, so that it does not hide the others.
func (a *App) statusOfAll(c *cli.Context, p *project.Project) error {
	files, err := p.List()
	if err != nil {
		return err
	}
	reports := []any{}
	var firstFailure error
	for _, file := range files {
		found, err := readStatus(c, p, file.Name)
		plan := found.plan
		switch {
		case err != nil && c.Err() != nil:
			return err
		case err != nil:
			a.printError(err)
			firstFailure = cmp.Or(firstFailure, Shown(err))
		case c.Bool("json"):
			reports = append(reports, statusJSON(c, found, a.againFor(c, file.Name)))
		case c.Bool("failures"):
			if err := ui.WriteFailures(a.Stdout, plan, a.againFor(c, file.Name)); unlessClosedStdout(err) != nil {
				return err
			}
		case c.Bool("branches"):
			if err := ui.WriteBranches(a.Stdout, plan, a.againFor(c, file.Name)); unlessClosedStdout(err) != nil {
				return err
			}
		default:
			a.printf("%s: %s\n", plan.Lump, ui.Counts(plan.Counts))
		}
	}
	if c.Bool("json") {
		err := ui.WriteJSON(a.Stdout, map[string][]any{"lumps": reports})
		return cmp.Or(unlessClosedStdout(err), firstFailure)
	}
	if len(files) == 0 {
		a.advisef(noLumps)
	}
	return firstFailure
}

func readStatus(c *cli.Context, p *project.Project, ref string) (standing, error) {
	e, err := engineFor(c, p, ref)
	if err != nil {
		return standing{}, err
	}
	sel, err := selection(c)
	if err != nil {
		return standing{}, err
	}
	return statusOf(c, e, sel)
}

func (a *App) listCommand() *cli.Command {
	return &cli.Command{
		Name:      "list",
		Usage:     "list the project's lumps, or one lump's contexts",
		ArgsUsage: "[LUMP]",
		Description: "It prints one name on each line, for use in scripts.\n\n" +
			"Example:\n   lump list\n   lump list docs",
		Flags: slices.Concat([]cli.Flag{jsonFlag("print one JSON object")}, narrowingFlags(), SettingFlags()),
		Action: a.inProject(0, 1, func(c *cli.Context, p *project.Project) error {
			if c.NArg() == 0 {
				return a.listLumps(c, p)
			}
			e, err := engineFor(c, p, c.Args().First())
			if err != nil {
				return err
			}
			sel, err := selection(c)
			if err != nil {
				return err
			}
			found, err := planOf(c, e, sel, false)
			if err != nil {
				return err
			}
			if c.Bool("json") {
				found.edit(dropBranches)
				return ui.WriteJSON(a.Stdout, found.asJSON(nil))
			}
			for _, context := range found.plan.Contexts {
				a.printf("%s\n", context.Name)
			}
			return nil
		}),
	}
}

func (a *App) listLumps(c *cli.Context, p *project.Project) error {
	files, err := p.List()
	if err != nil {
		return err
	}
	type row struct {
		Name string `json:"name"`
		Path string `json:"path"`
	}
	rows := make([]row, len(files))
	for i, file := range files {
		path, _ := filepath.Rel(p.Root, file.Path)
		rows[i] = row{Name: file.Name, Path: cmp.Or(path, file.Path)}
	}
	if c.Bool("json") {
		return ui.WriteJSON(a.Stdout, map[string][]row{"lumps": rows})
	}
	if len(rows) == 0 {
		a.advisef(noLumps)
	}
	table := tabwriter.NewWriter(a.Stdout, 0, 0, 2, ' ', 0)
	for _, r := range rows {
		_, _ = fmt.Fprintf(table, "%s\t%s\n", ui.Printable(r.Name), ui.Printable(r.Path))
	}
	return table.Flush()
}
