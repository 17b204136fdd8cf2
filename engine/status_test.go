package engine

import (
	"slices"
	"testing"
	"time"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/workspace"
)

// A fact adds to what git holds about the context "a" of the lump "x".
type fact func(*workspace.Facts, *contexts.Context)

var markerOfA = workspace.Marker{Lump: "x", Context: "a"}

func onBranch(remote bool, c workspace.Commit) fact {
	return func(f *workspace.Facts, _ *contexts.Context) {
		c.Markers, c.Own = []workspace.Marker{markerOfA}, true
		f.Branches = append(f.Branches, workspace.Branch{Name: c.ID, Remote: remote, Lump: "x", Tip: c, Commits: []workspace.Commit{c}, ForkAge: 2})
	}
}

func inLedger(entry workspace.Entry) fact {
	return func(f *workspace.Facts, _ *contexts.Context) {
		entry.Lump, entry.Contexts, entry.Time = "x", []string{"a"}, time.Unix(int64(len(f.Ledger)), 0)
		f.Ledger = append(f.Ledger, entry)
	}
}

func onBase(landing workspace.Landing) fact {
	return func(f *workspace.Facts, _ *contexts.Context) {
		landing.Context, landing.Reverted = "a", landing.Reverted || f.Landed[markerOfA].Reverted
		f.Landed[markerOfA] = landing
	}
}

func outcome(o workspace.Outcome) fact { return inLedger(workspace.Entry{Outcome: o}) }

var (
	local    = onBranch(false, workspace.Commit{ID: "local"})
	pushed   = onBranch(true, workspace.Commit{ID: "pushed"})
	redone   = onBranch(false, workspace.Commit{ID: "redone", Redo: workspace.RedoNew})
	declined = inLedger(workspace.Entry{Outcome: workspace.Declined, PullRequest: 1, Branch: "pushed", Head: "pushed"})
	merged   = inLedger(workspace.Entry{Outcome: workspace.Merged, PullRequest: 2, Branch: "pushed", Head: "pushed", MergeCommit: "merge"})
	finished = onBase(workspace.Landing{Age: 5})
	failed   = outcome(workspace.Failed)
)

// rows has each way in which a status comes about.
var rows = map[Status][]fact{
	ToDo:    {func(*workspace.Facts, *contexts.Context) {}},
	Blocked: {func(_ *workspace.Facts, c *contexts.Context) { c.DependsOn = []string{"b"} }},
	Failed:  {failed},
	Committed: {local, func(f *workspace.Facts, _ *contexts.Context) {
		f.Pending = append(f.Pending, workspace.Commit{ID: "held", Markers: []workspace.Marker{markerOfA}, Own: true})
	}},
	BranchPushed: {pushed},
	Unchanged:    {outcome(workspace.Unchanged), onBranch(false, workspace.Commit{ID: "empty", Empty: true})},
	Declined:     {declined},
	Finished:     {finished, onBase(workspace.Landing{Age: -1}), merged, outcome(workspace.Done)},
	Reverted:     {onBase(workspace.Landing{Age: 5, Reverted: true})},
}

func judged(repeat bool, facts ...fact) *survey {
	s := &survey{facts: &workspace.Facts{Landed: map[workspace.Marker]workspace.Landing{}}, listed: 1}
	a := &item{Context: contexts.Context{Name: "a"}, listed: true}
	for _, add := range facts {
		add(s.facts, &a.Context)
	}
	s.items, s.byName = []*item{a}, map[string]*item{"a": a}
	(&Engine{lump: Lump{Name: "x", Repeat: repeat}}).judge(s)
	return s
}

func TestEachStatusAndEachPair(t *testing.T) {
	for rank, status := range Statuses() {
		for i, way := range rows[status] {
			if got := judged(false, way).items[0].status; got != status {
				t.Errorf("%s, way %d: got %s", status, i, got)
			}
			for _, lower := range Statuses()[:rank] {
				for j, other := range rows[lower] {
					if got := judged(false, other, way).items[0].status; got != status {
						t.Errorf("%s (way %d) with %s (way %d): got %s", status, i, lower, j, got)
					}
				}
			}
			if got := judged(false, way, redone).items[0].status; got != Committed {
				t.Errorf("%s (way %d) with an unpushed redo: got %s", status, i, got)
			}
		}
	}
}

func TestStatusOverTime(t *testing.T) {
	reset := outcome(workspace.Reset)
	squashed := onBase(workspace.Landing{Age: 0})
	mergeReverted := func(f *workspace.Facts, _ *contexts.Context) {
		f.Ages, f.Reverted = map[string]int{"merge": 1}, map[string]bool{"merge": true}
	}
	reopened := inLedger(workspace.Entry{Outcome: workspace.Reopened, PullRequest: 1, Branch: "pushed", Head: "pushed"})
	tests := []struct {
		name           string
		repeat         bool
		facts          []fact
		want           Status
		open, failures int
	}{
		{"failures count up", false, []fact{failed, failed}, Failed, 0, 2},
		{"a reset clears them", false, []fact{failed, reset, failed}, Failed, 0, 1},
		{"the latest entry wins", false, []fact{outcome(workspace.Unchanged), reset}, ToDo, 0, 0},
		{"an open branch holds a slot", false, []fact{pushed}, BranchPushed, 1, 0},
		{"a squashed one does not", false, []fact{pushed, squashed}, Finished, 0, 0},
		{"nor does a declined one", false, []fact{pushed, declined}, Declined, 0, 0},
		{"a declined branch stays closed after a reset", false, []fact{pushed, declined, reset}, ToDo, 0, 0},
		{"a second record of it does not undo the reset", false, []fact{pushed, declined, reset, declined}, ToDo, 0, 0},
		{"a reopened one is open again", false, []fact{pushed, declined, reopened}, BranchPushed, 1, 0},
		{"a merge with no marker can be reverted", false, []fact{merged, mergeReverted}, Reverted, 0, 0},
		{"an outcome from a later version is passed over", false, []fact{failed, outcome("unheard-of")}, Failed, 0, 1},
		{"repeat: finished is to do", true, []fact{finished}, ToDo, 0, 0},
		{"repeat: so is unchanged", true, []fact{outcome(workspace.Unchanged)}, ToDo, 0, 0},
		{"repeat: and a squashed branch", true, []fact{pushed, squashed}, ToDo, 0, 0},
		{"repeat: and a merged pull request", true, []fact{pushed, merged}, ToDo, 0, 0},
		{"repeat: a branch since the last merge is open", true, []fact{finished, pushed}, BranchPushed, 1, 0},
		{"repeat: declined stays", true, []fact{finished, declined}, Declined, 0, 0},
		{"repeat: failures count", true, []fact{finished, failed}, Failed, 0, 1},
	}
	for _, tt := range tests {
		s := judged(tt.repeat, tt.facts...)
		if a := s.items[0]; a.status != tt.want || len(s.open) != tt.open || a.evidence.failures != tt.failures {
			t.Errorf("%s: %s, %d open, %d failures; want %s, %d, %d", tt.name, a.status, len(s.open), a.evidence.failures, tt.want, tt.open, tt.failures)
		}
	}
}

func TestWhatSatisfiesADependency(t *testing.T) {
	for status, ways := range rows {
		for _, way := range ways {
			want := slices.Contains([]Status{Finished, Unchanged}, status)
			if got := judged(false, way).items[0].evidence.satisfies(false); got != want {
				t.Errorf("%s satisfies = %t", status, got)
			}
		}
	}
}
