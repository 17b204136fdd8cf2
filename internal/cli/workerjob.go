package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/worker"
)

// jobVerb is the hidden command by which the worker runs one lump.
const jobVerb = "__job"

func (a *App) jobCommand() *cli.Command {
	return &cli.Command{
		Name:   jobVerb,
		Hidden: true,
		Flags: []cli.Flag{
			modeFlag(),
			BoolFlag("keep-going", ""),
			&cli.StringFlag{Name: "discovery-branch"},
			BoolFlag("prepared", ""),
			BoolFlag("beside-others", ""),
		},
		Action: func(c *cli.Context) error {
			// Stdin and stdout connect the job to the worker, so all else goes to stderr.
			return worker.Serve(a.Stdin, a.Stdout, func() (worker.Outcome, string) { return unattended(a.Stderr).jobOutcome(c) })
		},
	}
}

// jobArgv returns the command line that jobCommand reads.
func jobArgv(program string, settings worker.Settings, job project.Job) []string {
	return slices.Concat(
		[]string{program, "worker", jobVerb},
		runArgs(settings),
		[]string{fmt.Sprint("--prepared=", job.Prepared), fmt.Sprint("--beside-others=", job.BesideOthers)},
		[]string{"--discovery-branch=" + job.Branch, "--", job.Lump},
	)
}

// runArgs returns those of a worker's settings that reach each run, as flags.
func runArgs(settings worker.Settings) []string {
	return []string{"--mode=" + settings.Mode, fmt.Sprint("--keep-going=", settings.KeepGoing)}
}

// unattended is an App with no one to ask, which prints everything to log.
func unattended(log io.Writer) *App {
	return &App{Stdin: strings.NewReader(""), Stdout: log, Stderr: log}
}

// jobOutcome runs the job, and returns what the exit code of "lump run" would have said.
func (a *App) jobOutcome(c *cli.Context) (outcome worker.Outcome, reason string) {
	err := a.inProject(1, 1, a.runJob)(c)
	if skip, ok := errors.AsType[*project.SkipError](err); ok {
		return worker.Skipped, skip.Reason
	}
	if errors.Is(err, project.ErrNeedsCheckout) {
		return worker.Postponed, err.Error()
	}
	switch a.exit(c.Context, err) {
	case exitOK:
		return worker.OK, ""
	case exitInterrupted:
		return worker.Interrupted, ""
	case exitHeld:
		return worker.Held, err.Error()
	}
	return worker.Failed, err.Error()
}

func (a *App) runJob(c *cli.Context, p *project.Project) error {
	job := project.Job{
		Lump:         c.Args().First(),
		Branch:       c.String("discovery-branch"),
		Prepared:     c.Bool("prepared"),
		BesideOthers: c.Bool("beside-others"),
	}
	loaded, err := p.LoadJob(c.Context, job, c.String("mode"))
	if err != nil {
		return err
	}
	return a.runLoaded(c, p, loaded, engine.RunOptions{KeepGoing: c.Bool("keep-going")})
}
