package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/internal/worker"
)

func (a *App) workerCommand() *cli.Command {
	start := func() []cli.Flag {
		return []cli.Flag{
			&cli.StringFlag{Name: "cron", Usage: "run the lumps on `SCHEDULE`", DefaultText: "every five minutes"},
			BoolFlag("now", "run them once at the start, too"),
			BoolFlag("foreground", "stay in this process and print the log, for systemd or a container"),
			BoolFlag("keep-going", "drop a failed context and go on with its lump", "k"),
			modeFlag(),
		}
	}
	stop := func() []cli.Flag {
		return []cli.Flag{
			BoolFlag("wait", "let the lump that runs finish first"),
			BoolFlag("force", "interrupt the lump that runs; its teardowns run, and its commits stay"),
		}
	}
	return &cli.Command{
		Name:  "worker",
		Usage: "run the project's lumps on a schedule",
		Description: "The worker is a background process that runs each lump of this project at the times that you give.\n\n" +
			"Example:\n   lump worker start --cron '0 3 * * *'\n   lump worker status",
		Subcommands: []*cli.Command{{
			Name:        "start",
			Usage:       "start the worker in the background",
			Flags:       start(),
			Description: "Example:\n   lump worker start --cron '@every 1h' --now\n   lump worker start --foreground",
			Action:      withWorker(a.startWorker),
		}, {
			Name:        "stop",
			Usage:       "stop the worker, which takes --wait or --force while it runs a lump",
			Flags:       stop(),
			Description: "Example:\n   lump worker stop --wait",
			Action:      withWorker(a.stopWorker),
		}, {
			Name:        "restart",
			Usage:       "stop the worker, and start it with the settings that it had",
			Flags:       slices.Concat(stop(), start()),
			Description: "Example:\n   lump worker restart --wait --cron @hourly",
			Action:      withWorker(a.startWorker),
		}, {
			Name:        "status",
			Usage:       "show what the worker does, and how its last round of the lumps went",
			Flags:       []cli.Flag{jsonFlag("print one JSON object")},
			Description: "Example:\n   lump worker status --json",
			Action:      withWorker(a.workerStatus),
		}, {
			Name:        "logs",
			Usage:       "print the end of the worker's log",
			Flags:       []cli.Flag{countFlag("lines", "print the last `N` lines", fmt.Sprint(logLines), "n"), BoolFlag("follow", "go on printing until Ctrl+C", "f")},
			Description: "Example:\n   lump worker logs --follow",
			Action:      withWorker(a.workerLogs),
		}, a.jobCommand()},
	}
}

// withWorker reads no settings, so that a mistake in them cannot keep a worker from being stopped.
func withWorker(action func(*cli.Context, worker.Control, worker.State) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		if err := NeedArgs(c, 0, 0); err != nil {
			return err
		}
		root, repo, err := project.OpenHome(c.Context, ".")
		if err != nil {
			return err
		}
		defer repo.Close()
		control := worker.Control{Root: root, Repo: repo}
		state, err := control.State()
		if err != nil {
			return err
		}
		return action(c, control, state)
	}
}

// startWorker serves start and restart. It checks the settings before it stops anything.
func (a *App) startWorker(c *cli.Context, control worker.Control, state worker.State) error {
	restart := c.Command.Name == "restart"
	settings := worker.Settings{Cron: worker.DefaultCron}
	if restart && state.Settings.Cron != "" {
		settings = state.Settings
	}
	settings = withWorkerFlags(c, settings)
	if err := settings.Check(c.Context, control.Root); err != nil {
		return err
	}
	program, err := os.Executable()
	switch {
	case err != nil:
		return err
	case state.Running && !restart:
		return fmt.Errorf("%w already, as process %d; `lump worker restart` starts it afresh", worker.ErrBusy, state.PID)
	case state.Running:
		if err := a.stopWorker(c, control, state); err != nil {
			return err
		}
	}
	if c.Bool("foreground") {
		w := &worker.Worker{
			Root:     control.Root,
			Repo:     control.Repo,
			Settings: settings,
			Now:      c.Bool("now"),
			Echo:     a.Stdout,
			Command:  func(job project.Job) []string { return jobArgv(program, settings, job) },
		}
		return w.Run(c.Context)
	}
	argv := []string{program, "worker", "start", "--foreground", "--cron=" + settings.Cron, fmt.Sprint("--now=", c.Bool("now"))}
	started, err := control.Start(c.Context, append(argv, runArgs(settings)...))
	if err != nil {
		return err
	}
	a.advisef("%sNext: lump worker logs --follow\n", describeWorker(started))
	return nil
}

// withWorkerFlags returns settings as the flags that were given change them.
func withWorkerFlags(c *cli.Context, settings worker.Settings) worker.Settings {
	if c.IsSet("cron") {
		settings.Cron = c.String("cron")
	}
	if c.IsSet("mode") {
		settings.Mode = c.String("mode")
	}
	if c.IsSet("keep-going") {
		settings.KeepGoing = c.Bool("keep-going")
	}
	return settings
}

func (a *App) stopWorker(c *cli.Context, control worker.Control, state worker.State) error {
	manner := worker.Wait
	switch {
	case c.Bool("wait") && c.Bool("force"):
		return usagef(c, "--wait and --force contradict each other")
	case !state.Running:
		a.printf("The worker is not running.\n")
		return nil
	case c.Bool("force"):
		manner = worker.Force
	case state.Tick != nil && !c.Bool("wait"):
		return fmt.Errorf("%w %s; --wait lets that finish, and --force interrupts it and keeps its commits", worker.ErrBusy, currentWork(state))
	case state.Tick != nil:
		_, _ = fmt.Fprintf(a.Stderr, "Waiting for %s to finish.\n", ui.Printable(currentWork(state)))
	}
	if err := control.Stop(c.Context, state, manner); err != nil {
		return fmt.Errorf("the worker has not stopped yet: %w; see `lump worker status`", err)
	}
	a.printf("The worker has stopped.\n")
	return nil
}

func currentWork(state worker.State) string {
	if state.Current == nil {
		return "a tick"
	}
	names := []string{state.Current.String()}
	for _, job := range state.AlsoCurrent {
		names = append(names, job.String())
	}
	return strings.Join(names, " and ")
}

func (a *App) workerStatus(c *cli.Context, _ worker.Control, state worker.State) error {
	if c.Bool("json") {
		return ui.WriteJSON(a.Stdout, state)
	}
	a.advisef("%s", describeWorker(state))
	return nil
}

func describeWorker(s worker.State) string {
	when := func(t time.Time) string { return t.Local().Format(time.DateTime) }
	text := fmt.Sprintf("The worker runs in %s as process %d, with the schedule %q.\n", s.Root, s.PID, s.Settings.Cron)
	switch {
	case s.Killed:
		text = "The worker is not running: it was killed. `lump worker restart` goes on where it was.\n"
	case !s.Running:
		text = "The worker is not running; `lump worker start` starts it.\n"
	case s.Tick != nil && s.Stopping:
		text += fmt.Sprintf("It is running %s, and stops after that.\n", currentWork(s))
	case s.Tick != nil:
		text += fmt.Sprintf("It is running %s; the tick began at %s.\n", currentWork(s), when(s.Tick.Started))
	default:
		text += fmt.Sprintf("The next tick is at %s.\n", when(s.Next))
	}
	if last := s.Last; last != nil {
		text += fmt.Sprintf("The last tick, at %s, took %s for %s.\n", when(last.Started), ui.Duration(last.Ended.Sub(last.Started).Seconds()), words.Count(len(last.Results), "lump"))
		if last.Error != "" {
			text += "  cannot list the lumps: " + last.Error + "\n"
		}
		for _, result := range last.Results {
			text += "  " + result.String() + "\n"
		}
	}
	return ui.Printable(text)
}

const logLines = 100

func (a *App) workerLogs(c *cli.Context, control worker.Control, _ worker.State) error {
	lines := logLines
	if c.IsSet("lines") {
		lines = c.Int("lines")
	}
	out := ui.Safe(a.Stdout)
	err := control.Logs(c.Context, out, lines, c.Bool("follow"))
	if errors.Is(err, os.ErrNotExist) {
		a.advisef("No worker has run here; `lump worker start` starts one.\n")
		return nil
	}
	return errors.Join(err, out.Close())
}
