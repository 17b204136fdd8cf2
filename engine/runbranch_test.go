package engine_test

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

func TestRunBranchInAnotherCloneRepeatsNothing(t *testing.T) {
	ctx, p := t.Context(), newProject(t)
	var walked []string
	// With Repeat, only the time of the plan tells that an unchanged context is done.
	lump := &engine.Lump{Name: "x", BaseBranch: "main", Repeat: true, ContextsPerBranch: 3, Contexts: named("edits", "fails", "idles", "last")}
	lump.Steps = []steps.Step{do(func(ctx context.Context, call *steps.Call) error {
		walked = append(walked, call.Run.Context.Name)
		switch call.Run.Context.Name {
		case "fails":
			return errors.New("no")
		case "idles", "last":
			return nil
		}
		return writeOwnFile(ctx, call)
	})}
	plan, err := p.engine(lump, engine.Options{}).Plan(ctx, engine.Selection{})
	must(t, err)
	p.git("commit", "--allow-empty", "-m", "Move on")
	p.git("push", "origin", "main")

	want := [][]engine.Status{{engine.Committed, engine.Failed, engine.Unchanged}, {engine.Unchanged}}
	for _, clone := range []string{"first", "second"} {
		repo, err := workspace.Clone(ctx, p.remote, filepath.Join(filepath.Dir(p.dir), clone))
		must(t, err)
		t.Cleanup(repo.Close)
		e, err := engine.New(repo, lump, engine.Options{BaseCommit: plan.BaseCommit})
		must(t, err)
		for i := range plan.Branches {
			summary, err := e.RunBranch(ctx, plan, i, engine.RunOptions{KeepGoing: true})
			if summary == nil || errors.Is(err, engine.ErrFailed) != (i == 0) {
				t.Fatalf("branch %d in the %s clone: %v", i, clone, err)
			}
			if !slices.EqualFunc(summary.Contexts, want[i], func(c engine.ContextResult, s engine.Status) bool { return c.Status == s }) {
				t.Errorf("branch %d in the %s clone: %+v, want %v", i, clone, summary.Contexts, want[i])
			}
		}
		must(t, repo.PushLedger(ctx, "origin", "x"))
	}
	if !slices.Equal(walked, []string{"edits", "fails", "idles", "last"}) {
		t.Errorf("walked %v, want each context once", walked)
	}
	if fork := p.git("-C", p.remote, "merge-base", "main", plan.Branches[0].Name); fork != plan.BaseCommit {
		t.Errorf("the branch starts at %s, want the plan's commit %s", fork, plan.BaseCommit)
	}
}
