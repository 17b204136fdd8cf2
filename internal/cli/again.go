package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/internal/words"
)

// Again returns what a suggested command must repeat of this one, so that it means the same lump and the same work.
func (a *App) Again(c *cli.Context) ui.Again { return a.againFor(c, c.Args().First()) }

// folderFlags returns the -C flags, as they would be typed again.
func (a *App) folderFlags() string {
	var flags []string
	for _, dir := range a.directories {
		flags = append(flags, "-C", words.Quote(dir))
	}
	return strings.Join(flags, " ")
}

// here returns what every suggested command repeats, whichever lump it is about.
func (a *App) here() ui.Again { return ui.Again{Folder: a.folderFlags()} }

// advisef prints a message that suggests commands.
func (a *App) advisef(format string, args ...any) {
	a.printf("%s", a.here().WithFolder(fmt.Sprintf(format, args...)))
}

func (a *App) againFor(c *cli.Context, ref string) ui.Again {
	again := ui.Again{
		Folder:    a.folderFlags(),
		Lump:      strings.TrimSpace(words.Quote(ref) + " " + given(c, "var", "command", "base", "discovery-branch", "workspace", "repo")),
		Bounds:    given(c, "exclude", "shard"),
		Selectors: given(c, "context", "status", "branch", "pr", "failed", "cause", "outdated"),
		ByName:    given(c, "context", "branch", "pr"),
		Redo:      given(c, "redo"),
		Count:     given(c, "limit", "sample"),
		Pace:      given(c, "jobs", "keep-going", "max-failures", "budget-usd", "mode"),
	}
	if c.App.Name == "lump-fleet" {
		again.Runner = c.App.Name
	}
	return again
}

// given returns those of some flags that the user gave, as they would be typed again.
func given(c *cli.Context, names ...string) string {
	var typed []string
	for _, flag := range c.Command.Flags {
		name := flag.Names()[0]
		if !slices.Contains(names, name) || !c.IsSet(name) {
			continue
		}
		values := []string{fmt.Sprint(c.Value(name))}
		switch flag.(type) {
		case *cli.BoolFlag:
			if c.Bool(name) {
				typed = append(typed, "--"+name)
			}
			continue
		case *cli.StringSliceFlag:
			values = c.StringSlice(name)
		case *cli.IntSliceFlag:
			values = strings.Fields(strings.Trim(fmt.Sprint(c.IntSlice(name)), "[]"))
		}
		for _, value := range values {
			// An empty value means the default, as the worker passes it.
			if value != "" {
				typed = append(typed, "--"+name, words.Quote(value))
			}
		}
	}
	return strings.Join(typed, " ")
}
