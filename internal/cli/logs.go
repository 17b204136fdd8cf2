package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/ui"
)

func (a *App) logsCommand() *cli.Command {
	return &cli.Command{
		Name:        "logs",
		Usage:       "show the prompts, output and patch of each attempt at a context",
		ArgsUsage:   "LUMP CONTEXT",
		Description: "A branch's name shows the output of its hooks.\n\nExample:\n   lump logs docs src/a.ts --last",
		Flags: append([]cli.Flag{
			BoolFlag("last", "show only the last attempt"),
			BoolFlag("raw", "show an agent's events as it printed them, and not as a conversation"),
			jsonFlag("print one JSON object"),
		}, SettingFlags()...),
		Action: a.inProject(2, 2, a.logs),
	}
}

func (a *App) logs(c *cli.Context, p *project.Project) error {
	e, err := engineFor(c, p, c.Args().First())
	if err != nil {
		return err
	}
	name := c.Args().Get(1)
	attempts, err := project.Attempts(c.Context, e, name)
	if err != nil {
		return err
	}
	if c.Bool("last") {
		attempts = attempts[max(0, len(attempts)-1):]
	}
	if c.Bool("json") {
		return ui.WriteAttemptsJSON(c.Context, a.Stdout, e, name, attempts)
	}
	if len(attempts) == 0 {
		a.printf("This clone has no record of %s: it has not run, or ran elsewhere.\n", ui.Printable(name))
	}
	return ui.WriteAttempts(c.Context, a.Stdout, e, attempts, c.Bool("raw"))
}
