package project

import (
	"context"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/lumpfile"
)

// Cleaned is what Clean removed.
type Cleaned struct {
	Worktrees int      `json:"worktrees"`
	Branches  []string `json:"branches"`
}

// Clean removes the merged local branches of the given lumps, and then the
// project's idle worktrees.
func (p *Project) Clean(ctx context.Context, refs []string, overrides lumpfile.Overrides, opts engine.Options) (*Cleaned, error) {
	branches := []string{}
	for _, ref := range refs {
		loaded, err := p.Load(ctx, ref, overrides)
		if err != nil {
			return nil, err
		}
		e, err := p.Work(ctx, loaded, opts)
		if err != nil {
			return nil, err
		}
		deleted, err := e.Clean(ctx)
		if err != nil {
			return nil, err
		}
		branches = append(branches, deleted...)
	}
	if p.Repo == nil {
		return &Cleaned{Branches: branches}, nil
	}
	worktrees, patches, err := engine.CleanWorktrees(ctx, p.Repo)
	if err != nil {
		return nil, err
	}
	for _, patch := range patches {
		p.warnf("a run was cut off in a worktree; its unfinished edits are saved in %s", patch)
	}
	return &Cleaned{Worktrees: worktrees, Branches: branches}, nil
}
