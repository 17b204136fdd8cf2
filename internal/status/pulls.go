package status

import (
	"cmp"
	"slices"

	"github.com/lump/lump/workspace"
)

// Pull is a pull request as a forge reports it.
type Pull struct {
	Number int
	URL    string
	// Outcome is Merged, Declined, or, for one that is open, Reopened.
	Outcome           workspace.Outcome
	Branch, Head      string
	MergeCommit, Body string
}

// News returns what the ledger does not know yet of the lump's pull requests, as
// entries without a time, oldest pull request first.
func (l *Lump) News(pulls []Pull) []workspace.Entry {
	newestFirst := slices.SortedFunc(slices.Values(pulls), func(a, b Pull) int { return cmp.Compare(b.Number, a.Number) })
	branches := l.RemoteBranches()
	inLedger := l.contextsByPull()
	inNewerPull := map[string]bool{}
	var entries []workspace.Entry
	for _, pull := range newestFirst {
		contexts := inLedger[pull.Number]
		if len(contexts) == 0 {
			contexts = l.contextsIn(pull, branches[pull.Branch])
		}
		entry := workspace.Entry{
			Lump:        l.Name,
			Outcome:     pull.Outcome,
			PullRequest: pull.Number,
			URL:         pull.URL,
			Branch:      pull.Branch,
			Head:        pull.Head,
		}
		if pull.Outcome == workspace.Merged {
			entry.MergeCommit = pull.MergeCommit
		}
		for _, name := range contexts {
			// A context may have had several pull requests. Any can finish it, but
			// only the newest can decline it.
			key := l.state.key(name)
			if pull.Outcome == workspace.Merged || !inNewerPull[key] {
				entry.Contexts = append(entry.Contexts, name)
			}
			inNewerPull[key] = true
		}
		if len(contexts) > 0 && pull.Outcome != l.recordedOutcome(pull.Number) {
			entries = append(entries, entry)
		}
	}
	slices.Reverse(entries)
	return entries
}

// recordedOutcome takes a pull request that the ledger has no word of for open.
func (l *Lump) recordedOutcome(number int) workspace.Outcome {
	if last := l.state.pulls[number]; last != nil {
		return last.Outcome
	}
	return workspace.Reopened
}

// contextsByPull returns the contexts of the pull requests whose bodies could not
// list them all.
func (l *Lump) contextsByPull() map[int][]string {
	listed := map[int][]string{}
	for _, entry := range l.Facts.Ledger {
		if entry.Lump == l.Name && entry.Outcome == workspace.Opened {
			listed[entry.PullRequest] = entry.Contexts
		}
	}
	return listed
}

// contextsIn reads a pull request's contexts from its body. If someone has edited
// the markers out of that, it reads its branch, which is nil once it is deleted.
func (l *Lump) contextsIn(pull Pull, branch *workspace.Branch) []string {
	markers := workspace.ParseMarkers(pull.Body)
	if len(markers) == 0 && branch != nil && branch.Tip.ID == pull.Head {
		for _, commit := range branch.Commits {
			markers = append(markers, commit.Markers...)
		}
	}
	var contexts []string
	for _, marker := range markers {
		if marker.Lump == l.Name {
			contexts = append(contexts, marker.Context)
		}
	}
	return contexts
}
