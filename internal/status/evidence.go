package status

import (
	"slices"

	"github.com/lump/lump/workspace"
)

// Evidence is what git holds about one context.
type Evidence struct {
	// Landed is set if its marker has reached the base branch, and Landing says how.
	Landed  bool
	Landing workspace.Landing
	// Entry is its latest in the ledger, and Failures counts the failures in a
	// row that end with it.
	Entry    *workspace.Entry
	Failures int
	// FailedRedo is the entry on its last redo, if that failed.
	FailedRedo *workspace.Entry
	// Pushed and Local are its markers on unmerged branches, on the remote and in
	// this clone.
	Pushed, Local *MarkerOnBranch
	// Pending is a marker in this clone that is on no branch yet.
	Pending *workspace.Commit
	// Approved is the ID of the last patch that a person approved for it, or "".
	Approved string

	// name is the longest spelling seen. A marker may shorten a name to a hash.
	name string
	// settled is set if the latest entry, failures aside, says merged, done or unchanged.
	settled bool
	// ledgerKnowsUnchanged is set once the ledger has said unchanged or reset. From
	// then on an empty marker on the remote counts only while the ledger agrees.
	ledgerKnowsUnchanged bool
	// confirmed is the latest that the ledger has for its pushed marker.
	confirmed VersionChange
}

// noEvidence stands for every context that git knows nothing of.
var noEvidence Evidence

// MarkerOnBranch is a marker commit and the branch that it is on.
type MarkerOnBranch struct {
	Branch *workspace.Branch
	Commit *workspace.Commit
}

// LedgerSays reports whether the latest entry has one of the outcomes.
func (ev *Evidence) LedgerSays(outcomes ...workspace.Outcome) bool {
	return ev.Entry != nil && slices.Contains(outcomes, ev.Entry.Outcome)
}

// Unpushed returns the context's marker commit in this clone, or nil.
func (ev *Evidence) Unpushed() *workspace.Commit {
	if ev.Local != nil {
		return ev.Local.Commit
	}
	return ev.Pending
}

// IsLocalOn reports whether the context's unpushed marker is on the branch.
func (ev *Evidence) IsLocalOn(branch *workspace.Branch) bool {
	return ev.Local != nil && ev.Local.Branch == branch
}

// landedSince reports whether the marker reached the base branch, by a squash or
// a rebase, after the branch left it. The branch's copy is then no longer news.
func (ev *Evidence) landedSince(branch *workspace.Branch) bool {
	return ev.Landed && ev.Landing.Age >= 0 && ev.Landing.Age < branch.ForkAge
}

// isMergedFrom reports whether a marker is on its branch only because the branch of
// other, which may be nil, was merged into that one.
func (m *MarkerOnBranch) isMergedFrom(other *MarkerOnBranch) bool {
	return other != nil && m.Commit.ID == other.Commit.ID && len(m.Branch.Commits) > len(other.Branch.Commits)
}

// outranks decides between two local branches that have a context's marker.
func (m *MarkerOnBranch) outranks(other *MarkerOnBranch) bool {
	switch {
	case other == nil:
		return true
	case m.Commit.ID == other.Commit.ID:
		// Both have the same commit, so the longer was made from the shorter, which is lump's.
		return len(m.Branch.Commits) < len(other.Branch.Commits)
	}
	return m.Commit.Redo != "" || other.Commit.Redo == ""
}
