package engine

import "github.com/lump/lump/internal/status"

// Status is where a context stands. It is a function of what git holds.
type Status string

// The statuses. A context can match several, and then has the last of them. The
// one exception is a redo that is not pushed yet, which is always Committed.
const (
	// ToDo has no marker.
	ToDo = Status(status.ToDo)
	// Blocked waits for a dependency.
	Blocked = Status(status.Blocked)
	// Failed did so at its last attempt.
	Failed = Status(status.Failed)
	// Committed has a marker in this clone only.
	Committed = Status(status.Committed)
	// BranchPushed has a marker on a remote lump branch.
	BranchPushed = Status(status.BranchPushed)
	// Unchanged has an empty marker.
	Unchanged = Status(status.Unchanged)
	// Declined had its pull request closed unmerged.
	Declined = Status(status.Declined)
	// Finished is on the base branch, or was said to be done.
	Finished = Status(status.Finished)
	// Reverted was finished, and a revert of that stands.
	Reverted = Status(status.Reverted)
)

// Statuses returns every status, in order of rank.
func Statuses() []Status {
	var all []Status
	for _, s := range status.Statuses() {
		all = append(all, Status(s))
	}
	return all
}

func countStatuses(list []*status.Context) map[Status]int {
	counts := map[Status]int{}
	for _, c := range list {
		counts[Status(c.Status)]++
	}
	return counts
}
