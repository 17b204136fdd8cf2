package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/proc"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// snapshot is the lump's contexts beside what git held about them at one moment.
// It never changes, so any goroutine may read it; a refresh makes a new one.
type snapshot struct {
	base base
	// tree has the files that the contexts were listed from.
	tree *workspace.Tree
	lump *status.Lump
	// states has that of each open branch, once they were surveyed.
	states map[string]string
	// renames are the entries of lump's ledger that git does not hold yet.
	renames []workspace.Entry
	// pulls has the open pull request of each branch, once the forge was asked.
	pulls map[string]PullRequest
}

// base is the branch that work starts from, and its tip.
type base struct {
	branch string
	commit workspace.Commit
}

// takeSnapshot reads git, after a fetch if asked, and runs discovery.
func (e *Engine) takeSnapshot(ctx context.Context, fetch bool) (*snapshot, error) {
	fetch = fetch && !e.opts.NoFetch && e.remote != ""
	discoveryBranch := e.lump.BaseBranch
	if e.lump.BaseBranchFn != nil {
		discoveryBranch = cmp.Or(e.lump.DiscoveryBranch, discoveryBranch)
	}
	at, err := e.findBase(ctx, discoveryBranch, fetch)
	if err != nil {
		return nil, err
	}

	var (
		tree       *workspace.Tree
		discovered []contexts.Context
		listed     []status.Context
	)
	facts, err := e.scan(ctx, at, func(files *workspace.Tree) (err error) {
		tree = files
		discovered, err = e.discover(ctx, &e.lump, at.branch, at.commit, tree)
		if err != nil {
			return err
		}
		if err := e.relativizePaths(ctx, tree, discovered); err != nil {
			return err
		}
		listed, err = e.addOwnersAndGroups(ctx, at, tree, discovered)
		return err
	})
	if err != nil {
		return nil, err
	}
	if e.lump.BaseBranchFn != nil && !e.inPlace() {
		at, facts, err = e.scanChosenBase(ctx, at.branch, discovered, fetch)
		if err != nil {
			return nil, err
		}
	}

	if facts.Shallow {
		e.warnf("this clone is shallow, so finished contexts may show as to do; `git fetch --unshallow` gets the whole history")
	}
	s := &snapshot{base: at, tree: tree, lump: status.Derive(facts, e.lump.Name, e.lump.Repeat, listed)}
	s, err = e.followRenames(ctx, s)
	if err != nil {
		return nil, err
	}
	return s, e.checkDependencies(ctx, s)
}

// scanChosenBase reads git at the base that Lump.BaseBranchFn chooses for the contexts.
func (e *Engine) scanChosenBase(ctx context.Context, discoveryBranch string, list []contexts.Context, fetch bool) (base, *workspace.Facts, error) {
	name, err := e.lump.BaseBranchFn(proc.WithLauncher(ctx, e.lump.launcher(e.repo.Root())), discoveryBranch, list)
	if err != nil {
		return base{}, nil, invalid(ctx, err)
	}
	at, err := e.findBase(ctx, name, fetch)
	if err != nil {
		return base{}, nil, err
	}
	facts, err := e.scan(ctx, at, nil)
	return at, facts, err
}

// refresh reads git again, and keeps the contexts.
func (e *Engine) refresh(ctx context.Context, s *snapshot) (*snapshot, error) {
	at := s.base
	if e.inPlace() {
		tip, err := e.repo.Tip(ctx, "", at.branch)
		if err != nil {
			return nil, err
		}
		at.commit = tip
	}
	facts, err := e.scan(ctx, at, nil)
	if err != nil {
		return nil, err
	}
	return &snapshot{base: at, tree: s.tree, lump: s.lump.With(facts), pulls: s.pulls}, nil
}

func (e *Engine) scan(ctx context.Context, at base, useTree func(*workspace.Tree) error) (*workspace.Facts, error) {
	facts, err := e.repo.Scan(ctx, workspace.Query{
		Remote:     e.remote,
		Prefix:     e.scanPrefix(),
		BaseBranch: at.branch,
		Base:       at.commit,
		AllRemote:  e.lump.HandmadeBranches,
		UseTree:    useTree,
	})
	if err != nil {
		return nil, err
	}
	facts.Branches = slices.DeleteFunc(facts.Branches, func(b workspace.Branch) bool { return strings.HasPrefix(b.Name, assign.RepairPrefix) })
	e.markHandmade(facts)
	if e.opts.BaseCommit != "" {
		// Other clones share the plan, and cannot see what only this one has.
		facts.Branches = slices.DeleteFunc(facts.Branches, func(b workspace.Branch) bool { return !b.Remote })
		facts.Pending = nil
	}
	return facts, nil
}

func (e *Engine) addOwnersAndGroups(ctx context.Context, at base, tree *workspace.Tree, list []contexts.Context) ([]status.Context, error) {
	owners, err := e.readOwners(ctx, tree)
	if err != nil {
		return nil, err
	}
	groupBy := template.Parse(e.lump.GroupBy)
	run := e.newRun(at)
	listed := make([]status.Context, len(list))
	for i, c := range list {
		listed[i] = status.Context{Name: c.Name, FormerName: c.FormerName, Variables: c.Variables, File: c.File, DependsOn: c.DependsOn, Owner: owners.Of(c.File)}
		if e.lump.GroupBy == "" {
			continue
		}
		run.Context = steps.Context{Name: c.Name, Variables: c.Variables}
		run.Owner = listed[i].Owner
		listed[i].Group, err = groupBy.Expand(run.Lookup)
		if err != nil {
			return nil, invalidf("groupBy, for %s: %w", c.Name, err)
		}
	}
	return listed, nil
}
