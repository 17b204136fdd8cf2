package status

import (
	"slices"

	"github.com/lump/lump/workspace"
)

// The outcomes that say something about a branch, a name or the whole lump.
const (
	// Obsoleted ends a branch at a head, because nothing is left to merge. Closing its
	// pull request then declines nothing.
	Obsoleted workspace.Outcome = "obsolete"
	// Renamed has two contexts: one whose branch was open, and the name that it has
	// since the base branch renamed its file.
	Renamed workspace.Outcome = "renamed"
	// Ended stops the lump in every clone, until an entry says Resumed.
	Ended   workspace.Outcome = "ended"
	Resumed workspace.Outcome = "resumed"
)

// IsEnded reports whether the lump was closed as a whole.
func (l *Lump) IsEnded() bool { return l.state.ended }

// addRenames gives contexts the evidence of their earlier names, unless such a name is in use again.
func (s *lumpState) addRenames(ledger []workspace.Entry, listed []Context) {
	for _, entry := range ledger {
		if entry.Lump != s.name || entry.Outcome != Renamed || len(entry.Contexts) != 2 {
			continue
		}
		if slices.ContainsFunc(listed, func(c Context) bool { return c.Name == entry.Contexts[0] }) {
			continue
		}
		from, to := s.key(entry.Contexts[0]), s.short(entry.Contexts[1])
		for earlier, current := range s.renamed {
			if current == from {
				s.renamed[earlier] = to
			}
		}
		s.renamed[from] = to
		delete(s.renamed, to)
	}
}

// HasRenamed reports whether a branch has a marker under a name that its context has lost since.
func (l *Lump) HasRenamed(branch *workspace.Branch) bool {
	return len(l.state.renamed) > 0 && slices.ContainsFunc(branch.Commits, func(commit workspace.Commit) bool {
		return slices.ContainsFunc(commit.Markers, func(marker workspace.Marker) bool {
			return marker.Lump == l.Name && l.state.renamed[l.state.short(marker.Context)] != ""
		})
	})
}

// EntriesByBranch returns the lump's ledger entries that name a branch, oldest first.
func (l *Lump) EntriesByBranch() map[string][]workspace.Entry {
	entries := map[string][]workspace.Entry{}
	for _, entry := range l.Facts.Ledger {
		if entry.Lump == l.Name && entry.Branch != "" {
			entries[entry.Branch] = append(entries[entry.Branch], entry)
		}
	}
	return entries
}

// EndOf returns the entry that says a remote branch was merged, declined or found
// obsolete at its present tip, or nil.
func (l *Lump) EndOf(branch *workspace.Branch) *workspace.Entry {
	return l.state.ends[head{branch.Name, branch.Tip.ID}]
}
