package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// manVerb makes any of the programs print its manual page, for a release.
const manVerb = "__man"

// man writes roff itself: urfave/cli's page has no synopsis of a command, no
// example, and no name for a flag's value.
func (a *App) man(app *cli.App) error {
	root := &cli.Command{ArgsUsage: app.ArgsUsage, Flags: app.Flags, Subcommands: app.Commands}
	var page manPage
	page.macro(`TH %s 1 "" lump "User Commands"`, strings.ToUpper(app.Name))
	page.macro("nh\n.ad l\n.SH NAME")
	page.text(app.Name + " - " + app.Usage)
	page.macro("SH SYNOPSIS")
	page.synopsis(app.Name, root)
	page.macro("SH DESCRIPTION")
	page.description(app.Usage, app.Description)
	if len(app.VisibleFlags()) > 0 {
		page.macro("SH OPTIONS")
		page.flags(app.VisibleFlags())
	}
	if len(root.VisibleCommands()) > 0 {
		page.macro("SH COMMANDS")
		page.commands(app.Name, root)
	}
	page.macro("SH EXIT STATUS")
	page.item(fmt.Sprint(exitOK), "Done, or nothing to do.")
	page.item(fmt.Sprint(exitFailed), "A context, a fetch or a push failed.")
	page.item(fmt.Sprint(exitUsage), "Bad usage, or a mistake in a lump file.")
	page.item(fmt.Sprint(exitHeld), "Held by a lock or a budget.")
	page.item(fmt.Sprint(exitInterrupted), "Interrupted.")
	page.macro("SH FILES")
	page.item(".lump/lumps/NAME.yaml", "A lump.")
	page.item(".lump/project.yaml, .lump/local.yaml", "The settings of the project, and of this clone.")
	page.item(".git/lump/", "Logs, prompts and patches. Deleting them loses no finished work.")
	page.macro("SH SEE ALSO")
	others := slices.DeleteFunc([]string{"lump", "lump-plan", "lump-fleet", "lumbergh", "git"}, func(name string) bool { return name == app.Name })
	page.text(strings.Join(others, "(1), ") + "(1)")
	_, err := fmt.Fprint(a.Stdout, page.out.String())
	return err
}

type manPage struct{ out strings.Builder }

func roff(text string) string {
	return strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, `"`, `\(dq`).Replace(text)
}

func (p *manPage) macro(format string, args ...any) { fmt.Fprintf(&p.out, "."+format+"\n", args...) }

// text writes a line of prose. Roff takes a line that starts with a dot for a
// command, so an invisible character goes first.
func (p *manPage) text(line string) { fmt.Fprintf(&p.out, "\\&%s\n", roff(line)) }

func (p *manPage) item(term, meaning string) {
	p.macro("TP\n.B \"%s\"", roff(term))
	p.text(meaning)
}

func (p *manPage) synopsis(name string, c *cli.Command) {
	rest := c.ArgsUsage
	if len(c.VisibleFlags()) > 0 {
		rest = "[OPTIONS] " + rest
	} else if rest == "" && len(c.Subcommands) > 0 {
		rest = "COMMAND [OPTIONS] [ARGUMENTS]"
	}
	fmt.Fprintf(&p.out, "\\fB%s\\fR %s\n", roff(name), roff(strings.TrimSpace(rest)))
}

// description writes the usage as a sentence, then the help, whose indented lines stay as they are.
func (p *manPage) description(usage, help string) {
	p.macro("PP")
	p.text(strings.ToUpper(usage[:1]) + usage[1:] + ".")
	for paragraph := range strings.SplitSeq(help, "\n\n") {
		prose, examples, found := strings.Cut(paragraph, "\n   ")
		p.macro("PP")
		p.text(strings.ReplaceAll(prose, "\n", " "))
		if found {
			p.macro("RS 4\n.nf")
			for example := range strings.SplitSeq(examples, "\n") {
				p.text(strings.TrimPrefix(example, "   "))
			}
			p.macro("fi\n.RE")
		}
	}
}

func (p *manPage) flags(flags []cli.Flag) {
	for _, flag := range flags {
		term, meaning, _ := strings.Cut(flag.String(), "\t")
		// Help shows a flag that may be repeated as "--x V [ --x V ]".
		if first, _, repeats := strings.Cut(term, " [ "); repeats {
			term = first
			meaning += "; may be repeated"
		}
		p.item(term, meaning)
	}
}

func (p *manPage) commands(parent string, of *cli.Command) {
	for _, c := range of.VisibleCommands() {
		name := parent + " " + c.Name
		p.macro("SS %s", roff(name))
		p.synopsis(name, c)
		p.description(c.Usage, c.Description)
		p.flags(c.VisibleFlags())
		p.commands(name, c)
	}
}
