package cli

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/ui"
)

func (a *App) runCommand() *cli.Command {
	return &cli.Command{
		Name:      "run",
		Usage:     "do the contexts that are not done yet, and push their branches",
		ArgsUsage: "LUMP",
		Description: "You can stop a run at any moment, and the same command goes on from there.\nIt stops at the first failure, unless you give --keep-going. Try a new lump with --sample first.\n\n" +
			"Example:\n   lump run docs --sample 10\n   lump run docs --jobs 8 --keep-going",
		Flags: slices.Concat(SelectorFlags(), FailureFlags(), SettingFlags(), []cli.Flag{
			countFlag("jobs", "run `N` contexts at once", "the lump's jobs, or 1", "j"),
			modeFlag(),
			BoolFlag("no-push", "leave the branches in this clone"),
			noFetchFlag(),
			YesFlag(),
			verboseFlag(),
			jsonFlag("print each event as a line of JSON"),
		}),
		Action: a.inProject(1, 1, a.run),
	}
}

func (a *App) run(c *cli.Context, p *project.Project) error {
	overrides, err := Overrides(c)
	if err != nil {
		return err
	}
	options, err := RunOptions(c)
	if err != nil {
		return err
	}
	options.Confirm = a.Confirmation(c)
	if !options.NoPush && options.Sample == 0 {
		options.ConfirmKept = a.keptConfirmation(c)
	}
	loaded, err := p.LoadForRun(c.Context, c.Args().First(), c.String("mode"), overrides)
	if err != nil {
		return err
	}
	return a.runLoaded(c, p, loaded, options)
}

// runLoaded runs a lump, and shows the run as the command's flags ask.
func (a *App) runLoaded(c *cli.Context, p *project.Project, loaded *lumpfile.Loaded, options engine.RunOptions) error {
	return a.show(c, p, loaded, options.Selection, func(e project.Work) (*engine.Summary, error) { return e.Run(c.Context, options) })
}

// show has an engine do some work, and shows that as the command's flags ask.
func (a *App) show(c *cli.Context, p *project.Project, loaded *lumpfile.Loaded, sel engine.Selection, work func(project.Work) (*engine.Summary, error)) error {
	verbose := c.Bool("verbose") || loaded.Verbose
	display := ui.New(ui.Options{
		Results:  a.Stdout,
		Progress: a.Stderr,
		JSON:     c.Bool("json"),
		Verbose:  verbose,
		Again:    a.Again(c),
		Sample:   sel.Sample > 0,
		Verb:     c.Command.Name,
		DryRun:   c.Bool("dry-run"),
		Jobs:     loaded.Lump.Jobs,
	})
	defer display.Close()
	observe := func(event engine.Event) {
		display.Observe(event)
		a.actions.Observe(event)
	}
	e, err := p.Work(c.Context, loaded, engine.Options{Observe: observe, Output: verbose, NoFetch: c.Bool("no-fetch")})
	if err != nil {
		return err
	}
	summary, err := work(e)
	if summary == nil {
		return err
	}
	if err := a.writeJobSummary(c, e, sel); err != nil {
		_, _ = fmt.Fprintln(a.Stderr, "warning: cannot write the job summary:", ui.Printable(err.Error()))
	}
	if err != nil {
		return Shown(err)
	}
	return nil
}
