package cli

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/workspace"
)

//go:embed all:demo
var demoFiles embed.FS

func (a *App) demoCommand() *cli.Command {
	return &cli.Command{
		Name: "demo", Usage: "plan and run a lump in a scratch repository, with a stand-in for the agent",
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
	dir, err := os.MkdirTemp("", "lump-demo-")
	if err != nil {
		return err
	}
	project, remote := filepath.Join(dir, "project"), filepath.Join(dir, "remote.git")
	files, err := fs.Sub(demoFiles, "demo")
	if err == nil {
		err = os.CopyFS(project, files)
	}
	if err == nil {
		err = workspace.Create(c.Context, project, remote)
	}
	if err == nil {
		// All that the demo makes, worktrees too, goes when its folder does.
		err = os.Setenv("XDG_CACHE_HOME", filepath.Join(dir, "cache"))
	}
	if err == nil {
		err = os.Chdir(project)
	}
	if err != nil {
		return fmt.Errorf("make the demo's repository: %w", err)
	}

	const path = ".lump/lumps/describe/lump.yaml"
	lump, err := fs.ReadFile(files, path)
	if err != nil {
		return err
	}
	a.printf("This demo works in a scratch repository with three shell scripts and a remote.\n")
	a.printf("Its \"agent\" is a scripted stand-in: no model is called, and nothing is paid.\n\n$ cat %s\n%s", path, lump)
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
`, remote, ui.Quote(project))
	return nil
}
