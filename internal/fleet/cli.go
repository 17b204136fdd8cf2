package fleet

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	lumpcli "github.com/lump/lump/internal/cli"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/ui"
)

// Main runs lump-fleet, and returns the exit code.
func Main(args []string) int {
	p := program{app: &lumpcli.App{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}}
	if len(args) > 1 && args[1] != "worker" {
		p.app.Stopping = "leaving; the workers are not affected"
	}
	return p.app.Run(&cli.App{
		Name: "lump-fleet", Usage: "run one lump across many machines, on Temporal",
		Description: "The server is the one that TEMPORAL_ADDRESS and its kin, or Temporal's profile, name.\n\n" +
			"Example:\n   temporal server start-dev\n   lump-fleet worker URL --jobs 4    on each machine\n   lump-fleet run NAME               in a checkout",
		Commands: []*cli.Command{p.workerCommand(), p.runCommand(), p.statusCommand(), p.cancelCommand()},
	}, args)
}

// program has the commands: their flags, and their printing.
type program struct{ app *lumpcli.App }

func countFlag(name, usage string, otherwise, most int, aliases ...string) cli.Flag {
	return &cli.IntFlag{Name: name, Usage: usage, Value: otherwise, Aliases: aliases, Action: func(_ *cli.Context, n int) error {
		if n < 1 || n > most {
			return invalidf("--%s is %d, and must be from 1 to %d", name, n, most)
		}
		return nil
	}}
}

func profileFlag() cli.Flag {
	return &cli.StringFlag{Name: "profile", Usage: "reach the server by Temporal's profile `NAME`", DefaultText: "$TEMPORAL_PROFILE, else default"}
}

func queueFlag() cli.Flag {
	return &cli.StringFlag{Name: "queue", Usage: "use the workers of the queue `NAME`", Value: "lump", EnvVars: []string{"LUMP_FLEET_QUEUE"}}
}

func (p program) workerCommand() *cli.Command {
	return &cli.Command{
		Name: "worker", Usage: "do branches for the given repositories, or for this checkout's remote", ArgsUsage: "[URL...]",
		Description: "Example:\n   lump-fleet worker git@example.com:shop/web.git --jobs 4",
		Flags: []cli.Flag{
			countFlag("jobs", "run `N` branches of a repository at once", 1, mostParallel, "j"),
			&cli.StringFlag{Name: "dir", Usage: "keep clones and logs in `FOLDER`", DefaultText: "lump/fleet in the user's cache folder"},
			queueFlag(), profileFlag(),
			lumpcli.BoolFlag("verbose", "show each step, and all that commands print"),
			lumpcli.BoolFlag("json", "print each event as a line of JSON"),
		},
		Action: p.work,
	}
}

func (p program) work(c *cli.Context) (err error) {
	w := &worker{
		projectOptions: p.app.ProjectOptions(),
		dir:            c.String("dir"),
		queue:          c.String("queue"),
		jobs:           c.Int("jobs"),
		verbose:        c.Bool("verbose"),
		display:        ui.New(ui.Options{Results: p.app.Stdout, Progress: p.app.Stderr, JSON: c.Bool("json"), Verbose: c.Bool("verbose")}),
	}
	w.projectOptions.Observe = w.show
	w.host, err = os.Hostname()
	if err != nil {
		return err
	}
	if w.dir == "" {
		w.dir, err = defaultCloneFolder()
		if err != nil {
			return err
		}
	}
	urls := c.Args().Slice()
	if len(urls) == 0 {
		url, err := remoteOfCheckout(c.Context, p.app.ProjectOptions())
		if err != nil {
			return err
		}
		urls = []string{url}
	}
	warnings := slog.NewTextHandler(p.app.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})
	w.temporal, err = connect(c.Context, c.String("profile"), warnings)
	if err != nil {
		return err
	}
	defer w.temporal.Close()
	return w.serve(c.Context, urls)
}

func (p program) runCommand() *cli.Command {
	return &cli.Command{
		Name: "run", Usage: "have the workers do the contexts that are not done yet, or follow the run that is under way", ArgsUsage: "LUMP",
		Description: "Ctrl+C only stops following; `lump-fleet cancel` stops the run.\n\nExample:\n   lump-fleet run docs --max-failures 20 --budget-usd 500",
		Flags: slices.Concat(lumpcli.SelectorFlags(), lumpcli.FailureFlags(), lumpcli.SettingFlags(), []cli.Flag{
			countFlag("parallel", "have at most `N` branches queued or running", 100, mostParallel),
			&cli.DurationFlag{Name: "lost-after", Usage: "give a branch to another worker after a silence of `DURATION`", Value: 2 * time.Minute},
			queueFlag(), profileFlag(),
			lumpcli.YesFlag(),
			lumpcli.BoolFlag("json", "print each event as a line of JSON"),
		}),
		Action: p.run,
	}
}

func (p program) run(c *cli.Context) (err error) {
	req := request{queue: c.String("queue"), parallel: c.Int("parallel"), lostAfter: c.Duration("lost-after")}
	if req.lostAfter < time.Second {
		return invalidf("--lost-after is %s, and must be 1s or more", req.lostAfter)
	}
	req.flags, err = lumpcli.Overrides(c)
	if err != nil {
		return err
	}
	req.options, err = lumpcli.RunOptions(c)
	if err != nil {
		return err
	}
	req.options.Confirm = p.app.Confirmation(c)
	display := ui.Options{JSON: c.Bool("json"), Sample: c.Int("sample") > 0}
	err = p.withClient(c, req.flags, display, func(fleet *client) error { return fleet.run(c.Context, req) })
	if errors.Is(err, errCancelled) {
		return lumpcli.Shown(lumpcli.ErrInterrupted)
	}
	if _, shown := errors.AsType[displayedError](err); shown {
		return lumpcli.Shown(err)
	}
	return err
}

func (p program) statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "show the run, and which worker has which branch", ArgsUsage: "LUMP",
		Flags: []cli.Flag{profileFlag(), lumpcli.BoolFlag("json", "print one JSON object")},
		Action: func(c *cli.Context) error {
			return p.withClient(c, lumpfile.Overrides{}, ui.Options{}, func(fleet *client) error {
				o, err := fleet.overview(c.Context)
				switch {
				case err != nil:
					return err
				case c.Bool("json"):
					return ui.WriteJSON(p.app.Stdout, o)
				}
				return o.write(p.app.Stdout)
			})
		},
	}
}

func (p program) cancelCommand() *cli.Command {
	return &cli.Command{
		Name: "cancel", Usage: "stop the run, after its teardowns", ArgsUsage: "LUMP",
		Flags: []cli.Flag{profileFlag()},
		Action: func(c *cli.Context) error {
			return p.withClient(c, lumpfile.Overrides{}, ui.Options{}, func(fleet *client) error {
				cancelled, err := fleet.cancel(c.Context)
				if err != nil {
					return err
				}
				text := ": not running.\n"
				if cancelled {
					text = ": cancelled. Finished work is kept, and the next run goes on from it.\n"
				}
				_, err = io.WriteString(p.app.Stdout, fleet.loaded.Lump.Name+text)
				return err
			})
		},
	}
}

// withClient calls use with a client for the lump that the command names.
func (p program) withClient(c *cli.Context, flags lumpfile.Overrides, show ui.Options, use func(*client) error) error {
	if err := lumpcli.NeedArgs(c, 1, 1); err != nil {
		return err
	}
	here, err := project.OpenAnywhere(c.Context, ".", p.app.ProjectOptions())
	if err != nil {
		return err
	}
	defer here.Close()
	show.Results = p.app.Stdout
	show.Progress = p.app.Stderr
	show.Again = p.app.Again(c)
	display := ui.New(show)
	defer display.Close()
	fleet, err := newClient(c.Context, here, c.Args().First(), flags, c.String("profile"), display)
	if err != nil {
		return err
	}
	defer fleet.close()
	return use(fleet)
}
