package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/ui"
)

// defaultSample is how many contexts try takes.
const defaultSample = 10

func (a *App) tryCommand() *cli.Command {
	return &cli.Command{
		Name:        "try",
		Usage:       "compare lumps, models or variables on the same sample, and keep none of the work",
		ArgsUsage:   "LUMP...",
		Description: "It changes no status and pushes nothing.\n\nExample:\n   lump try short long --sample 20\n   lump try docs --vary model=sonnet,opus",
		Flags: slices.Concat([]cli.Flag{
			&cli.StringSliceFlag{Name: "vary", Usage: "try each value of `NAME=A,B`, where NAME is model, command or a variable", KeepSpace: true},
			countFlag("sample", "try `N` contexts", fmt.Sprint(defaultSample)),
			BoolFlag("redo", "draw the sample from contexts that are done too"),
			countFlag("jobs", "run `N` contexts at once", "the lump's jobs, or 1", "j"),
			&cli.Float64Flag{Name: "budget-usd", Usage: "share `DOLLARS` equally among the variants", DefaultText: "no limit"},
			noFetchFlag(),
			verboseFlag(),
			jsonFlag("print one JSON object"),
		}, narrowingFlags(), slices.DeleteFunc(SettingFlags(), func(flag cli.Flag) bool { return flag.Names()[0] == "workspace" })),
		Action: a.inProject(1, -1, a.try),
	}
}

func variation(c *cli.Context) (project.Variation, error) {
	given := c.StringSlice("vary")
	switch {
	case len(given) > 1:
		return project.Variation{}, usagef(c, "--vary takes one setting at a time")
	case len(given) == 0 && c.NArg() == 1:
		return project.Variation{}, usagef(c, "there is nothing to compare; name two lumps, or add --vary")
	case len(given) == 0:
		return project.Variation{}, nil
	}
	setting, list, _ := strings.Cut(given[0], "=")
	values := strings.Split(list, ",")
	if setting == "" || len(values) < 2 || slices.Contains(values, "") {
		return project.Variation{}, usagef(c, "--vary %q is not NAME=A,B with two values or more", given[0])
	}
	return project.Variation{Setting: setting, Values: values}, nil
}

func (a *App) try(c *cli.Context, p *project.Project) error {
	vary, err := variation(c)
	if err != nil {
		return err
	}
	overrides, err := Overrides(c)
	if err != nil {
		return err
	}
	sel, err := selection(c)
	if err != nil {
		return err
	}
	sel.Sample = cmp.Or(sel.Sample, defaultSample)
	variants, err := p.Variants(c.Context, c.Args().Slice(), vary, overrides)
	if err != nil {
		return err
	}
	base, sample, err := p.Sample(c.Context, variants, sel, c.Bool("no-fetch"))
	if err != nil {
		return err
	}

	names := make([]string, len(variants))
	trials := make([][]engine.Trial, len(variants))
	var stopped error
	for i, variant := range variants {
		names[i] = variant.Name
		// What an earlier variant did not get to could not be compared.
		if len(sample) > 0 && c.Err() == nil {
			trials[i], err = a.tryVariant(c, p, variant, base, sample)
			stopped = cmp.Or(stopped, err)
			sample = contextsOf(trials[i])
		}
	}
	comparison := ui.Compare(names, trials)
	if c.Bool("json") {
		err = ui.WriteJSON(a.Stdout, comparison)
	} else {
		err = ui.WriteComparison(a.Stdout, comparison)
	}
	// A Ctrl+C between two variants reaches no engine, so none has reported it.
	return cmp.Or(unlessClosedStdout(err), stopped, context.Cause(c.Context))
}

func contextsOf(trials []engine.Trial) []string {
	names := make([]string, len(trials))
	for i, trial := range trials {
		names[i] = trial.Context
	}
	return names
}

func (a *App) tryVariant(c *cli.Context, p *project.Project, variant project.Variant, base string, sample []string) ([]engine.Trial, error) {
	_, _ = fmt.Fprintf(a.Stderr, "Trying %s\n", ui.Printable(variant.Name))
	display := ui.New(ui.Options{Results: a.Stderr, Progress: a.Stderr, Verbose: c.Bool("verbose"), Again: a.here(), Verb: "try"})
	defer display.Close()
	e, err := p.Engine(variant.Loaded, engine.Options{Observe: display.Observe, Output: c.Bool("verbose"), BaseCommit: base, NoFetch: true})
	if err != nil {
		return nil, err
	}
	return e.Try(c.Context, sample...)
}
