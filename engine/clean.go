package engine

import (
	"context"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/workspace"
)

// Clean deletes the lump's local branches that are merged or pushed, and returns
// their names. It never deletes unpushed work, or anything on the remote.
func (e *Engine) Clean(ctx context.Context) ([]string, error) {
	// It builds on no branch, so what a stopped run left on one need not hold it up.
	return e.withLock(ctx, e.lock, "clean", func(s *snapshot) ([]string, error) {
		_, deleted, err := e.cleanUp(ctx, s, true)
		return deleted, err
	})
}

// cleanUp carries out assign.PlanCleanup. It returns a snapshot of the result, and
// the names of the branches that it deleted.
func (e *Engine) cleanUp(ctx context.Context, s *snapshot, merged bool) (*snapshot, []string, error) {
	cleanup := assign.PlanCleanup(s.lump, e.lump.BranchPrefix, merged)
	for _, marker := range cleanup.Hold {
		if err := e.repo.Hold(ctx, marker); err != nil {
			return nil, nil, err
		}
	}
	for _, marker := range cleanup.Drop {
		name := s.lump.Find(marker.Markers[0].Context).Name
		if err := e.keepEditsOf(ctx, name, marker, "it was dealt with elsewhere, so this clone's edits are not pushed; they are kept in "); err != nil {
			return nil, nil, err
		}
	}
	if err := e.releasePending(ctx, cleanup.Release); err != nil {
		return nil, nil, err
	}
	deleted, err := e.repo.DeleteBranches(ctx, cleanup.Delete)
	if err != nil || len(deleted)+len(cleanup.Release) == 0 {
		return s, deleted, err
	}
	s, err = e.refresh(ctx, s)
	return s, deleted, err
}

// releasePending deletes the pending markers of contexts.
func (e *Engine) releasePending(ctx context.Context, contexts []*status.Context) error {
	var markers []workspace.Marker
	for _, c := range contexts {
		markers = append(markers, e.marker(c.Name))
		if c.FormerName != "" {
			markers = append(markers, e.marker(c.FormerName))
		}
	}
	return e.repo.Unhold(ctx, markers...)
}
