package status

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/lump/lump/workspace"
)

// A fact adds to what git holds about the context "a" of the lump "x".
type fact func(*workspace.Facts, *Context)

var markerOfA = workspace.Marker{Lump: "x", Context: "a"}

func onBranch(remote bool, c workspace.Commit) fact {
	return func(f *workspace.Facts, _ *Context) {
		c.Markers = []workspace.Marker{markerOfA}
		c.Own = true
		f.Branches = append(f.Branches, workspace.Branch{Name: c.ID, Remote: remote, Lump: "x", Tip: c, Commits: []workspace.Commit{c}, ForkAge: 2})
	}
}

func inLedger(entry workspace.Entry) fact {
	return func(f *workspace.Facts, _ *Context) {
		entry.Lump = "x"
		entry.Contexts = []string{"a"}
		entry.Time = time.Unix(int64(len(f.Ledger)), 0)
		f.Ledger = append(f.Ledger, entry)
	}
}

func onBase(landing workspace.Landing) fact {
	return func(f *workspace.Facts, _ *Context) {
		landing.Context = "a"
		landing.Reverted = landing.Reverted || f.Landed[markerOfA].Reverted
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
	ToDo:    {func(*workspace.Facts, *Context) {}},
	Blocked: {func(_ *workspace.Facts, c *Context) { c.DependsOn = []string{"b"} }},
	Failed:  {failed},
	Committed: {local, func(f *workspace.Facts, _ *Context) {
		f.Pending = append(f.Pending, workspace.Commit{ID: "pending", Markers: []workspace.Marker{markerOfA}, Own: true})
	}},
	BranchPushed: {pushed},
	Unchanged:    {outcome(workspace.Unchanged), onBranch(false, workspace.Commit{ID: "empty", Empty: true})},
	Declined:     {declined},
	Finished:     {finished, onBase(workspace.Landing{Age: -1}), merged, outcome(workspace.Done)},
	Reverted:     {onBase(workspace.Landing{Age: 5, Reverted: true})},
}

// ranked has the statuses from the weakest to the strongest.
var ranked = []Status{ToDo, Blocked, Failed, Committed, BranchPushed, Unchanged, Declined, Finished, Reverted}

func derived(repeat bool, facts ...fact) *Lump {
	all := &workspace.Facts{Landed: map[workspace.Marker]workspace.Landing{}}
	a := Context{Name: "a"}
	for _, add := range facts {
		add(all, &a)
	}
	return Derive(all, "x", repeat, []Context{a})
}

func TestEachStatusAndEachPair(t *testing.T) {
	for rank, status := range ranked {
		for i, way := range rows[status] {
			if got := derived(false, way).Contexts[0].Status; got != status {
				t.Errorf("%s, way %d: got %s", status, i, got)
			}
			for _, lower := range ranked[:rank] {
				for j, other := range rows[lower] {
					if got := derived(false, other, way).Contexts[0].Status; got != status {
						t.Errorf("%s (way %d) with %s (way %d): got %s", status, i, lower, j, got)
					}
				}
			}
			if got := derived(false, way, redone).Contexts[0].Status; got != Committed {
				t.Errorf("%s (way %d) with an unpushed redo: got %s", status, i, got)
			}
		}
	}
}

func TestStatusOverTime(t *testing.T) {
	reset := outcome(workspace.Reset)
	done := outcome(workspace.Done)
	clearedByRun := inLedger(workspace.Entry{Outcome: workspace.Reset, Cause: ClearedByRun})
	squashed := onBase(workspace.Landing{Age: 0})
	mergeReverted := func(f *workspace.Facts, _ *Context) {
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
		{"a late failure does not undo done", false, []fact{done, failed}, Finished, 0, 0},
		{"nor does a late success", false, []fact{failed, done, clearedByRun, outcome(workspace.Unchanged)}, Finished, 0, 0},
		{"nor closing its pull request", false, []fact{pushed, done, declined}, Finished, 0, 0},
		{"a reset does", false, []fact{done, failed, reset}, ToDo, 0, 0},
		{"a late failure does not undo a merge", false, []fact{merged, failed}, Finished, 0, 0},
		{"repeat: a failure after done counts", true, []fact{done, failed}, Failed, 0, 1},
		{"an open branch counts against the cap", false, []fact{pushed}, BranchPushed, 1, 0},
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
		s := derived(tt.repeat, tt.facts...)
		if a := s.Contexts[0]; a.Status != tt.want || len(s.Open) != tt.open || a.Evidence.Failures != tt.failures {
			t.Errorf("%s: %s, %d open, %d failures; want %s, %d, %d", tt.name, a.Status, len(s.Open), a.Evidence.Failures, tt.want, tt.open, tt.failures)
		}
	}
}

func TestWhatSatisfiesADependency(t *testing.T) {
	for status, ways := range rows {
		for _, way := range ways {
			want := slices.Contains([]Status{Finished, Unchanged}, status)
			if got := derived(false, way).Contexts[0].Evidence.meetsDependency(false); got != want {
				t.Errorf("%s satisfies = %t", status, got)
			}
		}
	}
}

func TestWithLeavesTheEarlierLumpAsItWas(t *testing.T) {
	before := derived(false, failed)
	after := before.With(derived(false, pushed).Facts)
	if before.Contexts[0].Status != Failed || after.Contexts[0].Status != BranchPushed {
		t.Errorf("before: %s, after: %s", before.Contexts[0].Status, after.Contexts[0].Status)
	}
}

func TestNewsOfPullRequests(t *testing.T) {
	pull := func(number int, outcome workspace.Outcome) Pull {
		return Pull{Number: number, Outcome: outcome, Branch: "pushed", Head: "pushed", Body: markerOfA.String()}
	}
	edited := pull(1, workspace.Merged)
	edited.Body = "no markers"
	secondMerged := inLedger(workspace.Entry{Outcome: workspace.Merged, PullRequest: 2})
	retargeted := pull(1, workspace.Merged)
	retargeted.Retargeted = true
	tests := []struct {
		name  string
		facts []fact
		pulls []Pull
		want  []string
	}{
		{"an open one's number is news", nil, []Pull{pull(1, workspace.Reopened)}, []string{"1 opened []"}},
		{"so is a merge", nil, []Pull{pull(1, workspace.Merged)}, []string{"1 merged [a]"}},
		{"but only once", []fact{declined}, []Pull{pull(1, workspace.Declined)}, nil},
		{"a declined one may reopen", []fact{declined}, []Pull{pull(1, workspace.Reopened)}, []string{"1 reopened [a]"}},
		{"only the newest declines", nil, []Pull{pull(1, workspace.Declined), pull(2, workspace.Reopened)}, []string{"1 declined []", "2 opened []"}},
		{"also if only the ledger tells of the newest", []fact{secondMerged}, []Pull{pull(1, workspace.Declined)}, []string{"1 declined []"}},
		{"a merge into another branch finishes nothing", nil, []Pull{retargeted}, []string{"1 declined [a]"}},
		{"any finishes", nil, []Pull{pull(2, workspace.Declined), pull(1, workspace.Merged)}, []string{"1 merged [a]", "2 declined [a]"}},
		{"the branch stands in for an edited body", []fact{pushed}, []Pull{edited}, []string{"1 merged [a]"}},
		{"with neither it is not this lump's", nil, []Pull{edited}, nil},
	}
	for _, tt := range tests {
		var got []string
		for _, entry := range derived(false, tt.facts...).News(tt.pulls) {
			got = append(got, fmt.Sprint(entry.PullRequest, " ", entry.Outcome, " ", entry.Contexts))
		}
		if !slices.Equal(got, tt.want) {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestFailuresOfOneKindShareAnID(t *testing.T) {
	failure := func(name, step, cause string) Failure {
		c := Context{Name: name, Evidence: &Evidence{Entry: &workspace.Entry{Step: step, Cause: cause}}}
		return c.Failure()
	}
	first := failure("login", "step 1.2", "login: src/a.go:12: undefined: x")
	tests := []struct {
		other Failure
		same  bool
	}{
		{failure("cart", "step 1.2", "cart: lib/b.go:7: undefined: x"), true},
		{failure("login", "step 1.4", "login: src/a.go:12: undefined: x"), true},
		{failure("login", "step 2", "login: src/a.go:12: undefined: x"), false},
		{failure("login", "step 1.2", "login: src/a.go:12: syntax error"), false},
	}
	for _, tt := range tests {
		if same := tt.other.ID == first.ID; same != tt.same {
			t.Errorf("%+v beside %+v: same ID is %t", tt.other, first, same)
		}
	}
}
