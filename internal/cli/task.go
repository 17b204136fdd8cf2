package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/internal/task"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/recipes"
	"github.com/lump/lump/steps"
)

func (a *App) taskCommand() *cli.Command {
	return &cli.Command{
		Name:      "task",
		Usage:     "drive an agent through one task in this checkout, until checks say it is done",
		ArgsUsage: `"TEXT"`,
		Description: "It needs no lump file and makes no branch. The agent works on your files as they are.\n\n" +
			"Example:\n   lump task \"Solve issue 42\"\n   lump task \"Fix the flaky test\" --command claude --max-turns 5",
		Flags: []cli.Flag{
			countFlag("max-turns", "give up after `N` turns", fmt.Sprint(recipes.DefaultMaxTurns)),
			countFlag("loop-threshold", "order a new approach after `N` equal outputs in a row", fmt.Sprint(recipes.DefaultLoopThreshold)),
			&cli.StringFlag{Name: "preamble", Usage: "put `TEXT` before the task, in place of the built-in rules"},
			&cli.StringFlag{Name: "command", Usage: "use the preset or command `NAME` in place of worker.sh"},
			&cli.StringFlag{Name: "escalate", Usage: "let the command `NAME` take over from a loop, or for the last turn"},
			BoolFlag("verbose", "show all that the agent and the hooks print"),
			&cli.BoolFlag{Name: "open-pull-requests", Hidden: true},
		},
		Action: inTaskProject(func(c *cli.Context, p *task.Project) error {
			if c.Bool("open-pull-requests") {
				return a.printOpenPullRequests(c, p)
			}
			return a.runTask(c, p)
		}),
		Subcommands: []*cli.Command{{
			Name:        "init",
			Usage:       "write out the hooks, to edit them",
			Description: "Example:\n   lump task init",
			Action: inTaskProject(func(c *cli.Context, p *task.Project) error {
				if err := NeedArgs(c, 0, 0); err != nil {
					return err
				}
				wrote, err := initTask(c, p, a.Stdout)
				if err == nil && !wrote {
					a.printf("Already initialized\n")
				}
				return err
			}),
		}},
	}
}

func inTaskProject(action func(*cli.Context, *task.Project) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		p, err := task.Open(c.Context, ".")
		if err != nil {
			return project.Invalid(err)
		}
		defer p.Close()
		return action(c, p)
	}
}

func initTask(c *cli.Context, p *task.Project, out io.Writer) (wrote bool, err error) {
	dir, err := p.Init(c.App.Name == "lumbergh")
	if err != nil || dir == "" {
		return false, err
	}
	_, err = fmt.Fprintf(out, "Wrote %s/. Edit the hooks there to change the checks or the agent.\n", dir)
	return true, err
}

func taskFlags(c *cli.Context) (lumpfile.Task, error) {
	if err := NeedArgs(c, 1, 1); err != nil {
		return lumpfile.Task{}, err
	}
	if strings.TrimSpace(c.Args().First()) == "" {
		return lumpfile.Task{}, usagef(c, "the task is empty")
	}
	flags := lumpfile.Task{
		MaxTurns:      c.Int("max-turns"),
		LoopThreshold: c.Int("loop-threshold"),
		Command:       c.String("command"),
		Escalate:      c.String("escalate"),
	}
	if c.IsSet("preamble") {
		flags.Preamble = new(c.String("preamble"))
	}
	return flags, nil
}

func (a *App) runTask(c *cli.Context, p *task.Project) error {
	flags, err := taskFlags(c)
	if err != nil {
		return err
	}
	p.Override(flags)
	if _, err := initTask(c, p, a.Stderr); err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	mask := record.NewMask(os.Environ())
	progress := ui.NewTaskProgress(a.Stderr, mask, c.Bool("verbose"))
	err = p.Run(c.Context, task.Task{Text: c.Args().First(), Program: program, Log: progress, Observe: progress.Observe})
	summary := progress.Close()
	if err == nil {
		a.printf("Done after %s.\n", summary)
		return nil
	}
	if _, unusable := errors.AsType[*task.CommandError](err); unusable {
		return project.Invalid(err)
	}
	// A step's error starts with its place among a lump's steps. The user of a task
	// wrote no steps, so only the cause is shown.
	if failure, ok := errors.AsType[*steps.Error](err); ok {
		return errors.New(mask.String(failure.Err.Error()))
	}
	return err
}

// printOpenPullRequests is called by the built-in hooks. It prints a line for each
// open pull request, only those of a branch if one is named, or else "no forge".
func (a *App) printOpenPullRequests(c *cli.Context, p *task.Project) error {
	open, err := p.OpenPullRequests(c.Context)
	if errors.Is(err, task.ErrNoForge) {
		a.printf("no forge\n")
		return nil
	}
	for _, pr := range open {
		if c.NArg() == 0 || pr.Branch == c.Args().First() {
			a.printf("%s\t%s\t%s\n", pr.URL, pr.Branch, strings.Join(strings.Fields(pr.Title+" "+pr.Body), " "))
		}
	}
	return err
}
