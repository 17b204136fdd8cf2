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
	// Release names the contexts whose pending marker is on a branch already.
	Release []string
	// Delete has the tips of the local branches to delete, by name.
	Delete map[string]string
}

// PlanCleanup deletes the local branches that are pushed or empty. With merged, it
// also deletes those whose work has reached the base branch.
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
		if markers := markersOfLostRace(lump, branch, remotes[branch.Name]); len(markers) > 0 {
			cleanup.Hold = append(cleanup.Hold, markers...)
			cleanup.Delete[branch.Name] = branch.Tip.ID
		}
	}

	for _, c := range lump.Contexts {
		if ev := c.Evidence; ev.Pending != nil && ev.Local != nil && cleanup.Delete[ev.Local.Branch.Name] == "" {
			cleanup.Release = append(cleanup.Release, c.Name)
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

// markersOfLostRace returns the unpushed markers of a local branch that can no
// longer be pushed, because another clone has pushed a branch of the same name or
// some of the same contexts. namesake is the remote's branch of its name, or nil.
func markersOfLostRace(lump *status.Lump, branch, namesake *workspace.Branch) []workspace.Commit {
	if InPersonsHands(branch) {
		return nil
	}
	lost := namesake != nil && len(namesake.Commits) > 0 && !contains(branch, namesake.Tip)
	var markers []workspace.Commit
	for _, commit := range branch.Commits {
		if status.Lease(&commit) != "" {
			return nil
		}
		ev := lump.EvidenceOf(commit)
		if !ev.IsLocalOn(branch) {
			continue
		}
		if ev.PushedElsewhere() {
			lost = true
		} else if c := lump.Find(commit.Markers[0].Context); c != nil && c.Status == status.Committed {
			markers = append(markers, commit)
		}
	}
	if !lost {
		return nil
	}
	return markers
}

func contains(branch *workspace.Branch, commit workspace.Commit) bool {
	return slices.ContainsFunc(branch.Commits, func(c workspace.Commit) bool { return c.ID == commit.ID })
}
