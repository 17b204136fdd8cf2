package project

import (
	"context"
	"errors"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/forge"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/workspace"
)

// Engine returns the engine of a lump in the project's own repository, where its
// contexts may depend on those of the project's other lumps.
func (p *Project) Engine(loaded *lumpfile.Loaded, opts engine.Options) (*engine.Engine, error) {
	if loaded.Repos != nil {
		return nil, invalidf(`this command works in one repository, and the lump has "repos"`)
	}
	if opts.Observe == nil {
		opts.Observe = p.opts.Observe
	}
	opts.Other = p.otherLump
	return NewEngine(p.Repo, loaded, opts)
}

// NewEngine returns the engine of a lump in any repository, with that repository's
// forge. It reads no settings from the repository.
func NewEngine(repo *workspace.Repo, loaded *lumpfile.Loaded, opts engine.Options) (*engine.Engine, error) {
	opts.Forge = ForgeOf(repo, loaded)
	opts.ForgeKind = forge.KindWithoutAsking(repo.RemoteURL(RemoteOf(loaded.Lump)), loaded.Forge.Kind, loaded.Forge.URL)
	return engine.New(repo, loaded.Lump, opts)
}

// otherLump loads the lump that a dependency such as "other/context" names, or
// returns nil if there is none. The dependency may just as well be a path such as
// "src/a.js", so its first part is looked up as a name and never as a folder.
func (p *Project) otherLump(ctx context.Context, name string) (*engine.Lump, error) {
	file, err := p.Settings.FindByName(name)
	if errors.Is(err, lumpfile.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, Invalid(err)
	}
	other, err := lumpfile.LoadFile(ctx, p.Settings, file, lumpfile.Overrides{})
	if err != nil {
		return nil, Invalid(err)
	}
	if other.Repos != nil {
		return nil, invalidf(`no context can depend on one of %s, which works on other repositories`, name)
	}
	return other.Lump, nil
}

// ForgeOf returns nil if the lump opens no pull requests or has no remote.
func ForgeOf(repo *workspace.Repo, loaded *lumpfile.Loaded) engine.Forge {
	remote := RemoteOf(loaded.Lump)
	if loaded.Lump.PullRequest == nil || repo.RemoteURL(remote) == "" {
		return nil
	}
	return forge.New(forge.Config{Dir: repo.Root(), Remote: remote, Kind: loaded.Forge.Kind, URL: loaded.Forge.URL})
}

// StatusesIn returns the function that answers a lump's own questions about the
// statuses of contexts in a repository.
func StatusesIn(repo *workspace.Repo) lumpfile.StatusFunc {
	return func(ctx context.Context, query lumpfile.StatusQuery) ([]engine.Context, error) {
		// The plan of a lump that lists nothing has just the contexts that git knows of.
		e, err := engine.New(repo, &engine.Lump{
			Name:               query.Lump,
			Contexts:           contexts.List(),
			BaseBranch:         query.BaseBranch,
			Remote:             query.Remote,
			BranchPrefix:       query.BranchPrefix,
			UnprefixedBranches: query.UnprefixedBranches,
			HandmadeBranches:   query.HandmadeBranches,
		}, engine.Options{})
		if err != nil {
			return nil, err
		}
		plan, err := e.Plan(ctx, engine.Selection{})
		if err != nil {
			return nil, err
		}
		return plan.Contexts, nil
	}
}

// Attempts returns this clone's records of a context or a branch, by the name as a
// user types it. It fails if the lump has no such context.
func Attempts(ctx context.Context, e Work, name string) ([]engine.Attempt, error) {
	for _, spelling := range []string{name, contexts.EncodeName(name)} {
		attempts, err := e.Attempts(spelling)
		if err != nil || len(attempts) > 0 {
			return attempts, err
		}
	}
	// With no records, the name is misspelt or has not run. A plan fails for the first.
	_, err := e.Plan(ctx, engine.Selection{Contexts: []string{name}})
	return nil, err
}
