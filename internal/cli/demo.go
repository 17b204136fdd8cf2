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
		Name:  "demo",
		Usage: "take a lump from pilot to merged in a scratch repository, with a stand-in for the agent",
		Description: "It needs only git, costs nothing, and does not touch the repository that you are in.\n\n" +
			"Example:\n   lump demo",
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
	if err := os.Setenv("GIT_PAGER", "cat"); err != nil {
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
	err = a.act(c,
		scene{"A plan shows what would be sent, and costs nothing.", "lump plan describe --prompts --limit 1"},
		scene{"A pilot tries a few contexts, and pushes nothing.", "lump run describe --sample 1"},
		scene{"Read what it did.", "lump diff describe"},
		scene{"The whole run keeps the pilot's work, does the rest, and pushes a branch for each change.", "lump run describe"})
	if err != nil {
		return err
	}
	if err := demo.PushConflict(c.Context); err != nil {
		return fmt.Errorf("change the demo's main branch: %w", err)
	}
	err = a.act(c,
		scene{"Meanwhile, someone has changed src/deploy.sh on main, in the same place as one of the branches.", "lump status describe --branches"},
		scene{"That branch is made again on the new main. The other one is left as it is.", "lump sync describe"},
		scene{"Both are ready now.", "lump merge describe --yes"},
		scene{"Any clone can tell that the work is done.", "lump status describe"})
	if err != nil {
		return err
	}
	a.printf(`
To see the commits:

  cd %s
  git pull && git log --patch --grep=LUMP:

In a repository of your own, start with: lump init
`, words.Quote(demo.Project))
	return nil
}

// scene is a command of the demo, and what is said before it.
type scene struct{ comment, command string }

func (a *App) act(c *cli.Context, scenes ...scene) error {
	for _, s := range scenes {
		a.printf("\n# %s\n$ %s\n", s.comment, s.command)
		if err := a.dispatch(c.Context, a.lump(), strings.Fields(s.command)); err != nil {
			return err
		}
	}
	return nil
}
