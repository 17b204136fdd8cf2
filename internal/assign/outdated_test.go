package assign

import (
	"strings"
	"testing"

	"github.com/lump/lump/workspace"
)

func TestOutdatedBranchIsTakenApartOrWithheld(t *testing.T) {
	a, b := marker("a"), marker("b")
	purged := workspace.Commit{ID: "leak", Purged: true}
	ids := func(commits []workspace.Commit) string {
		var list []string
		for _, commit := range commits {
			list = append(list, commit.ID)
		}
		return strings.Join(list, " ")
	}
	for _, tt := range []struct {
		name, contexts  string
		facts           []fact
		why, hold, drop string
	}{
		{name: "a dependency on the branch", contexts: "a b<a", facts: []fact{local(a, b)}},
		{name: "a dependency that is merged", contexts: "a b<a", facts: []fact{local(b), merged("a")}},
		{name: "a dependency that is gone", contexts: "a b<a", facts: []fact{local(b)}, why: "b without a", hold: "b1"},
		{name: "a finished context", contexts: "a b", facts: []fact{local(a, b), merged("a")}, why: "edits for a", hold: "b1", drop: "a1"},
		{name: "a purged commit", contexts: "a", facts: []fact{local(purged, a)}, why: "commit leak", hold: "a1"},
		{name: "and one by hand", contexts: "a", facts: []fact{local(purged, a, byHand)}, why: "commit leak"},
		{name: "checked out", contexts: "a b", facts: []fact{checkedOut(a, b), inLedger(workspace.Done, "a")}, why: "edits for a"},
		{name: "the redo of a pushed branch", contexts: "a", facts: []fact{local(purged, redone("a", "a1")), remote(a)}, why: "commit leak"},
	} {
		lump := lumpOf(tt.contexts, tt.facts...)
		if cleanup := PlanCleanup(lump, "lump/", false); ids(cleanup.Hold) != tt.hold || ids(cleanup.Drop) != tt.drop {
			t.Errorf("%s: holds %q and drops %q", tt.name, ids(cleanup.Hold), ids(cleanup.Drop))
		}
		jobs, err := Jobs(lump, Settings{ContextsPerBranch: Unlimited, BranchPrefix: "lump/"}, Request{Selected: lump.Contexts})
		if err != nil {
			t.Fatal(err)
		}
		if job := jobs[0]; (job.Kind == Withhold) != (tt.why != "") || !strings.Contains(job.Outdated, tt.why) {
			t.Errorf("%s: the job is %s, because %q", tt.name, show(job), job.Outdated)
		}
	}
}
