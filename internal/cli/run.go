package cli

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/ui"
)

func (a *App) runCommand() *cli.Command {
	return &cli.Command{
		Name: "run", Usage: "do all that is to do, and push the branches", ArgsUsage: "LUMP",
		Description: "Example:\n   lump run docs --sample 10\n   lump run docs --jobs 8 --keep-going",
		Flags: slices.Concat(SelectorFlags(), FailureFlags(), SettingFlags(), []cli.Flag{
			countFlag("jobs", "run `N` contexts at once", "1", "j"),
			modeFlag(),
			boolFlag("no-push", "leave the branches in this clone"),
			noFetchFlag(),
			boolFlag("yes", "do not ask before more than 20 branches", "y"),
			boolFlag("verbose", "show each step, and all that commands print"),
			jsonFlag("print an event a line"),
		}),
		Action: a.inProject(1, 1, func(c *cli.Context, p *Project) (err error) {
			req := runRequest{ref: c.Args().First(), mode: c.String("mode"), noFetch: c.Bool("no-fetch"), verbose: c.Bool("verbose"), json: c.Bool("json")}
			if req.flags, err = Overrides(c); err != nil {
				return err
			}
			if req.options, err = RunOptions(c); err != nil {
				return err
			}
			req.options.Confirm = a.Confirmation(c)
			return p.run(c.Context, req)
		}),
	}
}

// runRequest is one `lump run`.
type runRequest struct {
	ref, mode              string
	flags                  lumpfile.Overrides
	options                engine.RunOptions
	noFetch, verbose, json bool
}

func (p *Project) run(ctx context.Context, req runRequest) error {
	loaded, err := p.loadForRun(ctx, req.ref, req.mode, req.flags)
	if err != nil {
		return err
	}
	return p.runLoaded(ctx, loaded, req)
}

func (p *Project) runLoaded(ctx context.Context, loaded *lumpfile.Loaded, req runRequest) error {
	verbose := req.verbose || loaded.Verbose
	display := ui.New(ui.Options{
		Results: p.app.Stdout, Progress: p.app.Stderr, JSON: req.json, Verbose: verbose,
		Ref: req.ref, Sample: req.options.Sample > 0, Jobs: loaded.Lump.Jobs,
	})
	defer display.Close()
	observe := func(event engine.Event) {
		display.Observe(event)
		p.app.actions.Observe(event)
	}
	e, err := p.Engine(loaded, engine.Options{Observe: observe, Output: verbose, NoFetch: req.noFetch})
	if err != nil {
		return err
	}
	summary, err := e.Run(ctx, req.options)
	if summary == nil {
		return err
	}
	if err := p.app.writeJobSummary(ctx, e, req); err != nil {
		_, _ = fmt.Fprintln(p.app.Stderr, "warning: cannot write the job summary:", ui.Printable(err.Error()))
	}
	if err != nil {
		return shownError{err}
	}
	return nil
}

// Confirmation returns the question before a run that would make many branches, or
// nil after --yes and where there is no one to ask.
func (a *App) Confirmation(c *cli.Context) func(*engine.Plan) bool {
	if !a.interactive() || c.Bool("yes") {
		return nil
	}
	return func(plan *engine.Plan) bool { return a.confirm(c.Context, plan) }
}

func (a *App) confirm(ctx context.Context, plan *engine.Plan) bool {
	const many = 20
	branches := 0
	for _, b := range plan.Branches {
		if !b.Waits {
			branches++
		}
	}
	if branches <= many {
		return true
	}
	answer := a.ask(ctx, fmt.Sprintf("This run makes %d branches. (contextsPerBranch makes fewer; --sample 10 tries a few first.)\nGo on? [y/N] ", branches))
	yes := strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
	if !yes {
		a.printf("Nothing was run.\n")
	}
	return yes
}

// ask returns the line that the user types, or "" after Ctrl+C.
func (a *App) ask(ctx context.Context, question string) string {
	_, _ = fmt.Fprint(a.Stderr, question)
	answer := make(chan string, 1)
	// A read from a terminal cannot be cancelled; after Ctrl+C the program exits.
	go func() {
		line, _ := bufio.NewReader(a.Stdin).ReadString('\n')
		answer <- strings.TrimSpace(line)
	}()
	select {
	case line := <-answer:
		return line
	case <-ctx.Done():
		return ""
	}
}
