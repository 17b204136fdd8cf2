package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/internal/agent"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/project"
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
		BoolFlag("yes", "ask nothing", "y"),
	}
}

func (a *App) initCommand() *cli.Command {
	return &cli.Command{
		Name:        "init",
		Usage:       "set up .lump in this repository, with a first lump",
		ArgsUsage:   "[NAME]",
		Description: "Run again, it only refreshes the schema and the types.\n\nExample:\n   lump init\n   lump init --skill",
		Flags:       append(newFlags(), BoolFlag("skill", "also write a skill that teaches your coding agent to write, plan and pilot a lump")),
		Action: a.inProject(0, 1, func(c *cli.Context, p *project.Project) error {
			lumps, err := p.List()
			if err != nil {
				return err
			}
			if c.Bool("skill") {
				written, err := scaffold.WriteSkill(p.Root)
				a.wrote(written)
				if err != nil {
					return err
				}
			}
			if len(lumps) == 0 || c.NArg() > 0 {
				return a.newLump(c, p, cmp.Or(c.Args().First(), "first"))
			}
			written, err := scaffold.Init(p.Root)
			a.wrote(written)
			a.advisef("This project has lumps already: `lump list` shows them, and `lump new NAME` adds one.\n")
			return err
		}),
	}
}

func (a *App) newCommand() *cli.Command {
	return &cli.Command{
		Name:      "new",
		Usage:     "write a new lump from a recipe",
		ArgsUsage: "NAME",
		Description: "It writes .lump/lumps/NAME.yaml for you to edit. On a terminal, it asks for what the flags leave open.\n\n" +
			"Example:\n   lump new tests --files 'src/**/*.ts' --prompt 'Add types to @{FILE}.' --verify 'npx tsc --noEmit'",
		Flags:  newFlags(),
		Action: a.inProject(1, 1, func(c *cli.Context, p *project.Project) error { return a.newLump(c, p, c.Args().First()) }),
	}
}

func (a *App) newLump(c *cli.Context, p *project.Project, name string) error {
	var ask scaffold.AskFunc
	if a.interactive() && !c.Bool("yes") {
		ask = func(question, suggestion string) string {
			answer, _ := a.ask(c.Context, fmt.Sprintf("%s\n  [%s] ", question, strings.ReplaceAll(suggestion, "\n", " ")))
			return answer
		}
	}
	added, err := scaffold.Add(c.Context, p, scaffold.Lump{
		Name:    name,
		Recipe:  c.String("recipe"),
		Command: c.String("command"),
		Files:   c.String("files"),
		Prompt:  c.String("prompt"),
		Verify:  c.String("verify"),
	}, ask)
	if added != nil {
		a.wrote(added.Written)
	}
	if err != nil {
		return err
	}
	if preset, ok := agent.Find(added.Lump.Command); ok && !preset.Installed() {
		a.printf("The lump uses %s, which is not installed; install it with: %s\n", preset.Name, preset.Install)
	}
	if added.Lump.Recipe == scaffold.Backlog {
		a.printf("Tasks are read from the base branch, so commit and push them first.\n")
	}
	if added.CouldSandbox {
		a.printf("The sandbox works here: add `sandbox: true` to keep the agent from your credentials and files.\n")
	}
	a.advisef("Next: edit %s, see its prompts with `lump plan %s --prompts --limit 1`,\nand try one context with `lump run %[2]s --limit 1`.\n", added.Path, name)
	return nil
}

func (a *App) wrote(paths []string) {
	for _, path := range paths {
		a.printf("wrote %s\n", path)
	}
}

func (a *App) schemaCommand() *cli.Command {
	return &cli.Command{
		Name:  "schema",
		Usage: "print the JSON Schema of a lump file",
		Description: "With the schema, an editor can complete the keys of a lump file and mark its mistakes.\n\n" +
			"Example:\n   lump schema > .lump/lump.schema.json",
		Flags: []cli.Flag{BoolFlag("types", "print the TypeScript declarations instead")},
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
