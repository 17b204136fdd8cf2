package assign

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/workspace"
)

func TestJobs(t *testing.T) {
	a, b := marker("a"), marker("b")
	pairs := Settings{ContextsPerBranch: 2}
	redoA := Selection{Redo: true, Contexts: []string{"a"}}
	failedA := inLedger(workspace.Failed, "a")
	tests := []struct {
		name      string
		lump      *status.Lump
		settings  Settings
		selection Selection
		tried     map[string]bool
		// want is the jobs as show writes them, or the start of the error.
		want string
	}{
		{name: "a branch each", lump: lumpOf("a b"), want: "create run:a; create run:b"},
		{name: "several a branch", lump: lumpOf("a b c"), settings: pairs, want: "create run:a run:b; create run:c"},
		{name: "groups stay apart", lump: lumpOf("a@1 b@2 c@1"), settings: Settings{ContextsPerBranch: Unlimited}, want: "create run:a run:c; create run:b"},
		{name: "in place, all together", lump: lumpOf("a@1 b@2"), settings: Settings{InPlace: true}, want: "inPlace run:a run:b"},
		{name: "a limit", lump: lumpOf("a b"), selection: Selection{Limit: 1}, want: "create run:a"},
		{name: "done work is left", lump: lumpOf("a b c", remote(a), merged("b")), want: "create run:c"},
		{name: "tried in this run", lump: lumpOf("a b"), tried: map[string]bool{"a": true}, want: "create run:b"},

		{name: "failed ones go last", lump: lumpOf("a b<a c", failedA), settings: Settings{ContextsPerBranch: 3}, want: "create run:c run:a run:b"},
		{name: "given up on", lump: lumpOf("a", failedA, failedA, failedA), want: ""},
		{name: "unless asked for", lump: lumpOf("a b", failedA, failedA, failedA), selection: Selection{Failed: true}, want: "create run:a"},

		{name: "a dependent follows on the same branch", lump: lumpOf("a b<a"), settings: pairs, want: "create run:a run:b"},
		{name: "or waits", lump: lumpOf("a b<a"), want: "create run:a"},
		{name: "also for two branches", lump: lumpOf("a@1 b@2 c<a<b@1"), settings: pairs, want: "create run:a; create run:b"},

		{name: "an unpushed branch is filled", lump: lumpOf("a b c", local(a)), settings: pairs, want: "extend keep:a1 run:b; create run:c"},
		{name: "a full one is published", lump: lumpOf("a b", local(a)), want: "publish keep:a1; create run:b"},
		{name: "as is one that is checked out", lump: lumpOf("a b", checkedOut(a)), settings: pairs, want: "publish keep:a1; create run:b"},
		{name: "a pending marker is stacked, past the limit", lump: lumpOf("a b c", pending("c")), selection: Selection{Limit: 1}, want: "create run:a; create stack:c"},
		{name: "after its dependency, room or not", lump: lumpOf("a b<a", local(a), pending("b")), want: "extend keep:a1 stack:b"},

		{name: "redo of an open branch", lump: lumpOf("a b", remote(a, b)), selection: redoA, want: "redo keep:b1 rerun:a over:b1"},
		{name: "redo of an unpushed one", lump: lumpOf("a b", local(a, b)), selection: redoA, want: "redo keep:b1 rerun:a replaces:a1"},
		{name: "redo of merged work", lump: lumpOf("a", merged("a")), selection: redoA, want: "create rerun:a"},
		{name: "a redo that was not pushed", lump: lumpOf("a b", remote(a), local(redone("a", "a1"))), settings: pairs, want: "publishRedo keep:a2 over:a1; create run:b"},
		{name: "never over a person's commit", lump: lumpOf("a", remote(a, byHand)), selection: redoA, want: "cannot redo a: lump/x/old has a commit that is not as lump made it"},
		{name: "nor under their feet", lump: lumpOf("a", checkedOut(a)), selection: redoA, want: "cannot redo on lump/x/old: your local branch"},

		{name: "the cap", lump: lumpOf("a b c", remote(a)), settings: Settings{MaxOpenBranches: 2}, want: "create run:b; create run:c waits"},
		{name: "spares a redo", lump: lumpOf("a", remote(a)), settings: Settings{MaxOpenBranches: 1}, selection: redoA, want: "redo rerun:a over:a1"},
		{name: "and a sample", lump: lumpOf("a b"), settings: Settings{MaxOpenBranches: 1}, selection: Selection{Sample: 2}, want: "create run:a; create run:b"},
		{name: "groups take turns under it", lump: lumpOf("a@1 b@1 c@2"), settings: Settings{MaxOpenBranches: 2}, want: "create run:a; create run:c; create run:b waits"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			tt.settings.ContextsPerBranch = cmp.Or(tt.settings.ContextsPerBranch, 1)
			tt.settings.MaxAttempts = 3
			selected, err := tt.selection.Filter(tt.lump, nil)
			if err != nil {
				t.Fatal(err)
			}
			jobs, err := Jobs(tt.lump, tt.settings, Request{Selection: tt.selection, Selected: selected, Tried: tt.tried})
			if err != nil {
				if tt.want == "" || !strings.HasPrefix(err.Error(), tt.want) {
					t.Errorf("got the error %q, want %q", err, tt.want)
				}
			} else if got := show(jobs...); got != tt.want {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}

func TestResume(t *testing.T) {
	a, b := marker("a"), marker("b")
	fresh := Planned{Name: "lump/x/old", AsOf: time.Unix(0, 0), Contexts: []PlannedContext{
		{Name: "a", Status: status.ToDo},
		{Name: "b", Status: status.Blocked, WaitsFor: []string{"a"}},
	}}
	afterFailure := fresh
	afterFailure.AsOf = time.Unix(1, 0)
	redo := Planned{Name: "lump/x/old", Lease: "b1", Contexts: []PlannedContext{{Name: "a", Status: status.BranchPushed}}}
	tests := []struct {
		name         string
		planned      Planned
		facts        []fact
		job, results string
		overtaken    bool
	}{
		{name: "not begun", planned: fresh, job: "create run:a run:b", results: "[]"},
		{name: "half done here", planned: fresh, facts: []fact{local(a)}, job: "extend keep:a1 run:b", results: "[{a committed}]"},
		{name: "pushed", planned: fresh, facts: []fact{remote(a, b)}, job: "openPull keep:a1 keep:b1", results: "[{a committed} {b committed}]"},
		{name: "a failure takes its dependents with it", planned: fresh, facts: []fact{inLedger(workspace.Failed, "a")}, results: "[{a failed}]"},
		{name: "one from before the plan does not count", planned: afterFailure, facts: []fact{inLedger(workspace.Failed, "a")}, job: "create run:a run:b", results: "[]"},
		{name: "someone took the name", planned: fresh, facts: []fact{remote(byHand)}, results: "[]", overtaken: true},
		{name: "a redo, not begun", planned: redo, facts: []fact{remote(a, b)}, job: "redo keep:b1 rerun:a over:b1", results: "[]"},
		{name: "a redo, not pushed", planned: redo, facts: []fact{remote(a, b), local(redone("a", "b1"))}, job: "publishRedo keep:a2 over:b1", results: "[{a committed}]"},
		{name: "a redo of a deleted branch", planned: redo, results: "[]", overtaken: true},
	}
	for _, tt := range tests {
		rest := Resume(lumpOf("a b<a", tt.facts...), tt.planned)
		job := ""
		if rest.Job != nil {
			job = show(rest.Job)
		}
		if job != tt.job || fmt.Sprint(rest.Results) != tt.results || rest.Overtaken != tt.overtaken {
			t.Errorf("%s: job %q, results %v, overtaken %t", tt.name, job, rest.Results, rest.Overtaken)
		}
	}
}

func TestPlanCleanup(t *testing.T) {
	a, b := marker("a"), marker("b")
	theirs := marker("a")
	theirs.ID = "theirs"
	squashed := branch(workspace.Branch{ForkAge: 1}, a)
	tests := []struct {
		name    string
		facts   []fact
		merged  bool
		deletes bool
		hold    []workspace.Commit
		release []string
	}{
		{name: "unpushed work stays", facts: []fact{local(a)}, merged: true},
		{name: "a pushed branch goes", facts: []fact{local(a), remote(a)}, deletes: true},
		{name: "unless it has more", facts: []fact{local(a, byHand), remote(a)}, merged: true},
		{name: "a squashed one stays in a run", facts: []fact{squashed, merged("a")}},
		{name: "and goes in a clean", facts: []fact{squashed, merged("a")}, merged: true, deletes: true},
		{name: "a lost race keeps what theirs lacks", facts: []fact{local(a, b), remote(theirs)}, deletes: true, hold: []workspace.Commit{b}},
		{name: "a stacked marker is no longer pending", facts: []fact{local(a), pending("a")}, release: []string{"a"}},
	}
	for _, tt := range tests {
		got := PlanCleanup(lumpOf("a b", tt.facts...), "lump/", tt.merged)
		sameCommit := func(x, y workspace.Commit) bool { return x.ID == y.ID }
		if len(got.Delete) > 0 != tt.deletes || !slices.EqualFunc(got.Hold, tt.hold, sameCommit) || !slices.Equal(status.Names(got.Release), tt.release) {
			t.Errorf("%s: %+v", tt.name, got)
		}
	}
}

func TestShardsShareOutEveryContextOnceAndKeepGroupsWhole(t *testing.T) {
	lump := lumpOf("a b c d e f g@1 h@1 i@1")
	shardOf := map[string]int{}
	for shard := 1; shard <= 3; shard++ {
		selected, err := Selection{Shard: shard, Shards: 3}.Filter(lump, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range selected {
			if shardOf[c.Name] != 0 {
				t.Errorf("%s is in two shards", c.Name)
			}
			shardOf[c.Name] = shard
		}
	}
	used := slices.Compact(slices.Sorted(maps.Values(shardOf)))
	if len(shardOf) != len(lump.Contexts) || len(used) < 2 || shardOf["g"] != shardOf["h"] || shardOf["g"] != shardOf["i"] {
		t.Errorf("shards: %v", shardOf)
	}
}

func TestNextPass(t *testing.T) {
	tests := []struct {
		selection Selection
		limit     int
		goesOn    bool
	}{
		{Selection{}, 0, true},
		{Selection{Limit: 5}, 2, true},
		{Selection{Limit: 3}, 0, false},
		{Selection{Sample: 9}, 0, false},
		{Selection{Redo: true}, 0, false},
	}
	for _, tt := range tests {
		if next, goesOn := tt.selection.NextPass(3); next.Limit != tt.limit || goesOn != tt.goesOn {
			t.Errorf("%+v after 3 contexts: limit %d, goes on %t", tt.selection, next.Limit, goesOn)
		}
	}
}
