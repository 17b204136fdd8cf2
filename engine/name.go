package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// name gives each new batch its branch.
func (e *Engine) name(ctx context.Context, s *survey, batches []*batch) error {
	l := &e.lump
	existing, local := []string{s.baseBranch}, map[string]*workspace.Branch{}
	for i := range s.facts.Branches {
		branch := &s.facts.Branches[i]
		if !branch.Remote {
			local[branch.Name] = branch
		}
		// A local branch with nothing of its own is free to be used again.
		if branch.Remote || len(branch.Commits) > 0 || branch.CheckedOut || branch.Foreign || l.UnprefixedBranches {
			existing = append(existing, branch.Name)
		}
	}
	namer := workspace.NewNames(l.BranchPrefix, l.Name, names(s.items), existing)
	for _, b := range batches {
		switch {
		case b.from != nil:
		case l.Workspace == WorkspaceInPlace:
			b.name, b.local = s.baseBranch, s.base.ID
		case l.Branch == nil:
			b.name = namer.Default(names(b.todo))
		default:
			custom, err := e.customName(ctx, s, b)
			if err != nil {
				return err
			}
			b.name = namer.Custom(custom, names(b.todo), !l.UnprefixedBranches)
		}
		if branch := local[b.name]; branch != nil {
			b.local = branch.Tip.ID
			if len(b.redo) > 0 && (branch.CheckedOut || slices.ContainsFunc(branch.Commits, func(c workspace.Commit) bool { return !c.Own })) {
				return invalidf("cannot redo on %s: your local branch of that name is checked out or has commits of yours; switch away from it, or rename it", b.name)
			}
		}
	}
	return nil
}

func (e *Engine) customName(ctx context.Context, s *survey, b *batch) (name string, err error) {
	run := e.branchRun(s, b)
	defer run.Close()
	if e.lump.Check != nil {
		if err := e.lump.Check(run, true); err != nil {
			return "", invalid(ctx, err)
		}
	}
	run.Preview = true
	err = run.Hook(ctx, "branch", func(ctx context.Context, call *steps.Call) (err error) {
		name, err = e.lump.Branch(ctx, call)
		return err
	})
	if name = strings.TrimSpace(name); err == nil && name == "" {
		return "", invalidf(`the name of the branch for %s came out empty; fix "branch" or "branchFn"`, b.todo[0].Name)
	}
	return name, invalid(ctx, err)
}
