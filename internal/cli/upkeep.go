package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/internal/words"
)

// upkeepFlags are those that sync, merge and close share, after a command's own.
func upkeepFlags(own ...cli.Flag) []cli.Flag {
	return slices.Concat(own, narrowingFlags(), SettingFlags(), []cli.Flag{
		BoolFlag("dry-run", "say what would be done, and do nothing"),
		modeFlag(),
		verboseFlag(),
		jsonFlag("print each event as a line of JSON"),
	})
}

func (a *App) syncCommand() *cli.Command {
	return &cli.Command{
		Name:      "sync",
		Usage:     "repair open branches: their conflicts, failed checks and review comments",
		ArgsUsage: "LUMP",
		Description: "It calls an agent only where git or a script cannot do the repair, and leaves alone a branch that is merely behind.\n\n" +
			"Example:\n   lump sync docs --dry-run\n   lump sync docs\n   lump sync docs --pr 12 --note 'Keep the old name as an alias.'",
		Flags: upkeepFlags(
			&cli.StringFlag{Name: "note", Usage: "give the agent the instruction `TEXT`, on each selected branch"},
			countFlag("limit", "repair at most `N` branches", "all"),
			countFlag("jobs", "repair `N` branches at once", "the lump's jobs, or 1", "j"),
			budgetFlag(),
			shardFlag(),
		),
		Action: a.inProject(1, 1, func(c *cli.Context, p *project.Project) error {
			if c.IsSet("note") && strings.TrimSpace(c.String("note")) == "" {
				return usagef(c, "--note is empty")
			}
			return a.keepUp(c, p, p.LoadForRun, func(e project.Work, sel engine.Selection) (*engine.Summary, error) {
				return e.Sync(c.Context, engine.SyncOptions{Selection: sel, Note: c.String("note"), DryRun: c.Bool("dry-run")})
			})
		}),
	}
}

func (a *App) mergeCommand() *cli.Command {
	return &cli.Command{
		Name:        "merge",
		Usage:       "merge the branches that are ready, and delete them",
		ArgsUsage:   "LUMP",
		Description: "A branch is ready when `lump status --branches` says so. If the lump has \"verify\", the branches must pass it together.\n\nExample:\n   lump merge docs --dry-run\n   lump merge docs --method squash --limit 10",
		Flags: upkeepFlags(
			&cli.StringFlag{Name: "method", Usage: "merge by `METHOD`: merge, squash or rebase", DefaultText: "that of upkeep, or merge"},
			countFlag("limit", "merge at most `N` branches", "all"),
			BoolFlag("yes", "do not ask first", "y"),
		),
		Action: a.inProject(1, 1, func(c *cli.Context, p *project.Project) error {
			return a.keepUp(c, p, p.LoadForRun, func(e project.Work, sel engine.Selection) (*engine.Summary, error) {
				return e.Merge(c.Context, engine.MergeOptions{
					Selection: sel,
					Method:    engine.MergeMethod(c.String("method")),
					DryRun:    c.Bool("dry-run"),
					Confirm:   a.confirmBranches(c, "Merge %s?", "merged"),
				})
			})
		}),
	}
}

func (a *App) closeCommand() *cli.Command {
	return &cli.Command{
		Name:        "close",
		Usage:       "close pull requests unmerged, delete their branches, and decline their contexts",
		ArgsUsage:   "LUMP",
		Description: "Say which ones with a flag such as --pr or --context. --all closes them all, and ends the lump.\n\nExample:\n   lump close docs --pr 12\n   lump close docs --all --comment 'We will do this another way.'",
		Flags: upkeepFlags(
			BoolFlag("all", "close every branch, and let no run go on until lump reset"),
			&cli.StringFlag{Name: "comment", Usage: "write `TEXT` on each pull request"},
			BoolFlag("keep-branches", "delete no branch"),
			BoolFlag("yes", "do not ask first", "y"),
		),
		Action: a.inProject(1, 1, func(c *cli.Context, p *project.Project) error {
			question := "Close %s?"
			if c.Bool("all") {
				question = "Close %s, and end the lump in every clone?"
			}
			return a.keepUp(c, p, p.LoadForClose, func(e project.Work, sel engine.Selection) (*engine.Summary, error) {
				return e.Close(c.Context, engine.CloseOptions{
					Selection:    sel,
					All:          c.Bool("all"),
					Comment:      c.String("comment"),
					KeepBranches: c.Bool("keep-branches"),
					DryRun:       c.Bool("dry-run"),
					Confirm:      a.confirmBranches(c, question, "closed"),
				})
			})
		}),
	}
}

// keepUp loads a lump, and shows the work of one of the commands on open branches.
func (a *App) keepUp(c *cli.Context, p *project.Project, loader project.Loader, work func(project.Work, engine.Selection) (*engine.Summary, error)) error {
	overrides, err := Overrides(c)
	if err != nil {
		return err
	}
	sel, err := selection(c)
	if err != nil {
		return err
	}
	mode := c.String("mode")
	if c.Bool("dry-run") {
		// Dedicated mode would reset the clone.
		mode = lumpfile.ModeShared
	}
	loaded, err := loader(c.Context, c.Args().First(), mode, overrides)
	if err != nil {
		return err
	}
	return a.show(c, p, loaded, sel, func(e project.Work) (*engine.Summary, error) { return work(e, sel) })
}

// confirmBranches returns the question before some branches are merged or closed, or nil
// after --yes and where there is no one to ask. format takes their count.
func (a *App) confirmBranches(c *cli.Context, format, done string) func([]engine.OpenBranch) bool {
	const mostShown = 20
	if !a.interactive() || c.Bool("yes") {
		return nil
	}
	return func(branches []engine.OpenBranch) bool {
		var b strings.Builder
		for _, branch := range branches[:min(len(branches), mostShown)] {
			fmt.Fprintf(&b, "  %s (%s) %s\n", branch.Branch, words.Count(len(branch.Contexts), "context"), branch.PullRequest)
		}
		if len(branches) > mostShown {
			fmt.Fprintf(&b, "  and %d more\n", len(branches)-mostShown)
		}
		yes := a.askYesOrNo(c.Context, ui.Printable(b.String())+fmt.Sprintf(format, words.Count(len(branches), "branch")))
		if !yes && !c.Bool("json") {
			a.printf("Nothing was %s.\n", done)
		}
		return yes
	}
}
