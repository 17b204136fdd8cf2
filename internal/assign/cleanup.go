package assign

import (
	"slices"
	"strings"

	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/workspace"
)

// Cleanup is the changes to local refs that runs which were cut off had no time
// for. They are safe to make in the order of the fields.
type Cleanup struct {
	// Hold are unpushed markers to keep as pending, because their branch is deleted.
	Hold []workspace.Commit
	// Drop are the markers of such a branch whose contexts have another result by now.
	Drop []workspace.Commit
	// Release are the contexts whose pending marker is on a branch already.
	Release []*status.Context
	// Delete has the tips of the local branches to delete, by name.
	Delete map[string]string
}

// PlanCleanup deletes the local branches that are pushed or empty. With merged, it
// also deletes those whose work has reached the base branch. It takes apart those
// that can no longer be pushed as they are.
func PlanCleanup(lump *status.Lump, prefix string, merged bool) Cleanup {
	cleanup := Cleanup{Delete: map[string]string{}}
	isNeeded := func(c workspace.Commit) bool {
		return !lump.OnRemote(c) && (!merged || !isMerged(lump, c))
	}
	for i := range lump.Facts.Branches {
		branch := &lump.Facts.Branches[i]
		if mayDelete(lump.Name, branch, prefix, merged) && !slices.ContainsFunc(branch.Commits, isNeeded) {
			cleanup.Delete[branch.Name] = branch.Tip.ID
		}
	}

	remotes := lump.RemoteBranches()
	for _, branch := range lump.Local {
		if mayTakeApart(lump, branch) && (lostRace(branch, remotes[branch.Name]) || whyOutdated(lump, branch) != "") {
			cleanup.takeApart(lump, branch)
		}
	}

	for _, c := range lump.Contexts {
		if ev := c.Evidence; ev.Pending != nil && ev.Local != nil && cleanup.Delete[ev.Local.Branch.Name] == "" {
			cleanup.Release = append(cleanup.Release, c)
		}
	}
	return cleanup
}

// mayDelete reports whether a branch is a local one of this lump.
func mayDelete(lump string, branch *workspace.Branch, prefix string, merged bool) bool {
	switch {
	case branch.Remote || branch.Foreign && !merged:
		return false
	case strings.HasPrefix(branch.Name, prefix+lump+"/"):
		return true
	case len(branch.Commits) == 0 && !merged:
		// The marker at its tip is one of the base branch, and may be any lump's.
		return false
	}
	return branch.Lump == lump && strings.HasPrefix(branch.Name, prefix)
}

func isMerged(lump *status.Lump, c workspace.Commit) bool {
	return c.Own && lump.EvidenceOf(c).Landed && lump.EvidenceOf(c).Local == nil
}

// mayTakeApart reports whether a local branch is nothing but this lump's markers.
// Those of the redo of a pushed branch belong on that branch and on no other.
func mayTakeApart(lump *status.Lump, branch *workspace.Branch) bool {
	isOthers := func(c workspace.Commit) bool { return !c.Purged && !lump.Owns(c) }
	return !branch.CheckedOut && !isRedoOfPushed(branch) && !slices.ContainsFunc(branch.Commits, isOthers)
}

// takeApart deletes a branch and keeps the markers that still count as pending. The
// planner then puts them on a new branch from the base commit, behind their
// dependencies. A branch with no such marker is never pushed, and may stay.
func (cleanup *Cleanup) takeApart(lump *status.Lump, branch *workspace.Branch) {
	var hold, drop []workspace.Commit
	for _, commit := range branch.Commits {
		for _, c := range lump.ContextsOf(commit) {
			lacksEntry := c.Status == status.Unchanged && commit.Empty && !c.Evidence.LedgerSays(workspace.Unchanged)
			switch {
			case c.Evidence.IsLocalOn(branch) && (c.IsCommittedAs(commit) || lacksEntry):
				hold = append(hold, commit)
			case !commit.Empty && !lump.OnRemote(commit):
				drop = append(drop, commit)
			}
		}
	}
	if len(hold) > 0 {
		cleanup.Hold = append(cleanup.Hold, hold...)
		cleanup.Drop = append(cleanup.Drop, drop...)
		cleanup.Delete[branch.Name] = branch.Tip.ID
	}
}
