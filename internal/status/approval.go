package status

import (
	"encoding/json"

	"github.com/lump/lump/workspace"
)

// Approved is the outcome of a review. Its data has, by the name of each context, the
// ID of the patch that a person approved, or "" to take an approval back.
const Approved workspace.Outcome = "approved"

func (s *lumpState) noteApproved(entry *workspace.Entry) {
	if entry.Outcome != Approved {
		return
	}
	var patches map[string]string
	// Data that cannot be read approves nothing.
	_ = json.Unmarshal([]byte(entry.Data), &patches)
	for name, id := range patches {
		s.edit(name).Approved = id
	}
}

// isRejection reports whether an entry declines edits that were never pushed.
func isRejection(entry *workspace.Entry) bool {
	return entry.Outcome == workspace.Declined && entry.Branch == "" && entry.PullRequest == 0
}
