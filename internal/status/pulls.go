package status

import (
	"cmp"
	"slices"
	"time"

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
	// Retargeted is set if it goes into another branch than the lump's base.
	Retargeted bool
}

// AwaitedPulls returns the numbers of the pull requests that the ledger has as open,
// and the time of its latest word of any pull request.
func (l *Lump) AwaitedPulls() (numbers []int, asOf time.Time) {
	for _, entry := range l.Facts.Ledger {
		if entry.Lump != l.Name || entry.PullRequest == 0 {
			continue
		}
		asOf = entry.Time
		if l.recordedOutcome(entry.PullRequest) == workspace.Reopened {
			numbers = append(numbers, entry.PullRequest)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers), asOf
}

// ListsContextsOf reports whether the ledger, and not its body, tells the contexts of a pull request.
func (l *Lump) ListsContextsOf(number int) bool { return len(l.contextsByPull()[number]) > 0 }

// News returns what the ledger does not know yet of the lump's pull requests, as
// entries without a time, oldest pull request first.
func (l *Lump) News(pulls []Pull) []workspace.Entry {
	newestFirst := slices.SortedFunc(slices.Values(pulls), func(a, b Pull) int { return cmp.Compare(b.Number, a.Number) })
	branches := l.RemoteBranches()
	inLedger := l.contextsByPull()
	newest := l.newestPulls()
	var entries []workspace.Entry
	for _, pull := range newestFirst {
		contexts, wasOpened := inLedger[pull.Number]
		if len(contexts) == 0 {
			contexts = l.contextsIn(pull, branches[pull.Branch])
		}
		entry := workspace.Entry{
			Lump:        l.Name,
			Outcome:     l.outcomeOf(pull),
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
			newest[key] = max(newest[key], pull.Number)
			if entry.Outcome == workspace.Merged || newest[key] == pull.Number {
				entry.Contexts = append(entry.Contexts, name)
			}
		}
		switch {
		case len(contexts) == 0 && !wasOpened:
		case l.recordedOutcome(pull.Number) == Obsoleted && entry.Outcome != workspace.Merged:
		case entry.Outcome != l.recordedOutcome(pull.Number):
			entries = append(entries, entry)
		case !wasOpened && l.state.pulls[pull.Number] == nil:
			// Its number lets later runs find it once its branch is gone.
			entry.Outcome = workspace.Opened
			entry.Contexts = nil
			entries = append(entries, entry)
		}
	}
	slices.Reverse(entries)
	return entries
}

// outcomeOf takes a merge into another branch for a refusal, since the base branch
// lacks the work. Its contexts are finished if that merge reaches the base later.
func (l *Lump) outcomeOf(pull Pull) workspace.Outcome {
	_, reachedBase := l.Facts.Ages[pull.MergeCommit]
	if pull.Outcome == workspace.Merged && pull.Retargeted && !reachedBase && l.recordedOutcome(pull.Number) != workspace.Merged {
		return workspace.Declined
	}
	return pull.Outcome
}

// newestPulls returns, by the key of each context, its highest pull request in the ledger.
func (l *Lump) newestPulls() map[string]int {
	newest := map[string]int{}
	for number, entry := range l.state.pulls {
		for _, name := range entry.Contexts {
			key := l.state.key(name)
			newest[key] = max(newest[key], number)
		}
	}
	return newest
}

// recordedOutcome takes a pull request that the ledger has no word of for open.
func (l *Lump) recordedOutcome(number int) workspace.Outcome {
	if last := l.state.pulls[number]; last != nil {
		return last.Outcome
	}
	return workspace.Reopened
}

// contextsByPull returns the pull requests that the ledger has as opened, with the
// contexts of those whose bodies could not list them all.
func (l *Lump) contextsByPull() map[int][]string {
	listed := map[int][]string{}
	for _, entry := range l.Facts.Ledger {
		if entry.Lump == l.Name && entry.Outcome == workspace.Opened && (len(entry.Contexts) > 0 || listed[entry.PullRequest] == nil) {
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
