package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/forge"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/workspace"
)

// Project is a repository with its settings.
type Project struct {
	*lumpfile.Project
	Repo *workspace.Repo
	app  *App
}

// OpenProject finds the project that holds dir. Close it when done.
func (a *App) OpenProject(ctx context.Context, dir string) (*Project, error) {
	repo, err := workspace.Open(ctx, dir)
	if err != nil {
		return nil, invalid(err)
	}
	repo.Interactive = a.interactive()
	p := &Project{Repo: repo, app: a}
	return p, p.readSettings()
}

// interactive reports whether there is a person to ask.
func (a *App) interactive() bool {
	return ui.IsTerminal(a.Stdin) && ui.IsTerminal(a.Stderr) && os.Getenv("CI") == ""
}

func (p *Project) readSettings() (err error) {
	if p.Project, err = lumpfile.LoadProject(p.Repo.Root()); err != nil {
		return invalid(err)
	}
	p.Console = p.app.Stderr
	return nil
}

// Close ends the project's git process.
func (p *Project) Close() { p.Repo.Close() }

// Load reads a lump by name or path.
func (p *Project) Load(ctx context.Context, ref string, flags lumpfile.Overrides) (*lumpfile.Loaded, error) {
	loaded, err := lumpfile.Load(ctx, p.Project, ref, flags)
	return loaded, invalid(err)
}

// Engine returns the engine of a loaded lump, with its forge and its neighbours.
// Unless opts says otherwise, notes and warnings go to stderr.
func (p *Project) Engine(loaded *lumpfile.Loaded, opts engine.Options) (*engine.Engine, error) {
	if opts.Observe == nil {
		opts.Observe = ui.New(ui.Options{Results: p.app.Stdout, Progress: p.app.Stderr}).Observe
	}
	opts.Other = func(ctx context.Context, name string) (*engine.Lump, error) {
		other, err := p.Load(ctx, name, lumpfile.Overrides{})
		if errors.Is(err, lumpfile.ErrNotFound) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return other.Lump, nil
	}
	if loaded.Lump.PullRequest != nil {
		opts.Forge = p.forge(loaded)
	}
	return engine.New(p.Repo, loaded.Lump, opts)
}

func (p *Project) forge(loaded *lumpfile.Loaded) engine.Forge {
	remote := cmp.Or(loaded.Lump.Remote, "origin")
	if p.Repo.RemoteURL(remote) == "" {
		return nil
	}
	f, err := forge.New(forge.Config{Remote: p.Repo.RemoteURL(remote), Kind: loaded.Forge.Kind, URL: loaded.Forge.URL})
	if err != nil {
		return unknownForge{invalid(fmt.Errorf("pullRequest: %w", err))}
	}
	return f
}

// unknownForge fails when it is first needed, so that a plan works without one.
type unknownForge struct{ err error }

func (f unknownForge) PullRequests(context.Context, string) ([]engine.PullRequest, error) {
	return nil, f.err
}

func (f unknownForge) CheckOpen(context.Context, string) error { return f.err }

func (f unknownForge) Open(context.Context, engine.NewPullRequest) (engine.PullRequest, error) {
	return engine.PullRequest{}, f.err
}

// inProject returns an action that takes from least to most arguments, and runs
// in the project of the working folder.
func (a *App) inProject(least, most int, action func(*cli.Context, *Project) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		if err := NeedArgs(c, least, most); err != nil {
			return err
		}
		p, err := a.OpenProject(c.Context, ".")
		if err != nil {
			return err
		}
		defer p.Close()
		return action(c, p)
	}
}

// open returns the engine of a lump, as the command's flags set it.
func (p *Project) open(c *cli.Context, ref string) (*engine.Engine, error) {
	flags, err := Overrides(c)
	if err != nil {
		return nil, err
	}
	loaded, err := p.Load(c.Context, ref, flags)
	if err != nil {
		return nil, err
	}
	return p.Engine(loaded, engine.Options{NoFetch: c.Bool("no-fetch")})
}

// refs returns the lump that the command names, or else all of the project's.
func (p *Project) refs(c *cli.Context) ([]string, error) {
	if c.NArg() > 0 {
		return []string{c.Args().First()}, nil
	}
	files, err := p.List()
	refs := make([]string, len(files))
	for i, file := range files {
		refs[i] = file.Name
	}
	return refs, invalid(err)
}

const noLumps = "There are no lumps here yet; `lump init` starts one.\n"
