package fleet

import (
	"io"
	"log/slog"
	"os"
	"path/filepath"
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
	p := program{&lumpcli.App{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}}
	if len(args) > 1 && args[1] != "worker" {
		p.Stopping = "leaving; the workers are not affected"
	}
	return p.Run(&cli.App{
		Name: "lump-fleet", Usage: "run one lump across many machines, on Temporal",
		Description: "The server is the one that TEMPORAL_ADDRESS and its kin, or Temporal's profile, name.\n\n" +
			"Example:\n   temporal server start-dev\n   lump-fleet worker URL --jobs 4    on each machine\n   lump-fleet run NAME               in a checkout",
		Commands: []*cli.Command{p.workerCommand(), p.runCommand(), p.statusCommand(), p.cancelCommand()},
	}, args)
}

type program struct{ *lumpcli.App }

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
			lumpcli.BoolFlag("json", "print an event a line"),
		},
		Action: func(c *cli.Context) (err error) {
			w := &crew{projectOptions: p.ProjectOptions(), dir: c.String("dir"), queue: c.String("queue"), jobs: c.Int("jobs"), verbose: c.Bool("verbose")}
			w.display = ui.New(ui.Options{Results: p.Stdout, Progress: p.Stderr, JSON: c.Bool("json"), Verbose: w.verbose})
			w.projectOptions.Observe = w.show
			if w.host, err = os.Hostname(); err != nil {
				return err
			}
			if w.dir == "" {
				cache, err := os.UserCacheDir()
				if w.dir = filepath.Join(cache, "lump", "fleet"); err != nil {
					return invalidf("find a folder for clones: %w; pass --dir", err)
				}
			}
			urls, err := p.served(c)
			if err != nil {
				return err
			}
			if w.client, err = connect(c.Context, c.String("profile"), slog.NewTextHandler(p.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})); err != nil {
				return err
			}
			defer w.client.Close()
			return w.serve(c.Context, urls)
		},
	}
}

// served returns the URLs of the repositories that a worker is started for.
func (p program) served(c *cli.Context) ([]string, error) {
	if c.NArg() > 0 {
		return c.Args().Slice(), nil
	}
	const hint = "name the repositories to serve, as in `lump-fleet worker URL`, or start in a checkout that has a remote"
	repo, err := project.OpenRepo(c.Context, ".", p.ProjectOptions())
	if err != nil {
		return nil, invalidf(hint)
	}
	defer repo.Close()
	here, err := project.New(repo, p.ProjectOptions())
	if err != nil {
		return nil, err
	}
	url := repo.RemoteURL(here.Remote())
	if url == "" {
		return nil, invalidf(hint)
	}
	if fromRoot := filepath.Join(repo.Root(), url); exists(fromRoot) {
		url = fromRoot
	}
	return []string{url}, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (p program) runCommand() *cli.Command {
	return &cli.Command{
		Name: "run", Usage: "have the workers do all that is to do, or follow the run that is under way", ArgsUsage: "LUMP",
		Description: "Ctrl+C only stops following; `lump-fleet cancel` stops the run.\n\nExample:\n   lump-fleet run docs --max-failures 20 --budget-usd 500",
		Flags: slices.Concat(lumpcli.SelectorFlags(), lumpcli.FailureFlags(), lumpcli.SettingFlags(), []cli.Flag{
			countFlag("parallel", "have at most `N` branches queued or running", 100, mostParallel),
			&cli.DurationFlag{Name: "lost-after", Usage: "give a branch to another worker after a silence of `DURATION`", Value: 2 * time.Minute},
			queueFlag(), profileFlag(),
			lumpcli.YesFlag(),
			lumpcli.BoolFlag("json", "print an event a line"),
		}),
		Action: func(c *cli.Context) (err error) {
			req := request{queue: c.String("queue"), parallel: c.Int("parallel"), lostAfter: c.Duration("lost-after")}
			if req.lostAfter < time.Second {
				return invalidf("--lost-after is %s, and must be 1s or more", req.lostAfter)
			}
			if req.flags, err = lumpcli.Overrides(c); err != nil {
				return err
			}
			if req.options, err = lumpcli.RunOptions(c); err != nil {
				return err
			}
			req.options.Confirm = p.Confirmation(c)
			return p.withConsole(c, req.flags, func(con *console) error { return con.run(c.Context, req) })
		},
	}
}

func (p program) statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "show the run, and which worker has which branch", ArgsUsage: "LUMP",
		Flags: []cli.Flag{profileFlag(), lumpcli.BoolFlag("json", "print one JSON object")},
		Action: func(c *cli.Context) error {
			return p.withConsole(c, lumpfile.Overrides{}, func(con *console) error {
				con.display = ui.New(ui.Options{Results: p.Stdout, Progress: p.Stderr})
				o, err := con.overview(c.Context)
				switch {
				case err != nil:
					return err
				case c.Bool("json"):
					return ui.WriteJSON(p.Stdout, o)
				}
				return o.write(p.Stdout)
			})
		},
	}
}

func (p program) cancelCommand() *cli.Command {
	return &cli.Command{
		Name: "cancel", Usage: "stop the run, after its teardowns", ArgsUsage: "LUMP",
		Flags: []cli.Flag{profileFlag()},
		Action: func(c *cli.Context) error {
			return p.withConsole(c, lumpfile.Overrides{}, func(con *console) error {
				cancelled, err := con.cancel(c.Context)
				if err != nil {
					return err
				}
				text := ": not running.\n"
				if cancelled {
					text = ": cancelled. Finished work is kept, and the next run goes on from it.\n"
				}
				_, err = io.WriteString(p.Stdout, con.loaded.Lump.Name+text)
				return err
			})
		},
	}
}

// withConsole loads the lump that the command names, and connects to the server.
func (p program) withConsole(c *cli.Context, flags lumpfile.Overrides, use func(*console) error) (err error) {
	if err := lumpcli.NeedArgs(c, 1, 1); err != nil {
		return err
	}
	con := new(console)
	if con.project, err = project.Open(c.Context, ".", p.ProjectOptions()); err != nil {
		return err
	}
	defer con.project.Close()
	if con.loaded, err = con.project.Load(c.Context, c.Args().First(), flags); err != nil {
		return err
	}
	con.mailbox = mailbox{con.project.Repo, project.RemoteOf(con.loaded.Lump)}
	url := con.repo.RemoteURL(con.remote)
	if url == "" {
		return invalidf("workers get their work from a git remote, and there is none named %q; add it and push, or use `lump run`", con.remote)
	}
	con.location = locate(url, con.repo.Root())
	con.id = workflowID(con.location, con.loaded.Lump.Name)
	if con.client, err = connect(c.Context, c.String("profile"), slog.DiscardHandler); err != nil {
		return err
	}
	defer con.client.Close()
	con.display = ui.New(ui.Options{
		Results: p.Stdout, Progress: p.Stderr, JSON: c.Bool("json"), Ref: c.Args().First(), Sample: c.Int("sample") > 0, Runner: "lump-fleet",
	})
	defer con.display.Close()
	return use(con)
}
