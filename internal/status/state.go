package status

import (
	"cmp"
	"slices"

	"github.com/lump/lump/workspace"
)

// lumpState is the facts about one lump, sorted by context.
type lumpState struct {
	name string
	// evidence is keyed by the context of Marker.Short.
	evidence map[string]*Evidence
	// renamed has, for the key of a context's FormerName, that of its Name.
	renamed map[string]string
	// open are the remote branches that wait for a merge, and local all in this clone.
	open, local []*workspace.Branch
	// onRemote has the commits of all remote branches.
	onRemote map[string]bool
	// pulls has the latest entry on each pull request.
	pulls map[int]*workspace.Entry
	// ends has the entries that say a branch at some head is merged, declined or obsolete.
	ends  map[head]*workspace.Entry
	ended bool
}

// deriveState reads the facts in order of authority, since each kind is judged by
// those before it: the base branch, the ledger, remote branches, then this clone's.
func deriveState(facts *workspace.Facts, lump string, repeat bool, listed []Context) *lumpState {
	s := &lumpState{
		name:     lump,
		evidence: make(map[string]*Evidence, len(facts.Landed)),
		renamed:  map[string]string{},
		onRemote: map[string]bool{},
		pulls:    map[int]*workspace.Entry{},
		ends:     map[head]*workspace.Entry{},
	}
	for i := range listed {
		if c := &listed[i]; c.FormerName != "" {
			s.renamed[s.short(c.FormerName)] = s.short(c.Name)
		}
	}
	s.addRenames(facts.Ledger, listed)
	for key, landing := range facts.Landed {
		if key.Lump == lump {
			s.addLanding(key.Context, landing)
		}
	}
	for i := range facts.Ledger {
		if entry := &facts.Ledger[i]; entry.Lump == lump {
			s.noteRedo(entry)
			s.noteConfirmed(entry)
			s.noteApproved(entry)
			s.addEntry(entry, facts, repeat)
		}
	}
	s.addRemoteBranches(facts, repeat)
	s.addForeignBranches(facts)
	for i := range facts.Branches {
		if branch := &facts.Branches[i]; !branch.Remote && s.hasMarkerOn(branch) {
			s.addLocalBranch(branch)
		}
	}
	for i := range facts.Pending {
		if commit := &facts.Pending[i]; commit.Markers[0].Lump == lump {
			s.edit(commit.Markers[0].Context).Pending = commit
		}
	}
	return s
}

func (s *lumpState) short(name string) string {
	return workspace.Marker{Lump: s.name, Context: name}.Short().Context
}

func (s *lumpState) key(name string) string {
	short := s.short(name)
	return cmp.Or(s.renamed[short], short)
}

func (s *lumpState) isFormerName(name string) bool { return s.renamed[s.short(name)] != "" }

// addLanding keeps the later landing of a context that has one under each of its
// names. A receipt alone has no age, and gives way to a commit.
func (s *lumpState) addLanding(name string, landing workspace.Landing) {
	key := s.key(name)
	if other := s.evidence[key]; other != nil && other.Landing.Age >= 0 && (landing.Age < 0 || other.Landing.Age < landing.Age) {
		return
	}
	s.evidence[key] = &Evidence{name: landing.Context, Landed: true, Landing: landing}
}

// of returns the evidence on a context, by any spelling of its name.
func (s *lumpState) of(name string) *Evidence {
	if ev := s.evidence[s.key(name)]; ev != nil {
		return ev
	}
	return &noEvidence
}

// edit is of for deriveState, which adds to the result.
func (s *lumpState) edit(name string) *Evidence {
	key := s.key(name)
	ev := s.evidence[key]
	if ev == nil {
		ev = new(Evidence)
		s.evidence[key] = ev
	}
	if len(name) > len(ev.name) {
		ev.name = name
	}
	return ev
}

func (s *lumpState) addEntry(entry *workspace.Entry, facts *workspace.Facts, repeat bool) {
	switch entry.Outcome {
	case workspace.Merged, workspace.Declined, workspace.Reopened, Obsoleted:
		if !s.addEnd(entry) {
			return
		}
	case Ended, Resumed:
		s.ended = entry.Outcome == Ended
		return
	case workspace.Unchanged, workspace.Failed, workspace.Done, workspace.Reset:
	default:
		return
	}
	for _, name := range entry.Contexts {
		// Under its former name, the context's steps got a path that does not exist.
		// That they failed says nothing about the context.
		if entry.Outcome == workspace.Failed && s.isFormerName(name) {
			continue
		}
		ev := s.edit(name)
		if !repeat && ev.staysFinishedAfter(entry) {
			continue
		}
		ev.Entry = entry
		if entry.Outcome == workspace.Failed {
			ev.Failures++
			continue
		}
		ev.Failures = 0
		ev.settled = ev.LedgerSays(workspace.Merged, workspace.Done, workspace.Unchanged)
		if ev.LedgerSays(workspace.Unchanged, workspace.Reset) {
			ev.ledgerKnowsUnchanged = true
		}
		ev.addSquash(name, entry, facts)
	}
}

// ClearedByRun is the Cause of a Reset entry that a run writes when a context gets
// edits, to clear an earlier failure. A Reset without it is the user's.
const ClearedByRun = "a run made edits"

// staysFinishedAfter reports whether an entry is passed over because the ledger has
// the context as finished. A run in another clone may have begun before that, and
// end later. And a person who does the work by hand then closes lump's pull request.
func (ev *Evidence) staysFinishedAfter(entry *workspace.Entry) bool {
	switch entry.Outcome {
	case workspace.Failed, workspace.Unchanged:
		return ev.LedgerSays(workspace.Done, workspace.Merged)
	case workspace.Reset:
		return entry.Cause == ClearedByRun && ev.LedgerSays(workspace.Done, workspace.Merged)
	case workspace.Declined, workspace.Reopened:
		return ev.LedgerSays(workspace.Done)
	default:
		return false
	}
}

// addSquash lets the commit that merged a pull request stand for the marker. A
// squash may lose the markers of its message, and can be reverted all the same.
func (ev *Evidence) addSquash(name string, entry *workspace.Entry, facts *workspace.Facts) {
	age, onBase := facts.Ages[entry.MergeCommit]
	_, keptCommits := facts.Ages[entry.Head]
	if !onBase || keptCommits {
		return
	}
	if ev.Landed && ev.Landing.Age >= 0 && ev.Landing.Age <= age {
		return
	}
	ev.Landed = true
	ev.Landing = workspace.Landing{Context: name, Age: age, Reverted: facts.Reverted[entry.MergeCommit], Time: facts.TimeOf(entry.MergeCommit)}
}

// head is a branch at one of its commits.
type head struct{ branch, commit string }

// addEnd takes an entry on what became of a branch or its pull request, and reports
// whether that is news. Two clones may each record that one was closed. The second
// record must not undo what came between, such as a reset.
func (s *lumpState) addEnd(entry *workspace.Entry) bool {
	if isRejection(entry) {
		return true
	}
	at := head{entry.Branch, entry.Head}
	last := s.ends[at]
	if entry.PullRequest != 0 {
		last = s.pulls[entry.PullRequest]
	}
	if last != nil && last.Outcome == entry.Outcome {
		return false
	}
	if entry.PullRequest != 0 {
		s.pulls[entry.PullRequest] = entry
	}
	if last != nil {
		delete(s.ends, head{last.Branch, last.Head})
	}
	if entry.Outcome != workspace.Reopened {
		s.ends[at] = entry
	}
	return true
}

// unmergedMarkers calls each for the lump's markers on a branch that the base
// branch has not taken since.
func (s *lumpState) unmergedMarkers(branch *workspace.Branch, each func(*Evidence, *MarkerOnBranch)) {
	for i := range branch.Commits {
		commit := &branch.Commits[i]
		for _, marker := range commit.Markers {
			if marker.Lump != s.name || commit.Purged {
				continue
			}
			if ev := s.edit(marker.Context); !ev.landedSince(branch) {
				each(ev, &MarkerOnBranch{branch, commit})
			}
		}
	}
}

// hasMarkerOn reports whether a branch has work of this lump. A person may merge
// one lump's branch into another's, so its newest marker need not tell.
func (s *lumpState) hasMarkerOn(branch *workspace.Branch) bool {
	isOurs := func(m workspace.Marker) bool { return m.Lump == s.name }
	hasOurs := func(c workspace.Commit) bool { return slices.ContainsFunc(c.Markers, isOurs) }
	return branch.Lump == s.name || slices.ContainsFunc(branch.Commits, hasOurs)
}

func (s *lumpState) addRemoteBranches(facts *workspace.Facts, repeat bool) {
	var unclosed []*workspace.Branch
	for i := range facts.Branches {
		branch := &facts.Branches[i]
		if !branch.Remote || branch.Foreign {
			continue
		}
		isClosed := false
		for _, commit := range branch.Commits {
			s.onRemote[commit.ID] = true
			isClosed = isClosed || s.ends[head{branch.Name, commit.ID}] != nil
		}
		if !isClosed {
			unclosed = append(unclosed, branch)
			s.unmergedMarkers(branch, (*Evidence).addPushed)
		}
	}
	for _, branch := range unclosed {
		if s.isOpen(branch, repeat) {
			s.open = append(s.open, branch)
		}
	}
}

// addForeignBranches counts the markers that people have pushed on branches of their
// own. Such a branch is never open, so nothing rewrites, merges or deletes it.
func (s *lumpState) addForeignBranches(facts *workspace.Facts) {
	for i := range facts.Branches {
		if branch := &facts.Branches[i]; branch.Remote && branch.Foreign {
			s.unmergedMarkers(branch, func(ev *Evidence, marker *MarkerOnBranch) {
				if ev.Pushed == nil && !ev.wasReset(marker.Commit) {
					ev.Pushed = marker
				}
			})
		}
	}
}

func (ev *Evidence) addPushed(marker *MarkerOnBranch) {
	if !ev.wasReset(marker.Commit) && !marker.isMergedFrom(ev.Pushed) {
		ev.Pushed = marker
	}
}

// wasReset reports whether a pushed marker is an empty one that no longer counts.
func (ev *Evidence) wasReset(marker *workspace.Commit) bool {
	return marker.Empty && ev.ledgerKnowsUnchanged && !ev.LedgerSays(workspace.Unchanged)
}

func (s *lumpState) isOpen(branch *workspace.Branch, repeat bool) bool {
	open := false
	s.unmergedMarkers(branch, func(ev *Evidence, marker *MarkerOnBranch) {
		counts := !ev.wasReset(marker.Commit) && !marker.isMergedFrom(ev.Pushed)
		open = open || counts && ev.awaitsMerge(marker.Commit, repeat)
	})
	return open
}

// awaitsMerge reports whether a pushed marker is a reason to keep its branch open.
func (ev *Evidence) awaitsMerge(marker *workspace.Commit, repeat bool) bool {
	switch {
	case ev.LedgerSays(workspace.Declined):
		return false
	case marker.Redo != "":
		return true
	case marker.Empty:
		return false
	}
	return repeat || !ev.isMergedOrDone()
}

func (s *lumpState) addLocalBranch(branch *workspace.Branch) {
	s.local = append(s.local, branch)
	s.unmergedMarkers(branch, func(ev *Evidence, marker *MarkerOnBranch) {
		if s.onRemote[marker.Commit.ID] {
			return
		}
		// A foreign branch is a person's copy of a remote one, so its markers were
		// pushed once. Only a redo of that remote branch puts unpushed ones there.
		if branch.Foreign && Lease(marker.Commit) == "" {
			return
		}
		if marker.outranks(ev.Local) {
			ev.Local = marker
		}
	})
}

// Lease returns the tip of the remote branch that a marker of a redo may be pushed
// over, or "" for any other marker.
func Lease(marker *workspace.Commit) string {
	if marker.Redo == workspace.RedoNew {
		return ""
	}
	return marker.Redo
}
