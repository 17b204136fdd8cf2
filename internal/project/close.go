package project

import (
	"cmp"
	"context"
	"errors"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/forge"
	"github.com/lump/lump/internal/lumpfile"
)

// Loader loads a lump for a command, as LoadForRun does.
type Loader func(ctx context.Context, ref, mode string, overrides lumpfile.Overrides) (*lumpfile.Loaded, error)

// LoadForClose loads a lump whose branches are to be closed. If its file is gone, the
// project's settings stand in for it, and git alone says which contexts it has.
func (p *Project) LoadForClose(ctx context.Context, ref, mode string, overrides lumpfile.Overrides) (*lumpfile.Loaded, error) {
	_, notFound := p.Settings.Find(ref)
	if !errors.Is(notFound, lumpfile.ErrNotFound) || engine.CheckName(ref) != nil || p.Repo == nil {
		return p.LoadForRun(ctx, ref, mode, overrides)
	}
	settings := p.Settings
	lump := &engine.Lump{
		Name:         ref,
		Contexts:     func(context.Context, contexts.Input) ([]contexts.Context, error) { return nil, nil },
		BaseBranch:   cmp.Or(overrides.BaseBranch, settings.BaseBranch),
		Remote:       settings.Remote,
		BranchPrefix: settings.BranchPrefix,
	}
	e, err := engine.New(p.Repo, lump, engine.Options{})
	if err != nil {
		return nil, err
	}
	known, err := e.Status(ctx, engine.Selection{})
	if err != nil {
		return nil, err
	}
	if len(known.Contexts) == 0 {
		// The name is misspelt, and ending a lump that never was would help no one.
		return nil, Invalid(notFound)
	}
	// Only the file said whether the lump opens pull requests. On a forge, it may have.
	host := forge.New(forge.Config{Dir: p.Repo.Root(), Remote: p.Remote(), Kind: settings.Forge.Kind, URL: settings.Forge.URL})
	if _, err := host.Kind(ctx); err == nil {
		lump.PullRequest = &engine.PullRequestSettings{}
	}
	return &lumpfile.Loaded{Lump: lump, Forge: settings.Forge}, nil
}
