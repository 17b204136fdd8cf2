package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// survey is the lump's contexts beside what git holds about them.
type survey struct {
	baseBranch string
	base       workspace.Commit
	tree       *workspace.Tree
	facts      *workspace.Facts
	*standing
	// others holds the standing of the lumps that dependencies name.
	others map[string]*standing
	// items are the listed contexts in order, then those that only have a marker.
	items      []*item
	listed     int
	byName     map[string]*item
	byEvidence map[*evidence]*item
	// links has the URL of the open pull request of a branch.
	links map[string]string
	// mu guards clock, the time of the last ledger entry.
	mu    sync.Mutex
	clock time.Time
}

// item is a context with its place in the survey.
type item struct {
	contexts.Context
	group, owner string
	listed       bool
	evidence     *evidence
	status       Status
	// waitsFor are its dependencies that are not met.
	waitsFor []string
}

// inspect reads git, after a fetch if asked, and runs discovery.
func (e *Engine) inspect(ctx context.Context, fetch bool) (*survey, error) {
	l := &e.lump
	fetch = fetch && !e.opts.NoFetch && e.remote != ""
	name := l.BaseBranch
	if l.BaseBranchFn != nil {
		name = cmp.Or(l.DiscoveryBranch, name)
	}
	s := &survey{links: map[string]string{}}
	if err := e.findBase(ctx, s, name, fetch); err != nil {
		return nil, err
	}
	var list []contexts.Context
	err := e.scan(ctx, s, func(tree *workspace.Tree) (err error) {
		s.tree = tree
		if list, err = e.discover(ctx, l, s.baseBranch, s.base, tree); err != nil {
			return err
		}
		return e.enlist(ctx, s, list)
	})
	if err == nil && l.BaseBranchFn != nil && l.Workspace != WorkspaceInPlace {
		if name, err = l.BaseBranchFn(ctx, s.baseBranch, list); err != nil {
			return nil, invalid(ctx, err)
		}
		if err = e.findBase(ctx, s, name, fetch); err == nil {
			err = e.scan(ctx, s, nil)
		}
	}
	if err != nil {
		return nil, err
	}
	e.judge(s)
	if s.facts.Shallow {
		e.warnf("this clone is shallow, so finished contexts may show as to do; `git fetch --unshallow` gets the whole history")
	}
	return s, e.checkDependencies(ctx, s)
}

func (e *Engine) findBase(ctx context.Context, s *survey, name string, fetch bool) (err error) {
	inPlace, remote := e.lump.Workspace == WorkspaceInPlace, e.remote
	switch {
	case inPlace:
		if name, err = e.repo.CurrentBranch(ctx); name == "" && err == nil {
			err = invalidf("`workspace: inplace` commits on the current branch, and HEAD is detached; switch to a branch")
		}
		remote = ""
	case name == "":
		name, err = e.repo.DefaultBranch(ctx, remote, fetch)
	case !workspace.ValidBranch(name):
		err = invalidf("%q cannot be the base: it is not the name of a branch", name)
	}
	if err == nil && fetch {
		wanted := name
		if inPlace {
			// The remote need not have the branch, and a pattern may match nothing.
			wanted += "*"
		}
		err = e.repo.Fetch(ctx, e.remote, e.scanPrefix(), wanted)
	}
	if err != nil {
		return err
	}
	if s.baseBranch = name; e.opts.BaseCommit != "" {
		if s.base, err = e.repo.Resolve(ctx, e.opts.BaseCommit); err == nil && s.base.ID == "" {
			err = invalidf("the base commit %s is not in this clone; fetch it", e.opts.BaseCommit)
		}
		return err
	}
	if s.base, err = e.repo.Tip(ctx, remote, name); err == nil && s.base.ID == "" && remote != "" {
		// Before the first fetch, the local branch is all there is to go by.
		s.base, err = e.repo.Tip(ctx, "", name)
	}
	if err == nil && s.base.ID == "" {
		err = invalidf("the base branch %q has no commit here; make or fetch one, or name another with --base", name)
	}
	return err
}

func (e *Engine) scan(ctx context.Context, s *survey, useTree func(*workspace.Tree) error) (err error) {
	s.facts, err = e.repo.Scan(ctx, workspace.Query{Remote: e.remote, Prefix: e.scanPrefix(), BaseBranch: s.baseBranch, Base: s.base, UseTree: useTree})
	if err == nil && e.opts.BaseCommit != "" {
		s.facts.Branches, s.facts.Pending = slices.DeleteFunc(s.facts.Branches, func(b workspace.Branch) bool { return !b.Remote }), nil
	}
	return err
}

// refresh reads git again, and keeps the contexts.
func (e *Engine) refresh(ctx context.Context, s *survey) (err error) {
	if e.lump.Workspace == WorkspaceInPlace {
		if s.base, err = e.repo.Tip(ctx, "", s.baseBranch); err != nil {
			return err
		}
	}
	if err := e.scan(ctx, s, nil); err != nil {
		return err
	}
	e.judge(s)
	return nil
}

// ownersFiles are where the forges look, in their order.
var ownersFiles = []string{".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS", ".gitea/CODEOWNERS", ".forgejo/CODEOWNERS"}

func (e *Engine) enlist(ctx context.Context, s *survey, list []contexts.Context) error {
	var owners *contexts.Owners
	if i := slices.IndexFunc(ownersFiles, s.tree.Has); i >= 0 {
		err := s.tree.ReadFiles(ctx, ownersFiles[i:i+1], func(_ string, content []byte) error {
			owners = contexts.ParseOwners(content)
			return nil
		})
		if err != nil {
			return err
		}
	}
	groupBy, run := template.Parse(e.lump.GroupBy), e.newRun(s)
	items := make([]item, len(list))
	s.items, s.listed, s.byName = make([]*item, len(list)), len(list), make(map[string]*item, len(list))
	for i, c := range list {
		it := &items[i]
		it.Context, it.listed, it.owner = c, true, owners.Of(c.File)
		if e.lump.GroupBy != "" {
			run.Context, run.Owner = it.forSteps(), it.owner
			var err error
			if it.group, err = groupBy.Expand(run.Lookup); err != nil {
				return invalidf("groupBy, for %s: %w", c.Name, err)
			}
		}
		s.items[i], s.byName[c.Name] = it, it
	}
	return nil
}

func (it *item) forSteps() steps.Context {
	return steps.Context{Name: it.Name, Variables: it.Variables}
}

// judge gives each context its status.
func (e *Engine) judge(s *survey) {
	s.standing, s.others = weigh(s.facts, e.lump.Name, e.lump.Repeat), map[string]*standing{}
	for _, it := range s.items[s.listed:] {
		delete(s.byName, it.Name)
	}
	s.items = s.items[:s.listed]
	s.byEvidence = make(map[*evidence]*item, len(s.contexts))
	for _, it := range s.items {
		it.evidence = s.of(it.Name)
		if it.status = it.evidence.status(e.lump.Repeat); it.evidence != &noEvidence {
			s.byEvidence[it.evidence] = it
		}
	}
	for _, ev := range s.contexts {
		if status := ev.status(false); s.byEvidence[ev] == nil && status != ToDo && status != Failed {
			it := &item{Context: contexts.Context{Name: ev.name}, evidence: ev, status: status}
			s.items, s.byName[it.Name], s.byEvidence[ev] = append(s.items, it), it, it
		}
	}
	slices.SortFunc(s.items[s.listed:], func(a, b *item) int { return cmp.Compare(a.Name, b.Name) })
	for _, it := range s.items[:s.listed] {
		it.waitsFor = nil
		for _, name := range it.DependsOn {
			if !s.dependency(name).satisfies(e.lump.Repeat) {
				it.waitsFor = append(it.waitsFor, name)
			}
		}
		if it.status == ToDo && len(it.waitsFor) > 0 {
			it.status = Blocked
		}
	}
}

// find returns the item that a marker names, in either spelling.
func (s *survey) find(name string) *item {
	return cmp.Or(s.byName[name], s.byEvidence[s.of(name)])
}

// remoteBranches returns the remote's branches by name.
func (s *survey) remoteBranches() map[string]*workspace.Branch {
	branches := map[string]*workspace.Branch{}
	for i, b := range s.facts.Branches {
		if b.Remote {
			branches[b.Name] = &s.facts.Branches[i]
		}
	}
	return branches
}
