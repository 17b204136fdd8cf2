// Package status works out where each context of a lump stands from what git
// holds. It is pure: it starts no process, and what it returns never changes.
//
// Start at Derive, which gives a Lump. Evidence.status has the rules.
package status

import "github.com/lump/lump/workspace"

// Status is where a context stands. The engine's type of the same name explains each.
type Status string

// The statuses.
const (
	ToDo         Status = "toDo"
	Blocked      Status = "blocked"
	Failed       Status = "failed"
	Committed    Status = "committed"
	BranchPushed Status = "branchPushed"
	Unchanged    Status = "unchanged"
	Declined     Status = "declined"
	Finished     Status = "finished"
	Reverted     Status = "reverted"
)

// Statuses returns them all.
func Statuses() []Status {
	return []Status{ToDo, Blocked, Failed, Committed, BranchPushed, Unchanged, Declined, Finished, Reverted}
}

// Undone reports whether a context with this status has no result yet.
func (s Status) Undone() bool { return s == ToDo || s == Blocked || s == Failed }

// status ranks the evidence. In a lump that repeats, work that was merged or
// found unchanged does not count, so the context is to do again.
func (ev *Evidence) status(repeat bool) Status {
	switch {
	case ev.hasUnpushedRedo():
		return Committed
	case !repeat && ev.isReverted():
		return Reverted
	case !repeat && ev.isMergedOrDone():
		return Finished
	case ev.LedgerSays(workspace.Declined):
		return Declined
	case ev.hasEmptyMarker():
		return Unchanged
	case !repeat && ev.LedgerSays(workspace.Unchanged):
		return Unchanged
	case ev.Pushed != nil:
		return BranchPushed
	case ev.Unpushed() != nil:
		return Committed
	case ev.LedgerSays(workspace.Failed):
		return Failed
	}
	return ToDo
}

// meetsDependency reports whether the contexts that depend on this one may run.
func (ev *Evidence) meetsDependency(repeat bool) bool {
	switch ev.status(false) {
	case Finished, Unchanged:
		return true
	case Reverted:
		return false
	default:
		return repeat && ev.settled
	}
}

func (ev *Evidence) hasUnpushedRedo() bool {
	marker := ev.Unpushed()
	return marker != nil && marker.Redo != "" && !marker.Empty
}

func (ev *Evidence) isReverted() bool { return ev.Landed && ev.Landing.Reverted }

func (ev *Evidence) isMergedOrDone() bool {
	return ev.Landed || ev.LedgerSays(workspace.Merged, workspace.Done)
}

func (ev *Evidence) hasEmptyMarker() bool {
	if marker := ev.Unpushed(); marker != nil && marker.Empty {
		return true
	}
	return ev.Pushed != nil && ev.Pushed.Commit.Empty
}
