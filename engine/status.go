package engine

import (
	"slices"

	"github.com/lump/lump/workspace"
)

// Status is where a context stands. It is a function of what git holds.
type Status string

// The statuses. Of two that apply the later wins, but an unpushed redo is Committed.
const (
	// ToDo has no marker.
	ToDo Status = "toDo"
	// Blocked waits for a dependency.
	Blocked Status = "blocked"
	// Failed did so at its last attempt.
	Failed Status = "failed"
	// Committed has a marker in this clone only.
	Committed Status = "committed"
	// BranchPushed has a marker on a remote lump branch.
	BranchPushed Status = "branchPushed"
	// Unchanged has an empty marker.
	Unchanged Status = "unchanged"
	// Declined had its pull request closed unmerged.
	Declined Status = "declined"
	// Finished is on the base branch, or was said to be done.
	Finished Status = "finished"
	// Reverted was finished, and a revert of that stands.
	Reverted Status = "reverted"
)

// Statuses returns every status, in order of rank.
func Statuses() []Status {
	return []Status{ToDo, Blocked, Failed, Committed, BranchPushed, Unchanged, Declined, Finished, Reverted}
}

// evidence is what git holds about one context.
type evidence struct {
	// name is the longest spelling seen.
	name    string
	landed  bool
	landing workspace.Landing
	// entry is the latest in the ledger, and failures counts those in a row up to it.
	entry    *workspace.Entry
	failures int
	// settled is set if it was ever merged, done or unchanged since its last reset.
	settled bool
	// inLedger is set if the ledger, and not an empty marker on the remote, has
	// the say on whether it is unchanged.
	inLedger bool
	// pushed and local are its markers on unmerged branches.
	pushed, local *sighting
	pending       *workspace.Commit
}

type sighting struct {
	branch *workspace.Branch
	commit *workspace.Commit
}

func (ev *evidence) says(outcomes ...workspace.Outcome) bool {
	return ev.entry != nil && slices.Contains(outcomes, ev.entry.Outcome)
}

// unpushed returns its marker commit in this clone, or nil.
func (ev *evidence) unpushed() *workspace.Commit {
	if ev.local != nil {
		return ev.local.commit
	}
	return ev.pending
}

// status ranks the evidence. With again, for a lump that repeats, what is over does not count.
func (ev *evidence) status(again bool) Status {
	unpushed := ev.unpushed()
	empty := unpushed != nil && unpushed.Empty || ev.pushed != nil && ev.pushed.commit.Empty
	switch {
	case unpushed != nil && unpushed.Redo != "" && !unpushed.Empty:
		return Committed
	case !again && ev.landed && ev.landing.Reverted:
		return Reverted
	case !again && (ev.landed || ev.says(workspace.Merged, workspace.Done)):
		return Finished
	case ev.says(workspace.Declined):
		return Declined
	case empty || !again && ev.says(workspace.Unchanged):
		return Unchanged
	case ev.pushed != nil:
		return BranchPushed
	case unpushed != nil:
		return Committed
	case ev.says(workspace.Failed):
		return Failed
	}
	return ToDo
}

// satisfies reports whether contexts that depend on this one may run.
func (ev *evidence) satisfies(again bool) bool {
	status := ev.status(false)
	return status == Finished || status == Unchanged || again && ev.settled && status != Reverted
}

// standing is what git holds about one lump.
type standing struct {
	// contexts is keyed by the context of Marker.Short.
	contexts map[string]*evidence
	// open are the remote branches that wait for a merge, and local all in this clone.
	open, local []*workspace.Branch
	// onRemote has the commits of all remote branches.
	onRemote map[string]bool
	// pulls has the latest entry on each pull request.
	pulls map[int]*workspace.Entry
	// name is the lump's.
	name string
}

var noEvidence evidence

// of returns the evidence on a context. It is not to be changed.
func (s *standing) of(name string) *evidence {
	if ev := s.contexts[s.key(name)]; ev != nil {
		return ev
	}
	return &noEvidence
}

func (s *standing) key(name string) string {
	return workspace.Marker{Lump: s.name, Context: name}.Short().Context
}

func (s *standing) edit(name string) *evidence {
	key := s.key(name)
	ev := s.contexts[key]
	if ev == nil {
		ev = new(evidence)
		s.contexts[key] = ev
	}
	if len(name) > len(ev.name) {
		ev.name = name
	}
	return ev
}

// weigh sorts the facts into evidence on each context of a lump.
func weigh(facts *workspace.Facts, lump string, repeat bool) *standing {
	s := &standing{name: lump, contexts: make(map[string]*evidence, len(facts.Landed)), onRemote: map[string]bool{}, pulls: map[int]*workspace.Entry{}}
	for key, landing := range facts.Landed {
		if key.Lump == lump {
			s.contexts[key.Context] = &evidence{name: landing.Context, landed: true, landing: landing}
		}
	}
	for i := range facts.Ledger {
		if entry := &facts.Ledger[i]; entry.Lump == lump {
			s.weighEntry(entry, facts)
		}
	}
	closed := map[[2]string]bool{}
	for _, entry := range s.pulls {
		closed[[2]string{entry.Branch, entry.Head}] = entry.Outcome != workspace.Reopened
	}
	for i := range facts.Branches {
		if b := &facts.Branches[i]; b.Remote {
			isClosed := false
			for _, c := range b.Commits {
				s.onRemote[c.ID] = true
				isClosed = isClosed || closed[[2]string{b.Name, c.ID}]
			}
			if b.Lump == lump && !isClosed {
				s.weighRemote(b, repeat)
			}
		}
	}
	for i := range facts.Branches {
		if b := &facts.Branches[i]; !b.Remote && b.Lump == lump {
			s.weighLocal(b)
		}
	}
	for i := range facts.Pending {
		if c := &facts.Pending[i]; c.Markers[0].Lump == lump {
			s.edit(c.Markers[0].Context).pending = c
		}
	}
	return s
}

func (s *standing) weighEntry(entry *workspace.Entry, facts *workspace.Facts) {
	switch entry.Outcome {
	case workspace.Merged, workspace.Declined, workspace.Reopened:
		// Two clones may record the same event, and only the first says when it was.
		if last := s.pulls[entry.PullRequest]; last != nil && last.Outcome == entry.Outcome {
			return
		}
		s.pulls[entry.PullRequest] = entry
	case workspace.Unchanged, workspace.Failed, workspace.Done, workspace.Reset:
	default:
		return
	}
	age, onBase := facts.Ages[entry.MergeCommit]
	_, keptMarkers := facts.Ages[entry.Head]
	for _, name := range entry.Contexts {
		ev := s.edit(name)
		if ev.entry = entry; entry.Outcome == workspace.Failed {
			ev.failures++
			continue
		}
		ev.failures = 0
		ev.settled = ev.says(workspace.Merged, workspace.Done, workspace.Unchanged)
		ev.inLedger = ev.inLedger || ev.says(workspace.Unchanged, workspace.Reset)
		// A merge whose message lost the markers can still be reverted.
		if onBase && !keptMarkers && (!ev.landed || ev.landing.Age < 0 || age < ev.landing.Age) {
			ev.landed, ev.landing = true, workspace.Landing{Context: name, Age: age, Reverted: facts.Reverted[entry.MergeCommit]}
		}
	}
}

// markers calls each for the lump's markers on a branch that have not reached the
// base branch, by a squash or a rebase, since the branch left it.
func (s *standing) markers(b *workspace.Branch, each func(*evidence, *workspace.Commit)) {
	for i := range b.Commits {
		for _, m := range b.Commits[i].Markers {
			if m.Lump != s.name {
				continue
			}
			if ev := s.edit(m.Context); !ev.landed || ev.landing.Age < 0 || ev.landing.Age >= b.ForkAge {
				each(ev, &b.Commits[i])
			}
		}
	}
}

func (s *standing) weighRemote(b *workspace.Branch, repeat bool) {
	open := false
	s.markers(b, func(ev *evidence, c *workspace.Commit) {
		if c.Empty && ev.inLedger && !ev.says(workspace.Unchanged) {
			return
		}
		ev.pushed = &sighting{b, c}
		over := !repeat && c.Redo == "" && (ev.landed || ev.says(workspace.Merged, workspace.Done))
		open = open || !over && !ev.says(workspace.Declined) && (!c.Empty || c.Redo != "")
	})
	if open {
		s.open = append(s.open, b)
	}
}

func (s *standing) weighLocal(b *workspace.Branch) {
	s.local = append(s.local, b)
	s.markers(b, func(ev *evidence, c *workspace.Commit) {
		// A redo is the one thing that lump puts on someone's copy of its branch.
		if s.onRemote[c.ID] || b.Foreign && (c.Redo == "" || c.Redo == workspace.RedoNew) {
			return
		}
		if next := (&sighting{b, c}); next.outranks(ev.local) {
			ev.local = next
		}
	})
}

// outranks decides between two local branches that have a context's marker.
func (s *sighting) outranks(other *sighting) bool {
	switch {
	case other == nil:
		return true
	case s.commit.ID == other.commit.ID:
		// The longer branch was made from the other.
		return len(s.branch.Commits) < len(other.branch.Commits)
	}
	return s.commit.Redo != "" || other.commit.Redo == ""
}
