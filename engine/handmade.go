package engine

import (
	"strings"

	"github.com/lump/lump/internal/upkeep"
	"github.com/lump/lump/workspace"
)

// fetchPrefix is the prefix of the remote's branches whose markers count.
func (e *Engine) fetchPrefix() string {
	if e.lump.HandmadeBranches {
		return ""
	}
	return e.scanPrefix()
}

// ownFolder is what the lump's branches start with, unless Lump.Branch names them.
func (e *Engine) ownFolder() string { return e.lump.BranchPrefix + e.lump.Name + "/" }

// markHandmade tells people's branches from the lump's where no prefix does: one of
// the lump's is named as such, or begins with a commit that lump wrote.
func (e *Engine) markHandmade(facts *workspace.Facts) {
	if !e.lump.HandmadeBranches || !e.lump.UnprefixedBranches {
		return
	}
	for i := range facts.Branches {
		if branch := &facts.Branches[i]; branch.Remote && !strings.HasPrefix(branch.Name, e.ownFolder()) {
			branch.Foreign = len(branch.Commits) == 0 || !upkeep.BeganAsLumps(branch.Commits[0])
		}
	}
}

// countOpen returns how many branches count against Lump.MaxOpenBranches.
func (e *Engine) countOpen(s *snapshot) int { return len(s.lump.Open) + e.countUnmarked(s) }

func (e *Engine) countUnmarked(s *snapshot) int {
	if !e.lump.HandmadeBranches {
		return 0
	}
	return s.lump.CountUnmarked(e.ownFolder())
}
