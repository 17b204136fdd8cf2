package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/steps"
)

func (a *App) logsCommand() *cli.Command {
	return &cli.Command{
		Name: "logs", Usage: "show the prompts, output and patch of each attempt at a context", ArgsUsage: "LUMP CONTEXT",
		Description: "A branch's name shows the output of its hooks.\n\nExample:\n   lump logs docs src/a.ts --last",
		Flags:       append([]cli.Flag{boolFlag("last", "show only the last attempt"), jsonFlag("print one object")}, SettingFlags()...),
		Action: a.inProject(2, 2, func(c *cli.Context, p *Project) error {
			e, err := p.open(c, c.Args().First())
			if err != nil {
				return err
			}
			name := c.Args().Get(1)
			attempts, err := e.Attempts(name)
			if len(attempts) == 0 && err == nil {
				attempts, err = e.Attempts(contexts.EncodeName(name))
			}
			if len(attempts) == 0 && err == nil {
				// The plan tells a misspelt name from one that has not run.
				_, err = e.Plan(c.Context, engine.Selection{Contexts: []string{name}})
			}
			if err != nil {
				return err
			}
			if c.Bool("last") {
				attempts = attempts[max(0, len(attempts)-1):]
			}
			if c.Bool("json") {
				return a.logsAsJSON(c.Context, e, name, attempts)
			}
			if len(attempts) == 0 {
				a.printf("This clone has no record of %s: it has not run, or ran elsewhere.\n", ui.Printable(name))
			}
			out := ui.Safe(a.Stdout)
			for _, attempt := range attempts {
				if err := writeAttempt(c.Context, out, e, attempt); err != nil {
					return err
				}
			}
			return out.Close()
		}),
	}
}

func writeAttempt(ctx context.Context, out io.Writer, e *engine.Engine, a engine.Attempt) error {
	facts := []string{a.Started.Local().Format(time.DateTime), cmp.Or(a.Outcome, "running, or killed")}
	if !a.Ended.IsZero() {
		facts = append(facts, ui.Duration(a.Ended.Sub(a.Started).Seconds()))
	}
	if spend := ui.Spend(a.Usage); spend != "" {
		facts = append(facts, spend)
	}
	_, _ = fmt.Fprintf(out, "##### attempt %d: %s\n", a.Number, strings.Join(facts, ", "))
	log, err := os.Open(a.Log)
	if err == nil {
		_, err = io.Copy(out, log)
		_ = log.Close()
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	_, _ = fmt.Fprintln(out, "\n=== patch")
	if err := e.WritePatches(ctx, engine.Edits{Commit: a.Commit, Patch: a.Patch, To: out}); err != nil {
		return err
	}
	_, err = fmt.Fprintln(out)
	return err
}

func (a *App) logsAsJSON(ctx context.Context, e *engine.Engine, name string, attempts []engine.Attempt) error {
	type entry struct {
		Number  int         `json:"number"`
		Started time.Time   `json:"started"`
		Ended   time.Time   `json:"ended,omitzero"`
		Outcome string      `json:"outcome"`
		Cause   string      `json:"cause,omitempty"`
		Usage   steps.Usage `json:"usage"`
		Log     string      `json:"log"`
		Patch   string      `json:"patch"`
	}
	entries := make([]entry, len(attempts))
	for i, at := range attempts {
		var patch strings.Builder
		if err := e.WritePatches(ctx, engine.Edits{Commit: at.Commit, Patch: at.Patch, To: &patch}); err != nil {
			return err
		}
		entries[i] = entry{at.Number, at.Started, at.Ended, at.Outcome, at.Cause, at.Usage, at.Log, patch.String()}
	}
	return ui.WriteJSON(a.Stdout, struct {
		Context  string  `json:"context"`
		Attempts []entry `json:"attempts"`
	}{name, entries})
}
