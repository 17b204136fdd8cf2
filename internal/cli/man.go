package cli

import (
	"strings"

	"github.com/urfave/cli/v2"
)

// manVerb makes any of the programs print its manual page, for a release.
const manVerb = "__man"

func (a *App) man(app *cli.App) error {
	// The page is made from Markdown, where an example must be a code block.
	describe := func(text string) string {
		return strings.ReplaceAll(strings.Replace(text, "Example:\n", "Example:\n\n", 1), "\n   ", "\n    ")
	}
	app.Description = describe(app.Description)
	var visit func([]*cli.Command)
	visit = func(commands []*cli.Command) {
		for _, command := range commands {
			command.UsageText = strings.TrimSpace(command.Name+" [options] "+command.ArgsUsage) + "\n\n" + command.Description
			visit(command.Subcommands)
		}
	}
	visit(app.Commands)
	page, err := app.ToManWithSection(1)
	a.printf("%s", page)
	return err
}
