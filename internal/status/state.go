package status

import "github.com/lump/lump/workspace"

// lumpState is the facts about one lump, sorted by context.
type lumpState struct {
	name string
	// evidence is keyed by the context of Marker.Short.
	evidence map[string]*Evidence
	// open are the remote branches that wait for a merge, and local all in this clone.
	open, local []*workspace.Branch
	// onRemote has the commits of all remote branches.
	onRemote map[string]bool
	// pulls has the latest entry on each pull request.
	pulls map[int]*workspace.Entry
}

// deriveState reads the facts in order of authority, since each kind is judged by
// those before it: the base branch, the ledger, remote branches, then this clone's.
func deriveState(facts *workspace.Facts, lump string, repeat bool) *lumpState {
	s := &lumpState{
		name:     lump,
		evidence: make(map[string]*Evidence, len(facts.Landed)),
		onRemote: map[string]bool{},
		pulls:    map[int]*workspace.Entry{},
	}
	for key, landing := range facts.Landed {
		if key.Lump == lump {
			s.evidence[key.Context] = &Evidence{name: landing.Context, Landed: true, Landing: landing}
		}
	}
	for i := range facts.Ledger {
		if entry := &facts.Ledger[i]; entry.Lump == lump {
			s.addEntry(entry, facts)
		}
	}
	closed := s.closedHeads()
	for i := range facts.Branches {
		if branch := &facts.Branches[i]; branch.Remote {
			s.addRemoteBranch(branch, closed, repeat)
		}
	}
	for i := range facts.Branches {
		if branch := &facts.Branches[i]; !branch.Remote && branch.Lump == lump {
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

func (s *lumpState) key(name string) string {
	return workspace.Marker{Lump: s.name, Context: name}.Short().Context
}

// of returns the evidence on a context, by either spelling of its name.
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

func (s *lumpState) addEntry(entry *workspace.Entry, facts *workspace.Facts) {
	switch entry.Outcome {
	case workspace.Merged, workspace.Declined, workspace.Reopened:
		// Two clones may each record that a pull request was closed. The second
		// record must not undo what came between, such as a reset.
		if last := s.pulls[entry.PullRequest]; last != nil && last.Outcome == entry.Outcome {
			return
		}
		s.pulls[entry.PullRequest] = entry
	case workspace.Unchanged, workspace.Failed, workspace.Done, workspace.Reset:
	default:
		return
	}
	for _, name := range entry.Contexts {
		ev := s.edit(name)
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
	ev.Landing = workspace.Landing{Context: name, Age: age, Reverted: facts.Reverted[entry.MergeCommit]}
}

// head is a branch at one of its commits.
type head struct{ branch, commit string }

// closedHeads returns the heads of the pull requests that are merged or declined.
func (s *lumpState) closedHeads() map[head]bool {
	closed := map[head]bool{}
	for _, entry := range s.pulls {
		closed[head{entry.Branch, entry.Head}] = entry.Outcome != workspace.Reopened
	}
	return closed
}

// unmergedMarkers calls each for the lump's markers on a branch that the base
// branch has not taken since.
func (s *lumpState) unmergedMarkers(branch *workspace.Branch, each func(*Evidence, *MarkerOnBranch)) {
	for i := range branch.Commits {
		commit := &branch.Commits[i]
		for _, marker := range commit.Markers {
			if marker.Lump != s.name {
				continue
			}
			if ev := s.edit(marker.Context); !ev.landedSince(branch) {
				each(ev, &MarkerOnBranch{branch, commit})
			}
		}
	}
}

func (s *lumpState) addRemoteBranch(branch *workspace.Branch, closed map[head]bool, repeat bool) {
	isClosed := false
	for _, commit := range branch.Commits {
		s.onRemote[commit.ID] = true
		isClosed = isClosed || closed[head{branch.Name, commit.ID}]
	}
	if isClosed || branch.Lump != s.name {
		return
	}
	isOpen := false
	s.unmergedMarkers(branch, func(ev *Evidence, marker *MarkerOnBranch) {
		wasReset := ev.ledgerKnowsUnchanged && !ev.LedgerSays(workspace.Unchanged)
		if marker.Commit.Empty && wasReset {
			return
		}
		ev.Pushed = marker
		isOpen = isOpen || ev.awaitsMerge(marker.Commit, repeat)
	})
	if isOpen {
		s.open = append(s.open, branch)
	}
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
