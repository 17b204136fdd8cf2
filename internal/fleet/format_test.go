package fleet

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/steps"
)

// The released lump-fleet wrote the files that these tests read. A run that it
// started must go on under any later version, so never write them anew.

var (
	someTime  = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	someUsage = steps.Usage{InputTokens: 10, OutputTokens: 2, USD: 0.5}
)

func fixture(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func wantBlob[T any](t *testing.T, name string, want T) {
	t.Helper()
	var got T
	if err := decodeBlob(fixture(t, name), &got); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s reads as\n%+v, want\n%+v", name, got, want)
	}
}

func TestReleasedBlobsOpen(t *testing.T) {
	wantBlob(t, "manifest.gob", manifest{
		Format: manifestFormat,
		File:   ".lump/lumps/docs.yaml",
		Flags: lumpfile.Overrides{
			Variables: map[string]string{"WORD": "hello"}, Command: "claude", BaseBranch: "main", DiscoveryBranch: "main",
			Workspace: engine.WorkspaceWorktree, Jobs: 2, BudgetUSD: 5,
		},
		Contexts: []contexts.Context{
			{Name: "a", File: "a.go", Variables: map[string]any{"TEXT": "caf\xe9", "COUNT": 3.0, "URGENT": true}},
			{Name: "b", DependsOn: []string{"a"}},
		},
		Plan: &engine.Plan{
			Lump: "docs", Base: "main", BaseCommit: "c0ffee", Remote: "origin", Workspace: engine.WorkspaceWorktree,
			AsOf: someTime, OpenBranches: 1, MaxOpenBranches: 2,
			Counts:   map[engine.Status]int{engine.Failed: 1},
			Contexts: []engine.Context{{Name: "a", Status: engine.Failed, WaitsFor: []string{"z"}, Attempts: 1}},
			Branches: []engine.Branch{{Name: "lump/docs/a", Group: "web", Contexts: []string{"a"}, Has: []string{"z"}, Replaces: "decade", Waits: true}},
		},
		Waiting:   []string{"b"},
		Selection: engine.Selection{Contexts: []string{"*"}, Limit: 9, Sample: 4, Failed: true, Cause: "1f", Redo: true, Shard: 1, Shards: 2},
		KeepGoing: true,
	})
	wantBlob(t, "note.gob", note{Branch: "lump/docs/a", Failures: []engine.Event{{
		Kind: engine.ContextFinished, Time: someTime, Lump: "docs", Branch: "lump/docs/a", Context: "a", Status: engine.Failed,
		Message: "exit status 1", Log: "host:/a.log", Patch: "host:/a.patch", Seconds: 1.5, Usage: someUsage,
	}}})
}

func TestPayloadsAreAsReleased(t *testing.T) {
	for name, value := range map[string]any{
		"assignment.json": assignment{Lump: "docs", Run: "abc", Round: 2, Index: 3},
		"state.json": runState{
			Lump: "docs", Run: "abc", Started: someTime, Next: 3, FreeBranches: 4,
			Limits: runLimits{Budget: runBudget{USD: 5, Tokens: 100, Time: time.Hour}, MaxFailures: 1, Capped: true, Parallel: 100, LostAfter: time.Minute},
			Round:  round{Number: 2, Branches: 5, Reopened: 1, Blocked: true},
			Tally:  tally{Branches: 2, Failures: 1, Usage: someUsage, Unchanged: true, Fatal: true, WorkLeft: true},
		},
		"report.json": report{
			Outcomes: "cufr.", Costs: []cost{{Index: 1, Seconds: 1.5, Usage: someUsage}}, Usage: someUsage,
			Status: engine.BranchPushed, URL: "https://example.com/pulls/1",
			Broken: true, Stopped: true, Fatal: true, HasNote: true, Explained: 1,
		},
	} {
		got, err := json.MarshalIndent(value, "", "  ")
		if err != nil {
			t.Fatal(err)
		}
		if want := bytes.TrimSpace(fixture(t, name)); !bytes.Equal(got, want) {
			t.Errorf("got\n%s\nwant, as in %s,\n%s", got, name, want)
		}
	}
}

func TestBlobNamesAreAsReleased(t *testing.T) {
	a := assignment{Lump: "docs", Run: "abc", Round: 2, Index: 3}
	if a.manifestName() != "docs/abc.2" || a.noteName() != "docs/abc.2+3" || a.activityID() != "2-3" {
		t.Errorf("the manifest is %s, the note %s and the activity %s", a.manifestName(), a.noteName(), a.activityID())
	}
}
