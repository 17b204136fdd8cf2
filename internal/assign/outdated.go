package assign

import (
	"fmt"
	"slices"

	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/workspace"
)

// whyOutdated says why a local branch must not be pushed as it is, or returns "".
// Between the run that made a branch and the one that pushes it, days may pass.
func whyOutdated(lump *status.Lump, branch *workspace.Branch) string {
	for _, commit := range slices.Backward(branch.Commits) {
		if commit.Purged {
			return fmt.Sprintf("it has the commit %.10s, which was taken off the base branch", commit.ID)
		}
	}
	// The redo of a pushed branch has copies of pushed markers, and may lack some of
	// them for now. Its lease keeps it from being pushed if that branch has changed.
	if isRedoOfPushed(branch) {
		return ""
	}
	has := lump.ContextsOn(branch)
	isOnBranch := make(map[*status.Context]bool, len(has))
	for _, c := range has {
		isOnBranch[c] = true
	}
	for _, commit := range branch.Commits {
		for _, c := range lump.ContextsOf(commit) {
			if isSuperseded(lump, c, commit) {
				return fmt.Sprintf("it has edits for %s, which has been dealt with elsewhere", c.Name)
			}
			for _, name := range c.WaitsFor {
				if !isOnBranch[lump.Named(name)] {
					return fmt.Sprintf("it has %s without %s, which that depends on", c.Name, name)
				}
			}
		}
	}
	return ""
}

func isRedoOfPushed(branch *workspace.Branch) bool {
	return slices.ContainsFunc(branch.Commits, func(c workspace.Commit) bool { return !c.Purged && status.Lease(&c) != "" })
}

// isSuperseded reports whether a context has come by another result than the edits
// of a commit on a local branch.
func isSuperseded(lump *status.Lump, c *status.Context, commit workspace.Commit) bool {
	switch {
	case commit.Empty:
		return false
	case lump.OnRemote(commit):
		return c.Status != status.BranchPushed
	}
	return !c.IsCommittedAs(commit)
}

// lostRace reports whether another clone has pushed a branch of the same name as a
// local one. namesake is the remote's branch of that name, or nil.
func lostRace(branch, namesake *workspace.Branch) bool {
	if namesake == nil || len(namesake.Commits) == 0 {
		return false
	}
	return !slices.ContainsFunc(branch.Commits, func(c workspace.Commit) bool { return c.ID == namesake.Tip.ID })
}
