package status

import (
	"encoding/json"

	"github.com/lump/lump/workspace"
)

// ByHand is the Version of a marker whose edits a person made.
const ByHand = "hand"

// Confirmed is the outcome of a redo that was not pushed, since it came to the same or
// to nothing. Its data has a VersionChange by the name of each context.
const Confirmed workspace.Outcome = "confirmed"

// VersionChange lets a pushed marker of one version count as one of another.
type VersionChange struct {
	From string `json:"from"`
	To   string `json:"to"`
}

func (s *lumpState) noteConfirmed(entry *workspace.Entry) {
	if entry.Outcome != Confirmed {
		return
	}
	var changes map[string]VersionChange
	// Data that cannot be read confirms nothing.
	_ = json.Unmarshal([]byte(entry.Data), &changes)
	for name, change := range changes {
		s.edit(name).confirmed = change
	}
}

// VersionOf returns the version of the lump that made a context's unmerged edits. It
// is "" if there are none, or if their marker does not tell.
func (l *Lump) VersionOf(c *Context) string {
	switch ev := c.Evidence; {
	case c.Status == Committed:
		return ev.Unpushed().Version
	case c.Status != BranchPushed:
		return ""
	case ev.confirmed.From == ev.Pushed.Commit.Version:
		return ev.confirmed.To
	default:
		return ev.Pushed.Commit.Version
	}
}

// RedoFailedData returns that of a RedoFailed entry, which names the version that was tried.
func RedoFailedData(version string) string {
	if version == "" {
		return ""
	}
	data, _ := json.Marshal(map[string]string{"version": version}) // Text always has a JSON form.
	return string(data)
}

// RedoFailedWith reports whether the context's last redo was by a version of the lump, and failed.
func (c *Context) RedoFailedWith(version string) bool {
	failed := c.Evidence.FailedRedo
	return failed != nil && version != "" && failed.Data == RedoFailedData(version)
}
