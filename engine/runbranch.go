package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/outage"
	"github.com/lump/lump/internal/pulls"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/workspace"
)

// RunBranch does plan.Branches[index] of a plan that another clone may have made.
// The engine needs the plan's Base as the lump's base branch, its BaseCommit in
// Options, and the same contexts. The Selection of opts does not apply.
//
// Calls for different branches may run at once. A call that is repeated, in any
// clone, does only what is left: it walks no context that has been pushed, has a
// marker in this clone, or has entered the ledger since the plan was made. Its
// Summary lists those too, and has no Counts. It is nil only if nothing started.
func (e *Engine) RunBranch(ctx context.Context, plan *Plan, index int, opts RunOptions) (*Summary, error) {
	if e.opts.BaseCommit != plan.BaseCommit || e.lump.Workspace != WorkspaceWorktree || e.remote == "" {
		return nil, invalidf("a branch of a plan needs a remote, `workspace: worktree`, and the plan's commit as Options.BaseCommit")
	}
	branch := plan.Branches[index]
	opts.Selection = Selection{}
	r, err := e.openRunner(ctx, opts, branch.Name, "a run of "+branch.Name)
	if err != nil {
		return nil, err
	}
	defer r.close()
	r.steps.streaks = &e.sharedPlan.streaks

	whole, planned, err := e.sharedPlan.read(ctx, e, plan)
	if err != nil {
		return nil, err
	}
	s, err := e.snapshotOfBranch(ctx, whole, branch)
	if err != nil {
		return nil, err
	}
	if err := r.workspaces.take(ctx); err != nil {
		return nil, err
	}
	r.runRemainder(ctx, s, branch.Name, assign.Resume(s.lump, plannedJob(plan, branch, planned)))
	r.deleteFinishedBranches(context.WithoutCancel(ctx))
	summary := r.summary(s.base)
	return summary, r.conclude(ctx, summary)
}

// sharedPlan is what the calls of RunBranch for one plan read only once: the
// contexts, and the files and history of the base commit.
type sharedPlan struct {
	// streaks lets an outage show, although each branch may take only one turn.
	streaks outage.Streaks

	mu       sync.Mutex // guards the fields below
	plan     *Plan
	snapshot *snapshot
	contexts map[string]*Context
}

// read returns a snapshot of the whole lump, and the plan's contexts by name. The
// first call for a plan refuses whatever would fail after an agent is paid.
func (p *sharedPlan) read(ctx context.Context, e *Engine, plan *Plan) (*snapshot, map[string]*Context, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.plan == plan {
		return p.snapshot, p.contexts, nil
	}
	s, err := e.takeSnapshot(ctx, false)
	if err != nil {
		return nil, nil, err
	}
	if e.usesForge() {
		// This machine's token may be another than the planner's.
		if _, err := e.forge.pullRequests(ctx, pulls.Query{Prefix: e.scanPrefix(), Since: time.Now()}); err != nil {
			return nil, nil, errForgeNotAsked(err)
		}
	}
	// The planner has checked the names of the branches.
	if err := e.checkBeforePaying(ctx, s.base, nil, true); err != nil {
		return nil, nil, err
	}
	p.plan = plan
	p.snapshot = s
	p.contexts = make(map[string]*Context, len(plan.Contexts))
	for i := range plan.Contexts {
		p.contexts[plan.Contexts[i].Name] = &plan.Contexts[i]
	}
	return p.snapshot, p.contexts, nil
}

func plannedJob(plan *Plan, branch Branch, contexts map[string]*Context) assign.Planned {
	job := assign.Planned{Name: branch.Name, Group: branch.Group, Lease: branch.Replaces, AsOf: plan.AsOf}
	for _, name := range branch.Contexts {
		planned := assign.PlannedContext{Name: name, Status: status.ToDo}
		if c := contexts[name]; c != nil {
			planned.Status = status.Status(c.Status)
			planned.WaitsFor = c.WaitsFor
		}
		job.Contexts = append(job.Contexts, planned)
	}
	return job
}

// snapshotOfBranch fetches one branch and the ledger, and returns a snapshot of
// only that branch's contexts. Its cost does not grow with the size of the lump.
func (e *Engine) snapshotOfBranch(ctx context.Context, whole *snapshot, branch Branch) (*snapshot, error) {
	// Given as a prefix, the name may match nothing, and is pruned if the remote lost it.
	if err := e.repo.Fetch(ctx, e.remote, branch.Name); err != nil {
		return nil, err
	}
	query := workspace.Query{Remote: e.remote, Prefix: branch.Name, BaseBranch: whole.base.branch, Base: whole.base.commit}
	facts, err := e.repo.ScanRefs(ctx, query, whole.lump.Facts)
	if err != nil {
		return nil, err
	}
	facts.Branches = slices.DeleteFunc(facts.Branches, func(b workspace.Branch) bool { return b.Name != branch.Name })
	facts.Landed = map[workspace.Marker]workspace.Landing{}

	var listed []status.Context
	for _, name := range slices.Concat(branch.Has, branch.Contexts) {
		key := e.marker(name).Short()
		if landing, ok := whole.lump.Facts.Landed[key]; ok {
			facts.Landed[key] = landing
		}
		if c := whole.lump.Named(name); c != nil && c.Listed {
			listed = append(listed, *c)
		} else if slices.Contains(branch.Contexts, name) {
			return nil, invalidf("the plan has %s, which is not a context of the lump here", name)
		}
	}
	s := &snapshot{base: whole.base, tree: whole.tree, lump: status.Derive(facts, e.lump.Name, e.lump.Repeat, listed)}
	return e.acceptRebases(ctx, s, func(pushed *workspace.Branch) bool { return pushed.Tip.ID == branch.Replaces })
}

// runRemainder takes a planned branch from wherever it stands to its end.
func (r *runner) runRemainder(ctx context.Context, s *snapshot, branch string, rest assign.Remainder) {
	for _, result := range rest.Results {
		r.results.addContext(ContextResult{Name: result.Name, Status: Status(result.Status)})
		if result.Status == status.Failed {
			r.limits.chargeFailure()
		}
	}
	if rest.Overtaken {
		r.limits.countFailure()
		r.results.addBranch(BranchResult{Name: branch, Status: ToDo}, errors.New("someone else changed this branch after the plan was made; run again"))
	}
	if rest.Job == nil {
		return
	}
	// Whoever hands out the branches keeps to the cap on open ones.
	r.runAlone(ctx, s, rest.Job)
}
