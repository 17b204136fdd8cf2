package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/words"
)

// directoryFlag is there for the help. changeDirectory reads it, before any other flag's path counts.
func directoryFlag() cli.Flag {
	return &cli.StringFlag{Name: "C", Usage: "work as if started in `DIR`; it must come first", Action: func(c *cli.Context, _ string) error {
		return usagef(c, "-C must come first")
	}}
}

// changeDirectory follows each -C at the start of args, as git does, and returns the rest.
func (a *App) changeDirectory(args []string) ([]string, error) {
	for ; len(args) > 1 && args[0] == "-C"; args = args[2:] {
		if args[1] == "" {
			continue
		}
		if err := os.Chdir(args[1]); err != nil {
			return nil, project.Invalid(fmt.Errorf("cannot go to the folder that -C names: %w", err))
		}
		a.directories = append(a.directories, args[1])
	}
	return args, nil
}

// drastic are the commands and flags that undo work or pay for it again.
var drastic = []string{"reset", "close", "clean", "done", "merge", "--redo", "--all", "--force", "--reject", "--approve", "--yes"}

// suggest is words.Suggest, but leads to a drastic word only from the same letters in another order or case.
func suggest(word string, known []string) string {
	letters := func(text string) string { return string(slices.Sorted(slices.Values([]rune(strings.ToLower(text))))) }
	return words.Suggest(word, slices.DeleteFunc(known, func(candidate string) bool {
		return slices.Contains(drastic, candidate) && letters(candidate) != letters(word)
	}))
}

// flagsFirst moves a command's flags in front of its arguments. urfave/cli stops
// reading flags at the first argument, so `lump run x --no-push` would push.
func flagsFirst(flags []cli.Flag, commands []*cli.Command, args []string) []string {
	var options, rest []string
	help := false
	for i := 0; i < len(args); i++ {
		arg := args[i]
		switch {
		case arg == "--":
			rest = append(rest, args[i+1:]...)
			i = len(args)
		case arg == "--help" || arg == "-h":
			help = true
		case len(arg) > 2 && arg[0] == '-' && takesValue(flags, arg[:2]) && strings.Trim(arg[2:], "0123456789") == "":
			// The library does not know -j4, which people type for make.
			options = append(options, arg[:2], arg[2:])
		case len(arg) > 1 && arg[0] == '-':
			options = append(options, arg)
			if !takesValue(flags, arg) {
				continue
			}
			i++
			if i == len(args) {
				// The value is missing. The library says so if nothing follows the flag.
				return options
			}
			options = append(options, args[i])
		case len(rest) == 0 && !help && commandNamed(commands, arg) != nil:
			command := commandNamed(commands, arg)
			return slices.Concat([]string{arg}, flagsFirst(command.Flags, command.Subcommands, slices.Concat(options, args[i+1:])))
		default:
			rest = append(rest, arg)
		}
	}
	if help {
		// With an argument, the library would look for help on a command of that name.
		return []string{"--help"}
	}
	return slices.Concat(options, []string{"--"}, rest)
}

func commandNamed(commands []*cli.Command, name string) *cli.Command {
	if i := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(name) }); i >= 0 {
		return commands[i]
	}
	return nil
}

func takesValue(flags []cli.Flag, arg string) bool {
	return slices.ContainsFunc(flags, func(flag cli.Flag) bool {
		documented, ok := flag.(cli.DocGenerationFlag)
		return ok && documented.TakesValue() && slices.Contains(flag.Names(), strings.TrimLeft(arg, "-"))
	})
}

func onUsageError(c *cli.Context, err error, _ bool) error {
	if name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); unknown {
		if name == "C" {
			return usagef(c, "-C must come first")
		}
		var known []string
		for _, flag := range c.Command.Flags {
			known = append(known, "--"+flag.Names()[0])
		}
		return usagef(c, "there is no flag --%s%s", name, suggest("--"+name, known))
	}
	text := strings.NewReplacer("flag -", "--", "flag needs an argument: -", "a value must follow --", ": parse error", "").Replace(err.Error())
	return usagef(c, "%s", text)
}

// chooseCommand is the action of a command that only has subcommands.
func chooseCommand(c *cli.Context) error {
	if c.NArg() == 0 {
		if c.Command.Name == c.App.Name {
			return cli.ShowAppHelp(c)
		}
		return cli.ShowSubcommandHelp(c)
	}
	var known []string
	for _, command := range c.Command.VisibleCommands() {
		known = append(known, command.Name)
	}
	return usagef(c, "there is no command %q%s", c.Args().First(), suggest(c.Args().First(), known))
}

// NeedArgs checks that a command got from least to most arguments; most may be -1.
func NeedArgs(c *cli.Context, least, most int) error {
	usage := c.Command.ArgsUsage
	switch n := c.NArg(); {
	case n < least:
		return usagef(c, "an argument is missing: %s takes %s", c.Command.HelpName, usage)
	case most >= 0 && n > most:
		return usagef(c, "%q is one argument too many", c.Args().Get(most))
	}
	return nil
}
