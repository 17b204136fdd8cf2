package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/lump/lump/internal/record"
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
		if b.Remote || !byName && !byMarker || b.Foreign && !merged {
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
	remotes := s.remoteBranches()
	for _, b := range s.local {
		for _, c := range s.stranded(b, remotes[b.Name]) {
			if err := e.repo.Hold(ctx, c); err != nil {
				return nil, err
			}
			spent[b.Name] = b.Tip.ID
		}
	}
	var stacked []workspace.Marker
	for _, it := range s.items {
		if it.evidence.pending != nil && it.evidence.local != nil && spent[it.evidence.local.branch.Name] == "" {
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

// stranded returns the unpushed markers of a branch that lost a race, which need
// another branch: the remote has one of its name, or some of its contexts.
// namesake is the remote's branch of its name, or nil.
func (s *survey) stranded(b, namesake *workspace.Branch) (commits []workspace.Commit) {
	lost := namesake != nil && len(namesake.Commits) > 0 &&
		!slices.ContainsFunc(b.Commits, func(c workspace.Commit) bool { return c.ID == namesake.Tip.ID })
	for _, c := range b.Commits {
		if !c.Own || b.CheckedOut || c.Redo != "" && c.Redo != workspace.RedoNew {
			return nil
		}
		ev := s.of(c.Markers[0].Context)
		if ev.local == nil || ev.local.branch != b {
			continue
		}
		if status := ev.status(false); status == BranchPushed {
			lost = true
		} else if it := s.find(c.Markers[0].Context); it != nil && it.status == Committed {
			commits = append(commits, c)
		}
	}
	if !lost {
		return nil
	}
	return commits
}

// CleanWorktrees removes the worktrees that no run is using, and counts them.
// What a run that was cut off left in one becomes a patch, whose path it returns.
func CleanWorktrees(ctx context.Context, repo *workspace.Repo) (removed int, patches []string, err error) {
	pool, err := repo.Pool(ctx)
	if err != nil {
		return 0, nil, err
	}
	removed, err = pool.Clean(ctx, func(from, to string) error {
		patch, err := keepPatch(ctx, repo, record.Open(repo.DataDir(), "", nil), leftovers, "recovered", from, to)
		patches = append(patches, patch)
		return err
	})
	return removed, patches, err
}
