package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lump/lump/workspace"
)

// shared is what the calls of RunBranch for one plan read only once: the
// contexts, and the files and history of the base commit.
type shared struct {
	mu      sync.Mutex
	plan    *Plan
	survey  *survey
	planned map[string]*Context
}

// RunBranch does plan.Branches[index] of a plan that another clone may have made.
// The engine needs the plan's Base as the lump's base branch, its BaseCommit in
// Options, and the same contexts. The Selection of opts does not apply.
//
// Calls for different branches may run at once. A call that is repeated, in any
// clone, does only what is left: it walks no context that has been pushed, has a
// marker in this clone, or has entered the ledger since the plan was made. Its
// Summary lists those too, and has no Counts. It is nil only if nothing started.
func (e *Engine) RunBranch(ctx context.Context, plan *Plan, index int, opts RunOptions) (*Summary, error) {
	l, started := &e.lump, time.Now()
	if e.opts.BaseCommit != plan.BaseCommit || l.Workspace != WorkspaceWorktree || e.remote == "" {
		return nil, invalidf("a branch of a plan needs a remote, `workspace: worktree`, and the plan's commit as Options.BaseCommit")
	}
	planned := plan.Branches[index]
	opts.Selection = Selection{}
	r := e.newRunner(opts)
	lock, err := e.lockShard(ctx, planned.Name, "a run of "+planned.Name)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	whole, states, err := e.share(ctx, plan)
	if err != nil {
		return nil, err
	}
	if r.survey, err = e.inspectBranch(ctx, whole, planned); err != nil {
		return nil, err
	}
	if r.places, err = e.openPlaces(ctx); err != nil {
		return nil, err
	}
	defer r.places.release()
	if err := r.places.take(ctx); err != nil {
		return nil, err
	}
	removeTemp, err := r.makeTempDir()
	if err != nil {
		return nil, err
	}
	defer removeTemp()

	r.summary = Summary{Lump: l.Name, Base: r.baseBranch, Remote: r.remote, Workspace: l.Workspace}
	r.doBranch(ctx, planned, states, plan.AsOf)
	r.deleteSpent(context.WithoutCancel(ctx))
	r.summary.Usage, r.summary.Seconds = r.meter.Spent(), time.Since(started).Seconds()
	return &r.summary, r.outcome(ctx)
}

// share returns the survey of the whole lump, and the plan's contexts by name.
// The first call refuses whatever would fail after an agent is paid.
func (e *Engine) share(ctx context.Context, plan *Plan) (*survey, map[string]*Context, error) {
	sh := &e.shared
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if sh.plan == plan {
		return sh.survey, sh.planned, nil
	}
	s, err := e.inspect(ctx, false)
	if err != nil {
		return nil, nil, err
	}
	if err := e.CheckCommands(ctx); err != nil {
		return nil, nil, err
	}
	if e.usesForge() {
		e.forging.Lock()
		defer e.forging.Unlock()
		if _, err := e.opts.Forge.PullRequests(ctx, e.scanPrefix()); err != nil {
			return nil, nil, fmt.Errorf("cannot list the pull requests, so no agent was started: %w", err)
		}
		if err := e.checkForge(ctx, s); err != nil {
			return nil, nil, err
		}
	}
	sh.plan, sh.survey, sh.planned = plan, s, make(map[string]*Context, len(plan.Contexts))
	for i, c := range plan.Contexts {
		sh.planned[c.Name] = &plan.Contexts[i]
	}
	return s, sh.planned, nil
}

// inspectBranch fetches one branch and the ledger, and surveys that branch's contexts.
func (e *Engine) inspectBranch(ctx context.Context, whole *survey, planned Branch) (*survey, error) {
	// As a prefix, the name may match nothing, and is pruned if the remote lost it.
	if err := e.repo.Fetch(ctx, e.remote, planned.Name); err != nil {
		return nil, err
	}
	facts, err := e.repo.ScanRefs(ctx, workspace.Query{Remote: e.remote, Prefix: planned.Name, BaseBranch: whole.baseBranch, Base: whole.base}, whole.facts)
	if err != nil {
		return nil, err
	}
	facts.Branches = slices.DeleteFunc(facts.Branches, func(b workspace.Branch) bool { return b.Name != planned.Name })
	facts.Landed = map[workspace.Marker]workspace.Landing{}
	s := &survey{baseBranch: whole.baseBranch, base: whole.base, tree: whole.tree, facts: facts, byName: map[string]*item{}}
	for _, name := range slices.Concat(planned.Has, planned.Contexts) {
		key := e.marker(name).Short()
		if landing, ok := whole.facts.Landed[key]; ok {
			facts.Landed[key] = landing
		}
		if listed := whole.byName[name]; listed != nil && listed.listed {
			it := *listed
			s.items, s.byName[name] = append(s.items, &it), &it
		} else if slices.Contains(planned.Contexts, name) {
			return nil, invalidf("the plan has %s, which is not a context of the lump here", name)
		}
	}
	s.listed = len(s.items)
	e.judge(s)
	return s, nil
}

// doBranch takes a planned branch from wherever it stands to its end.
func (r *runner) doBranch(outer context.Context, planned Branch, states map[string]*Context, asOf time.Time) {
	ctx, end := r.launch(outer)
	defer end()

	var remote, local *workspace.Branch
	for i, b := range r.facts.Branches {
		if b.Remote {
			remote = &r.facts.Branches[i]
		} else {
			local = &r.facts.Branches[i]
		}
	}
	b := &batch{name: planned.Name, group: planned.Group, lease: planned.Replaces, from: remote, redo: map[*item]bool{}}
	if local != nil {
		if b.local = local.Tip.ID; slices.ContainsFunc(local.Commits, func(c workspace.Commit) bool { return !r.onRemote[c.ID] }) {
			b.from = local
		}
	}
	pushed := remote != nil && remote.Tip.ID != b.lease
	if pushed {
		b.from = remote
	}
	marked := r.leftToDo(b, planned.Contexts, states, asOf)
	switch {
	case pushed && marked:
		r.spend(b.name, b.local)
		r.courier.send(parcel{batch: &batch{name: b.name, group: b.group, have: b.have}, commits: remote.Commits}, true)
	case pushed || remote == nil && b.lease != "":
		r.countFailure(false)
		r.report(BranchResult{Name: b.name, Status: ToDo}, errors.New("someone else changed this branch after the plan was made; run again"))
	case len(b.members()) > 0 && !r.halted(ctx):
		r.pass(ctx, []*batch{b}, newSlots(0, 0, true))
	}
}

// leftToDo fills a batch with those of its planned contexts that nothing has
// become of, and puts the others in the summary. It reports whether one of them
// has its new marker on b.from.
func (r *runner) leftToDo(b *batch, contexts []string, states map[string]*Context, asOf time.Time) (marked bool) {
	made := map[*item]workspace.Commit{}
	if b.from != nil {
		b.have = r.itemsOn(b.from)
		for _, c := range b.from.Commits {
			for _, m := range c.Markers {
				made[r.find(m.Context)] = c
			}
		}
	}
	lost := map[string]bool{}
	for _, name := range contexts {
		it, state := r.byName[name], cmp.Or(states[name], &Context{Status: ToDo})
		// The survey has too little of the lump to tell what its contexts wait for.
		it.waitsFor = state.WaitsFor
		redo := !slices.Contains([]Status{ToDo, Blocked, Failed}, state.Status)
		c, hasMarker := made[it]
		hasMarker = hasMarker && (!redo || c.Redo == cmp.Or(b.lease, workspace.RedoNew))
		entered := it.evidence.entry != nil && it.evidence.entry.Time.After(asOf)

		result := ContextResult{Name: name, Status: Committed}
		switch {
		case hasMarker && c.Empty, !hasMarker && entered && it.evidence.says(workspace.Unchanged):
			result.Status = Unchanged
		case hasMarker:
		case entered && it.evidence.says(workspace.Failed):
			result.Status, lost[name] = Failed, true
			r.countFailure(true)
		case entered && !it.evidence.says(workspace.Reset), slices.ContainsFunc(it.waitsFor, func(before string) bool { return lost[before] }):
			lost[name] = true
			continue
		default:
			if b.todo = append(b.todo, it); redo {
				b.redo[it] = true
				b.have = slices.DeleteFunc(b.have, func(other *item) bool { return other == it })
			}
			continue
		}
		marked = marked || hasMarker
		r.summary.Contexts = append(r.summary.Contexts, result)
	}
	return marked
}
