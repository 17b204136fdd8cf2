package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/internal/words"
)

func (a *App) cleanCommand() *cli.Command {
	return &cli.Command{
		Name:      "clean",
		Usage:     "remove idle worktrees and merged local branches, never unpushed work",
		ArgsUsage: "[LUMP]",
		Description: "Worktrees are in your cache folder, and the next run makes them again. Nothing on the remote changes.\n\n" +
			"Example:\n   lump clean",
		Flags:  append([]cli.Flag{noFetchFlag(), jsonFlag("print one JSON object")}, SettingFlags()...),
		Action: a.inProject(0, 1, a.clean),
	}
}

func (a *App) clean(c *cli.Context, p *project.Project) error {
	refs, err := namedOrAllLumps(c, p)
	if err != nil {
		return err
	}
	overrides, err := Overrides(c)
	if err != nil {
		return err
	}
	cleaned, err := p.Clean(c.Context, refs, overrides, engine.Options{NoFetch: c.Bool("no-fetch")})
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return ui.WriteJSON(a.Stdout, cleaned)
	}
	for _, name := range cleaned.Branches {
		a.printf("deleted: %s\n", name)
	}
	a.printf("Removed %s and %s.\n", words.Count(cleaned.Worktrees, "worktree"), words.Count(len(cleaned.Branches), "local branch"))
	return nil
}
