package project

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/repos"
)

// Work is a lump that is ready to be asked and run: an *engine.Engine for one in the
// project's own repository, and a *repos.Set for one that names others.
type Work interface {
	Records

	Plan(context.Context, engine.Selection) (*engine.Plan, error)
	Preview(context.Context, engine.Selection) (*engine.Plan, error)
	Status(context.Context, engine.Selection) (*engine.Plan, error)

	Run(context.Context, engine.RunOptions) (*engine.Summary, error)
	Sync(context.Context, engine.SyncOptions) (*engine.Summary, error)
	Merge(context.Context, engine.MergeOptions) (*engine.Summary, error)
	Close(context.Context, engine.CloseOptions) (*engine.Summary, error)
	FixByHand(ctx context.Context, name string, editor engine.Editor) (*engine.Summary, error)

	Approve(ctx context.Context, seen ...engine.Context) ([]string, error)
	Reject(ctx context.Context, patterns ...string) ([]string, error)
	Done(ctx context.Context, patterns ...string) ([]string, error)
	Reset(ctx context.Context, patterns ...string) ([]string, error)
	Clean(context.Context) ([]string, error)
}

// Records is what this machine has kept of a lump's attempts.
type Records interface {
	Attempts(name string) ([]engine.Attempt, error)
	LastAttempt(engine.Context) (engine.CheckedAttempt, error)
	WritePatches(ctx context.Context, all ...engine.Edits) error
	Mask(text string) string
}

// Work readies any lump. For one with "repos", see also Unreached.
func (p *Project) Work(ctx context.Context, loaded *lumpfile.Loaded, opts engine.Options) (Work, error) {
	if loaded.Repos == nil {
		return p.Engine(loaded, opts)
	}
	if opts.Observe == nil {
		opts.Observe = p.opts.Observe
	}
	options := repos.Options{Home: p.Root, Engine: opts}
	if p.Repo != nil {
		options.HomeGitDir = filepath.Dir(p.Repo.DataDir())
	}
	set, err := repos.Open(ctx, loaded, options)
	if err != nil {
		return nil, err
	}
	p.sets = append(p.sets, set)
	return set, nil
}

// Unreached names the repositories that the project's lumps have had to leave out so far.
// One that fails does not stop the others, but the command as a whole has then failed.
func (p *Project) Unreached() error {
	var errs []error
	for _, set := range p.sets {
		errs = append(errs, set.Err())
	}
	return errors.Join(errs...)
}
