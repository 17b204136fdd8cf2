package cli

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/internal/words"
)

func amendFlags() []cli.Flag {
	return append([]cli.Flag{noFetchFlag(), jsonFlag("print one object")}, SettingFlags()...)
}

func (a *App) doneCommand() *cli.Command {
	return &cli.Command{
		Name: "done", Usage: "mark contexts as finished without running them", ArgsUsage: "LUMP CONTEXT...",
		Description: "Example:\n   lump done docs src/a.ts 'src/legacy/**'",
		Flags:       amendFlags(),
		Action:      a.amend(2, (*engine.Engine).Done, "marked finished", "those are all finished already"),
	}
}

func (a *App) resetCommand() *cli.Command {
	return &cli.Command{
		Name: "reset", Usage: "return committed, unchanged, failed and declined contexts to toDo", ArgsUsage: "LUMP [CONTEXT...]",
		Description: "Edits that were not pushed are kept as patches.\n\nExample:\n   lump reset docs\n   lump reset docs src/a.ts",
		Flags:       amendFlags(),
		Action:      a.amend(1, (*engine.Engine).Reset, "reset", "none is committed, unchanged, failed or declined; `lump run --redo` replaces pushed work"),
	}
}

func (a *App) amend(least int, change func(*engine.Engine, context.Context, ...string) ([]string, error), did, whyNone string) cli.ActionFunc {
	return a.inProject(least, -1, func(c *cli.Context, p *Project) error {
		e, err := p.open(c, c.Args().First())
		if err != nil {
			return err
		}
		changed, err := change(e, c.Context, c.Args().Tail()...)
		switch {
		case err != nil:
			return err
		case c.Bool("json"):
			return ui.WriteJSON(a.Stdout, map[string][]string{"contexts": changed})
		case len(changed) == 0:
			a.printf("No context was %s: %s.\n", did, whyNone)
		}
		for _, name := range changed {
			a.printf("%s: %s\n", did, name)
		}
		return nil
	})
}

func (a *App) cleanCommand() *cli.Command {
	return &cli.Command{
		Name: "clean", Usage: "remove idle worktrees and merged local branches, never unpushed work", ArgsUsage: "[LUMP]",
		Description: "Example:\n   lump clean",
		Flags:       amendFlags(),
		Action: a.inProject(0, 1, func(c *cli.Context, p *Project) error {
			refs, err := p.refs(c)
			if err != nil {
				return err
			}
			branches := []string{}
			for _, ref := range refs {
				e, err := p.open(c, ref)
				if err != nil {
					return err
				}
				deleted, err := e.Clean(c.Context)
				if err != nil {
					return err
				}
				branches = append(branches, deleted...)
			}
			worktrees, patches, err := engine.CleanWorktrees(c.Context, p.Repo)
			if err != nil {
				return err
			}
			for _, patch := range patches {
				_, _ = fmt.Fprintln(a.Stderr, "warning: a run was cut off in a worktree; its unfinished edits are saved in", patch)
			}
			if c.Bool("json") {
				return ui.WriteJSON(a.Stdout, struct {
					Worktrees int      `json:"worktrees"`
					Branches  []string `json:"branches"`
				}{worktrees, branches})
			}
			for _, name := range branches {
				a.printf("deleted: %s\n", name)
			}
			a.printf("Removed %s and %s.\n", words.Count(worktrees, "worktree"), words.Count(len(branches), "local branch"))
			return nil
		}),
	}
}
