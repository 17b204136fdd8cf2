package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/proc"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/ui"
)

func (a *App) shellCommand() *cli.Command {
	return &cli.Command{
		Name:        "shell",
		Usage:       "finish a context by hand, in a workspace with its last edits",
		ArgsUsage:   "LUMP CONTEXT [-- COMMAND...]",
		Description: "When the shell exits with 0, the context's checks run, and if they pass it is committed.\nNo agent runs, and nothing is pushed.\n\nExample:\n   lump shell docs src/a.ts\n   lump shell docs src/a.ts -- true     only run the checks again",
		Flags:       slices.Concat([]cli.Flag{noFetchFlag(), verboseFlag(), jsonFlag("print each event as a line of JSON")}, SettingFlags()),
		Action:      a.inProject(2, -1, a.shell),
	}
}

func (a *App) shell(c *cli.Context, p *project.Project) error {
	command := c.Args().Slice()[2:]
	if len(command) == 0 && !ui.IsTerminal(a.Stdin) {
		// A shell would read the end of its input, exit with 0, and so hand in the edits unseen.
		return usagef(c, "there is no terminal for a shell; give a command after --")
	}
	loaded, err := load(c, p, c.Args().First())
	if err != nil {
		return err
	}
	return a.show(c, p, loaded, engine.Selection{}, func(e project.Work) (*engine.Summary, error) {
		return e.FixByHand(c.Context, c.Args().Get(1), a.editor(command, c.Bool("json")))
	})
}

// editor runs a command at a bench, or with none the user's shell. It has the terminal,
// no time-out and no sandbox, so it is not started as a step is.
func (a *App) editor(command []string, json bool) engine.Editor {
	return func(ctx context.Context, bench engine.Bench) error {
		isShell := len(command) == 0
		argv := command
		if isShell {
			argv = []string{cmp.Or(os.Getenv("SHELL"), "sh")}
		}
		ui.WriteBench(a.Stderr, bench, isShell)
		cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
		cmd.Dir = bench.Dir
		cmd.Env = slices.Concat(proc.Environ(), bench.Env, []string{"PWD=" + bench.Dir, proc.Tag()})
		cmd.Stdin = a.Stdin
		cmd.Stdout = a.Stdout
		cmd.Stderr = a.Stderr
		if json {
			cmd.Stdout = a.Stderr
		}
		// A shell that a person is at ignores the other signals.
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGHUP) }
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w", argv[0], err)
		}
		return nil
	}
}
