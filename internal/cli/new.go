package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/agent"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/scaffold"
	"github.com/lump/lump/internal/script"
)

func newFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "recipe", Usage: "start from `RECIPE`: " + strings.Join(scaffold.Recipes(), ", ")},
		&cli.StringFlag{Name: "files", Usage: "work on the files that match `GLOB`"},
		&cli.StringFlag{Name: "prompt", Usage: "ask the agent for `TEXT`, which may hold {FILE}"},
		&cli.StringFlag{Name: "verify", Usage: "check the work with `SCRIPT`"},
		&cli.StringFlag{Name: "command", Usage: "use the agent `NAME`", DefaultText: "the first that is installed"},
		boolFlag("yes", "ask nothing", "y"),
	}
}

func (a *App) initCommand() *cli.Command {
	return &cli.Command{
		Name: "init", Usage: "set up .lump in this repository, with a first lump", ArgsUsage: "[NAME]",
		Description: "Run again, it only refreshes the schema and the types.\n\nExample:\n   lump init",
		Flags:       newFlags(),
		Action: a.inProject(0, 1, func(c *cli.Context, p *Project) error {
			lumps, err := p.List()
			if err != nil {
				return invalid(err)
			}
			if len(lumps) == 0 || c.NArg() > 0 {
				return a.newLump(c, p, cmp.Or(c.Args().First(), "first"))
			}
			written, err := scaffold.Init(p.Root)
			a.wrote(written)
			a.printf("This project has lumps already: `lump list` shows them, and `lump new NAME` adds one.\n")
			return err
		}),
	}
}

func (a *App) newCommand() *cli.Command {
	return &cli.Command{
		Name: "new", Usage: "write a new lump from a recipe", ArgsUsage: "NAME",
		Description: "Example:\n   lump new tests --files 'src/**/*.ts' --prompt 'Add types to @{FILE}.' --verify 'npx tsc --noEmit'",
		Flags:       newFlags(),
		Action:      a.inProject(1, 1, func(c *cli.Context, p *Project) error { return a.newLump(c, p, c.Args().First()) }),
	}
}

func (a *App) newLump(c *cli.Context, p *Project, name string) error {
	if err := engine.CheckName(name); err != nil {
		return invalid(err)
	}
	lumps, err := p.List()
	if err != nil {
		return invalid(err)
	}
	for _, file := range lumps {
		if file.Name == name {
			return invalid(fmt.Errorf("the lump %s exists, in %s; choose another name", name, file.Path))
		}
	}
	files, err := p.Repo.Tracked(c.Context)
	if err != nil {
		return err
	}
	l := scaffold.Lump{
		Name: name, Recipe: c.String("recipe"), Command: cmp.Or(c.String("command"), p.Command),
		Files: c.String("files"), Prompt: c.String("prompt"), Verify: c.String("verify"),
	}
	if a.interactive() && !c.Bool("yes") {
		a.interview(c.Context, &l, files)
	}
	if err := context.Cause(c.Context); err != nil {
		return err
	}
	l = scaffold.Suggest(l, files)
	if _, err := p.Commands(l.Command); err != nil {
		return invalid(err)
	}
	own, err := scaffold.New(p.Root, l)
	if err != nil {
		return invalid(err)
	}
	shared, err := scaffold.Init(p.Root)
	if a.wrote(append(shared, own...)); err != nil {
		return err
	}
	if preset, ok := agent.Find(l.Command); ok && !preset.Installed() {
		a.printf("The lump uses %s, which is not installed; install it with: %s\n", preset.Name, preset.Install)
	}
	if l.Recipe == scaffold.Backlog {
		a.printf("Tasks are read from the base branch, so commit and push them first.\n")
	}
	a.printf("Next: edit %s, see its prompts with `lump plan %s --prompts --limit 1`,\nand try one context with `lump run %[2]s --limit 1`.\n", own[0], name)
	return nil
}

// interview asks for what the flags left open. An empty answer takes the suggestion.
func (a *App) interview(ctx context.Context, l *scaffold.Lump, files []string) {
	ask := func(question string, field func(*scaffold.Lump) *string) {
		if suggested := scaffold.Suggest(*l, files); *field(l) == "" && ctx.Err() == nil {
			*field(l) = a.ask(ctx, fmt.Sprintf("%s\n  [%s] ", question, strings.ReplaceAll(*field(&suggested), "\n", " ")))
		}
	}
	ask("Which recipe? ("+strings.Join(scaffold.Recipes(), ", ")+")", func(l *scaffold.Lump) *string { return &l.Recipe })
	if l.Recipe != scaffold.Backlog {
		ask("Which files?", func(l *scaffold.Lump) *string { return &l.Files })
	}
	ask("What should the agent do?", func(l *scaffold.Lump) *string { return &l.Prompt })
	if l.Recipe != scaffold.Prompt && l.Recipe != scaffold.RequireArtifact {
		ask("Which command checks the work?", func(l *scaffold.Lump) *string { return &l.Verify })
	}
}

func (a *App) wrote(paths []string) {
	for _, path := range paths {
		a.printf("wrote %s\n", path)
	}
}

func (a *App) schemaCommand() *cli.Command {
	return &cli.Command{
		Name: "schema", Usage: "print the JSON Schema of a lump file",
		Description: "Example:\n   lump schema > .lump/lump.schema.json",
		Flags:       []cli.Flag{boolFlag("types", "print the TypeScript declarations instead")},
		Action: func(c *cli.Context) error {
			if err := NeedArgs(c, 0, 0); err != nil {
				return err
			}
			if c.Bool("types") {
				a.printf("%s", script.Types)
			} else {
				a.printf("%s", lumpfile.Schema())
			}
			return nil
		},
	}
}
