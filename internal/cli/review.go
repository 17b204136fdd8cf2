package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/ui"
)

func (a *App) reviewCommand() *cli.Command {
	return &cli.Command{
		Name:        "review",
		Usage:       "go through the edits that are not pushed, and approve, reject or redo each",
		ArgsUsage:   "LUMP [CONTEXT...]",
		Description: "With \"push: approved\" in the lump, a run pushes only what is approved here.\n\nExample:\n   lump review docs\n   lump review docs --approve 'src/api/**'\n   lump review docs --reject src/a.ts",
		Flags: slices.Concat([]cli.Flag{
			BoolFlag("approve", "approve the selected contexts without asking"),
			BoolFlag("reject", "decline the selected contexts without asking, and keep their edits as patches"),
		}, changeFlags()),
		Action: a.inProject(1, -1, a.review),
	}
}

func (a *App) review(c *cli.Context, p *project.Project) error {
	approve, reject := c.Bool("approve"), c.Bool("reject")
	switch {
	case approve && reject:
		return usagef(c, "give --approve or --reject, not both")
	case !approve && !reject && (c.Bool("json") || !a.interactive()):
		return usagef(c, "there is no terminal to ask on; read the edits with `lump diff`, and then add --approve or --reject")
	}
	loaded, err := load(c, p, c.Args().First())
	if err != nil {
		return err
	}
	e, err := p.Work(c.Context, loaded, engine.Options{NoFetch: c.Bool("no-fetch")})
	if err != nil {
		return err
	}
	contexts, err := selected(c, e, engine.Committed, engine.Failed)
	if err != nil {
		return err
	}
	switch {
	case approve:
		changed, err := e.Approve(c.Context, contexts...)
		ui.WriteUnapprovable(a.Stderr, contexts, a.here())
		return a.showChanged(c, changed, err, "approved", "none is committed")
	case reject:
		changed, err := changeEach(c.Context, namesOf(contexts), e.Reject)
		return a.showChanged(c, changed, err, "rejected", "none is committed or failed; `lump close` declines pushed work")
	}
	r := &reviewer{app: a, project: p, loaded: loaded, tally: ui.ReviewTally{}}
	if c.NArg() == 1 && !c.IsSet("context") {
		contexts = slices.DeleteFunc(contexts, func(c engine.Context) bool { return c.Approved })
	}
	err = r.goThrough(c.Context, contexts)
	ui.WriteReviewTally(a.Stdout, r.tally, len(contexts), p.RemoteIn(loaded), loaded.Lump.Push, a.Again(c))
	return err
}

// reviewer takes a person through contexts, one at a time.
type reviewer struct {
	app     *App
	project *project.Project
	loaded  *lumpfile.Loaded
	tally   ui.ReviewTally
}

// errQuit ends a review before its last context.
var errQuit = errors.New("quit")

func (r *reviewer) goThrough(ctx context.Context, contexts []engine.Context) error {
	// The review began with a fetch.
	e, err := r.project.Work(ctx, r.loaded, engine.Options{NoFetch: true})
	if err != nil {
		return err
	}
	for i, c := range contexts {
		err := r.decide(ctx, e, c, i+1, len(contexts))
		if errors.Is(err, errQuit) {
			return context.Cause(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// decide shows a context, again after each change to it, until the person is done with it.
func (r *reviewer) decide(ctx context.Context, e project.Work, c engine.Context, place, total int) error {
	for c.Status == engine.Committed || c.Status == engine.Failed {
		err := r.app.page(ctx, func(out io.Writer, forTerminal bool) error {
			return ui.WriteForReview(ctx, out, e, c, place, total, forTerminal)
		})
		if err != nil {
			return err
		}
		switch r.choose(ctx, c) {
		case "approve":
			_, err := e.Approve(ctx, c)
			return r.count(ui.Approved, err)
		case "reject":
			_, err := e.Reject(ctx, c.Name)
			if _, refused := errors.AsType[*engine.InvalidError](err); !refused {
				return r.count(ui.Rejected, err)
			}
			// Nothing has changed, and the person can choose again.
			r.app.printError(err)
		case "skip":
			return nil
		case "note":
			err = r.runAgain(ctx, c)
		case "edit":
			err = r.work(ctx, func(e project.Work) (*engine.Summary, error) {
				return e.FixByHand(ctx, c.Name, r.app.editor(nil, false))
			})
		default:
			return errQuit
		}
		if err != nil {
			return err
		}
		plan, err := e.Plan(ctx, engine.Selection{Contexts: []string{c.Name}})
		if err != nil {
			return err
		}
		if len(plan.Contexts) == 0 {
			return fmt.Errorf("%s can no longer be listed; `lump status` shows why", c.Name)
		}
		c = plan.Contexts[0]
	}
	return nil
}

func (r *reviewer) count(decision ui.Decision, err error) error {
	if err == nil {
		r.tally[decision]++
	}
	return err
}

// choose asks until it gets one of the choices, or the start of one. Without an answer, that is "quit".
func (r *reviewer) choose(ctx context.Context, c engine.Context) string {
	choices := []string{"reject", "note", "edit", "skip", "quit"}
	question := "[r]eject, run again with a [n]ote, [e]dit, [s]kip or [q]uit? "
	if c.Status == engine.Committed {
		choices = append(choices, "approve")
		question = "[a]pprove, " + question
	}
	for {
		answer, ok := r.app.ask(ctx, c.Name+": "+question)
		if !ok {
			return "quit"
		}
		i := slices.IndexFunc(choices, func(choice string) bool { return strings.HasPrefix(choice, strings.ToLower(answer)) })
		if i >= 0 && answer != "" {
			return choices[i]
		}
	}
}

func (r *reviewer) runAgain(ctx context.Context, c engine.Context) error {
	note, _ := r.app.ask(ctx, "What should the agent do differently? (An empty line goes back.) ")
	if note == "" {
		return nil
	}
	return r.work(ctx, func(e project.Work) (*engine.Summary, error) {
		return e.Run(ctx, engine.RunOptions{
			Selection:   engine.Selection{Contexts: []string{c.Name}, Redo: true},
			NoPush:      true,
			Note:        note,
			ConfirmKept: func(*engine.Plan) bool { return false },
		})
	})
}

// work shows the progress of a change to a context. Its failure does not end the review.
func (r *reviewer) work(ctx context.Context, change func(project.Work) (*engine.Summary, error)) error {
	display := ui.New(ui.Options{Results: io.Discard, Progress: r.app.Stderr, Again: r.app.here()})
	defer display.Close()
	e, err := r.project.Work(ctx, r.loaded, engine.Options{Observe: display.Observe, NoFetch: true})
	if err != nil {
		return err
	}
	summary, err := change(e)
	display.Close()
	switch {
	case errors.Is(err, ErrInterrupted):
		return errQuit
	case err != nil && (summary == nil || !errors.Is(err, engine.ErrFailed)):
		r.app.printError(err)
	}
	return nil
}
