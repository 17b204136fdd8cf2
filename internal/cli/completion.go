package cli

import (
	"context"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/agent"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/scaffold"
)

// completeVerb is how a shell asks what may follow the words typed so far.
// urfave/cli's own completion is off, because after "--" it runs the command.
const completeVerb = "__complete"

var completionScripts = map[string]string{
	"bash": `_lump() {
	local word
	COMPREPLY=()
	while IFS= read -r word; do COMPREPLY+=("$word"); done < <("$1" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _lump lump lump-plan
`,
	"zsh": `#compdef lump lump-plan
_lump() {
	local -a found
	found=(${(f)"$(${words[1]} __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
	compadd -a found || _files
}
if [[ $funcstack[1] == _lump ]]; then _lump "$@"; else compdef _lump lump lump-plan; fi
`,
	"fish": `function __lump_complete
	set -l words (commandline -opc)
	set -l last (commandline -ct)
	command $words[1] __complete $words[2..] "$last" 2>/dev/null
end
complete -c lump -f -a '(__lump_complete)'
complete -c lump-plan -f -a '(__lump_complete)'
`,
}

func (a *App) completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print the completion script of a shell",
		ArgsUsage: "bash|zsh|fish",
		Description: "Put the command into your shell's startup file. It completes the names of lumps and contexts too.\n\n" +
			"Example:\n   source <(lump completion bash)\n   lump completion fish | source",
		Action: func(c *cli.Context) error {
			if err := NeedArgs(c, 1, 1); err != nil {
				return err
			}
			script, ok := completionScripts[c.Args().First()]
			if !ok {
				return usagef(c, "there is no completion for %q, only for bash, zsh and fish", c.Args().First())
			}
			a.printf("%s", script)
			return nil
		},
	}
}

// complete prints the words that the last of typed may become.
func (a *App) complete(ctx context.Context, app *cli.App, typed []string) {
	if len(typed) == 0 {
		return
	}
	command := &cli.Command{Flags: app.Flags, Subcommands: app.Commands, ArgsUsage: app.ArgsUsage}
	partial := typed[len(typed)-1]
	flag := "" // The flag whose value comes next.
	var args []string
	for _, word := range typed[:len(typed)-1] {
		switch sub := commandNamed(command.Subcommands, word); {
		case flag != "" && word != "=": // Bash makes three words of --flag=value.
			flag = ""
		case strings.HasPrefix(word, "-"):
			if takesValue(command.Flags, word) {
				flag = strings.TrimLeft(word, "-")
			}
		case sub != nil && len(args) == 0:
			command = sub
		case flag == "":
			args = append(args, word)
		}
	}
	for _, word := range candidates(ctx, command, args, flag, partial) {
		if strings.HasPrefix(word, partial) {
			a.printf("%s\n", word)
		}
	}
}

// candidates returns what may stand next in a command: the value of flag if that is
// not "", and otherwise a flag, an argument or a subcommand.
func candidates(ctx context.Context, command *cli.Command, args []string, flag, partial string) (words []string) {
	usage := strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(command.ArgsUsage))
	wanted := ""
	if len(args) < len(usage) {
		wanted = usage[len(args)]
	} else if len(usage) > 0 && strings.HasSuffix(usage[len(usage)-1], "...") {
		wanted = usage[len(usage)-1]
	}
	switch {
	case flag == "command":
		for _, preset := range agent.Presets() {
			words = append(words, preset.Name)
		}
	case flag != "" && flag != "context":
		return map[string][]string{
			"workspace": {"worktree", "branch", "inplace"},
			"mode":      {lumpfile.ModeShared, lumpfile.ModeDedicated},
			"format":    {"html", "markdown", "json"},
			"recipe":    scaffold.Recipes(),
		}[flag]
	case flag == "" && strings.HasPrefix(partial, "-"):
		for _, f := range command.Flags {
			words = append(words, "--"+f.Names()[0])
		}
	case len(args) > 0 && (flag == "context" || strings.HasPrefix(wanted, "CONTEXT")):
		return lumpsOrContexts(ctx, args[0])
	case wanted == "LUMP":
		return lumpsOrContexts(ctx, "")
	case strings.Contains(wanted, "|"):
		return strings.Split(wanted, "|")
	case len(args) == 0:
		for _, sub := range command.VisibleCommands() {
			words = append(words, sub.Name)
		}
	}
	return words
}

// lumpsOrContexts returns a lump's contexts, or with no lump the project's lumps. Whatever
// goes wrong, there is just nothing to offer.
func lumpsOrContexts(ctx context.Context, lump string) (names []string) {
	p, err := project.OpenAnywhere(ctx, ".", project.Options{})
	if err != nil {
		return nil
	}
	defer p.Close()
	if lump == "" {
		files, _ := p.List()
		for _, file := range files {
			if engine.CheckName(file.Name) == nil {
				names = append(names, file.Name)
			}
		}
		return names
	}
	loaded, err := p.Load(ctx, lump, lumpfile.Overrides{})
	if err != nil {
		return nil
	}
	e, err := p.Engine(loaded, engine.Options{})
	if err != nil {
		return nil
	}
	if plan, err := e.Plan(ctx, engine.Selection{}); err == nil {
		for _, c := range plan.Contexts {
			names = append(names, c.Name)
		}
	}
	return names
}
