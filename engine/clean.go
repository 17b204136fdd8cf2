package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/lump/lump/workspace"
)

// Clean deletes the lump's local branches that are merged or pushed, and returns
// their names. It never deletes unpushed work, or anything on the remote.
func (e *Engine) Clean(ctx context.Context) ([]string, error) {
	return e.locked(ctx, "clean", func(s *survey) ([]string, error) { return e.tidy(ctx, s, true) })
}

// tidy deletes what a run that was cut off had no time to: local branches that
// are pushed or empty, and held markers that are stacked. With merged, it also
// deletes branches whose work has reached the base branch.
func (e *Engine) tidy(ctx context.Context, s *survey, merged bool) ([]string, error) {
	spent := map[string]string{}
	for _, b := range s.facts.Branches {
		byName := strings.HasPrefix(b.Name, e.lump.BranchPrefix+e.lump.Name+"/")
		// With no commits of its own, a branch's markers may be those of any lump.
		byMarker := b.Lump == e.lump.Name && (len(b.Commits) > 0 || merged) && strings.HasPrefix(b.Name, e.lump.BranchPrefix)
		if b.Remote || !byName && !byMarker || b.HasUpstream && !merged {
			continue
		}
		if !slices.ContainsFunc(b.Commits, func(c workspace.Commit) bool {
			if s.onRemote[c.ID] {
				return false
			}
			return !merged || !c.Own || !s.of(c.Markers[0].Context).landed || s.of(c.Markers[0].Context).local != nil
		}) {
			spent[b.Name] = b.Tip.ID
		}
	}
	var stacked []workspace.Marker
	for _, it := range s.items {
		if it.evidence.pending != nil && it.evidence.local != nil {
			stacked = append(stacked, e.marker(it.Name))
		}
	}
	if err := e.repo.Unhold(ctx, stacked...); err != nil {
		return nil, err
	}
	deleted, err := e.repo.DeleteBranches(ctx, spent)
	if err == nil && len(deleted)+len(stacked) > 0 {
		err = e.refresh(ctx, s)
	}
	return deleted, err
}
