package engine

import (
	"context"
	"slices"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/workspace"
)

// acceptRebases returns a snapshot in which those of the wanted open branches that were
// only rebased hold lump's own commits again, so that assign.ForeignCommit finds none.
// That takes up to a hundred merges for a branch whose marker a person has amended, so
// only work that is about to rewrite a branch asks for it.
func (e *Engine) acceptRebases(ctx context.Context, s *snapshot, isWanted func(*workspace.Branch) bool) (*snapshot, error) {
	facts := *s.lump.Facts
	facts.Branches = slices.Clone(facts.Branches)
	accepted := false
	for i := range facts.Branches {
		branch := &s.lump.Facts.Branches[i]
		if assign.ForeignCommit(branch) == nil || !s.lump.IsOpen(branch) || !isWanted(branch) {
			continue
		}
		var err error
		facts.Branches[i], err = e.repo.AcceptRebase(ctx, *branch)
		if err != nil {
			return nil, err
		}
		accepted = accepted || assign.ForeignCommit(&facts.Branches[i]) == nil
	}
	if !accepted {
		return s, nil
	}
	next := *s
	next.lump = s.lump.With(&facts)
	return &next, nil
}
