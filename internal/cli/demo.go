package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/internal/scaffold"
	"github.com/lump/lump/internal/words"
)

func (a *App) demoCommand() *cli.Command {
	return &cli.Command{
		Name:        "demo",
		Usage:       "plan and run a lump in a scratch repository, with a stand-in for the agent",
		Description: "Example:\n   lump demo",
		Action: func(c *cli.Context) error {
			if err := NeedArgs(c, 0, 0); err != nil {
				return err
			}
			return a.demo(c)
		},
	}
}

func (a *App) demo(c *cli.Context) error {
	demo, err := scaffold.NewDemo(c.Context)
	if err != nil {
		return fmt.Errorf("make the demo's repository: %w", err)
	}
	// The commands below run in this process, as if they were typed in the demo's folder.
	if err := os.Setenv("XDG_CACHE_HOME", demo.Cache); err != nil {
		return err
	}
	if err := os.Chdir(demo.Project); err != nil {
		return err
	}
	lump, err := os.ReadFile(scaffold.DemoLump)
	if err != nil {
		return err
	}
	a.printf("This demo works in a scratch repository with three shell scripts and a remote.\n")
	a.printf("Its \"agent\" is a scripted stand-in: no model is called, and nothing is paid.\n\n$ cat %s\n%s", scaffold.DemoLump, lump)
	for _, line := range []string{"lump plan describe --prompts --limit 1", "lump run describe", "lump status describe"} {
		a.printf("\n$ %s\n", line)
		if err := a.dispatch(c.Context, a.lump(), strings.Fields(line)); err != nil {
			return err
		}
	}
	a.printf(`
The branches are in %s. To look at them, and go on:

  cd %s
  git log --all --patch --grep=LUMP:
  git merge origin/lump/describe/build && git push
  lump status describe

In a repository of your own, start with: lump init
`, demo.Remote, words.Quote(demo.Project))
	return nil
}
