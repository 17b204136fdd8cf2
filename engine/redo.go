package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/lump/lump/workspace"
)

// abandonRedo leaves everything as it was, after a redo that made no marker.
func (l *lane) abandonRedo(ctx context.Context) {
	r := l.r
	l.settle(true)
	if r.places.checkout != nil && l.space != nil {
		if err := l.moveTo(ctx, l.from.Tip); err != nil {
			l.fail(ctx, err)
		}
		if l.from.Remote {
			r.spend(l.name, l.local)
		}
	}
	if l.failure == nil {
		l.failure = l.releaseEarlier(ctx)
	}
	if l.failure != nil {
		r.countFailure(true)
		r.report(BranchResult{Name: l.name, Status: ToDo}, l.failure)
	}
}

// releaseEarlier lets go of the earlier markers of a redo that are back on the branch.
func (l *lane) releaseEarlier(ctx context.Context) error {
	var markers []workspace.Marker
	for _, t := range l.tasks {
		if t.parked && t.commit.ID == "" && t.evidence.local != nil {
			markers = append(markers, l.r.marker(t.Name))
		}
	}
	return l.r.repo.Unhold(ctx, markers...)
}

// restoreRest keeps the earlier edits of the contexts that a redo did not get to.
func (l *lane) restoreRest(ctx context.Context) error {
	has := map[workspace.Marker]bool{}
	for _, c := range l.commits {
		for _, m := range c.Markers {
			has[m.Short()] = true
		}
	}
	var rest []workspace.Commit
	for _, earlier := range append(slices.Clone(l.r.open), l.from) {
		for _, c := range earlier.Commits {
			if earlier.Name == l.name && c.Own && !has[c.Markers[0].Short()] {
				has[c.Markers[0].Short()], rest = true, append(rest, c)
			}
		}
	}
	tip, made, err := l.r.restack(ctx, rest, l.tip)
	if err != nil {
		return fmt.Errorf("the redo cannot go on the branch: %w; redo that context too", err)
	}
	l.tip, l.commits = tip, append(l.commits, made...)
	return nil
}
