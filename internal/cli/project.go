package cli

import (
	"cmp"
	"errors"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/ui"
)

// ProjectOptions connects a project to the program's streams. Notes and warnings go to stderr.
func (a *App) ProjectOptions() project.Options {
	return project.Options{
		Interactive: a.interactive(),
		Console:     a.Stderr,
		Observe:     ui.New(ui.Options{Results: a.Stdout, Progress: a.Stderr, Again: a.here()}).Observe,
	}
}

// interactive reports whether there is a person to ask.
func (a *App) interactive() bool {
	return ui.IsTerminal(a.Stdin) && ui.IsTerminal(a.Stderr) && os.Getenv("CI") == ""
}

// inProject returns an action that takes from least to most arguments, and runs
// in the project of the working folder.
func (a *App) inProject(least, most int, action func(*cli.Context, *project.Project) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		if err := NeedArgs(c, least, most); err != nil {
			return err
		}
		p, err := project.OpenAnywhere(c.Context, ".", a.ProjectOptions())
		if err != nil {
			return err
		}
		defer p.Close()
		err = action(c, p)
		unreached := p.Unreached()
		// A run's summary, which stands for its error, does not name those repositories.
		if _, shown := errors.AsType[shownError](err); shown && unreached != nil {
			a.printError(unreached)
		}
		return cmp.Or(unlessClosedStdout(err), unreached)
	}
}

// load reads a lump, as the command's flags set it.
func load(c *cli.Context, p *project.Project, ref string) (*lumpfile.Loaded, error) {
	overrides, err := Overrides(c)
	if err != nil {
		return nil, err
	}
	return p.Load(c.Context, ref, overrides)
}

// engineFor returns such a lump, ready to be asked and run.
func engineFor(c *cli.Context, p *project.Project, ref string) (project.Work, error) {
	loaded, err := load(c, p, ref)
	if err != nil {
		return nil, err
	}
	return p.Work(c.Context, loaded, engine.Options{NoFetch: c.Bool("no-fetch")})
}

// namedOrAllLumps returns the lump that the command names, or else all of the project's.
func namedOrAllLumps(c *cli.Context, p *project.Project) ([]string, error) {
	if c.NArg() > 0 {
		return []string{c.Args().First()}, nil
	}
	files, err := p.List()
	refs := make([]string, len(files))
	for i, file := range files {
		refs[i] = file.Name
	}
	return refs, err
}

const noLumps = "There are no lumps here yet; `lump init` starts one.\n"
