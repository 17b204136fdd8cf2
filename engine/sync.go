package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/limits"
	"github.com/lump/lump/internal/pulls"
	"github.com/lump/lump/internal/upkeep"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/workspace"
)

// SyncOptions shape one Sync.
type SyncOptions struct {
	// Selection takes the branches that hold any of its contexts, and none that it
	// excludes. Its Limit counts the branches to repair.
	Selection Selection
	// Note is an instruction for the agent, on each selected branch.
	Note string
	// DryRun only says what would be done.
	DryRun bool
}

// Sync repairs the lump's open branches: it settles their conflicts, has their
// failed checks fixed and their comments answered, and closes those that are
// obsolete. The Summary is nil only if nothing started.
func (e *Engine) Sync(ctx context.Context, opts SyncOptions) (*Summary, error) {
	if e.lump.Disabled && !opts.DryRun {
		return e.refuseDisabled()
	}
	return e.upkeepCommand(ctx, "sync", RunOptions{Selection: opts.Selection}, opts.DryRun, func(r *runner, s *snapshot) (*snapshot, error) {
		if s.lump.IsEnded() {
			return s, nil
		}
		next, plan, err := r.sync(ctx, s, opts)
		if err != nil || opts.DryRun || r.limits.isStopped(ctx) {
			return next, err
		}
		if owed := plan.owedNote(next, opts.Note); len(owed) > 0 {
			next, _, err = r.sync(ctx, next, SyncOptions{Selection: Selection{Branches: owed}, Note: opts.Note})
		}
		return next, err
	})
}

// syncPlan is what one sync does.
type syncPlan struct {
	jobs     []*assign.Job
	obsolete []*upkeep.Standing
	// left need a person, or are not given the user's note.
	left []leftBranch
	// all has every open branch, as it stood before the sync.
	all []*upkeep.Standing
}

// owedNote returns the branches that have got only the commit of an earlier sync, which
// knew nothing of the note. after is a snapshot of the plan's outcome.
func (p *syncPlan) owedNote(after *snapshot, note string) []string {
	var names []string
	branches := after.lump.RemoteBranches()
	for _, job := range p.jobs {
		if note == "" || job.Kind != assign.PublishRevision {
			continue
		}
		revision := job.Keep[len(job.Keep)-1]
		if now := branches[job.Name]; now != nil && now.Tip.ID == revision.ID && !upkeep.FollowsNote(revision, note) {
			names = append(names, job.Name)
		}
	}
	return names
}

// sync returns a snapshot of its outcome, and the plan that it went by.
func (r *runner) sync(ctx context.Context, s *snapshot, opts SyncOptions) (*snapshot, *syncPlan, error) {
	e := r.engine
	unpushed, err := e.unpushedRepairs(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	standings, err := e.survey(ctx, s, unpushed)
	if err != nil {
		return nil, nil, err
	}
	if s, standings, err = e.withRebasesAccepted(ctx, s, standings); err != nil {
		return nil, nil, err
	}
	selected, err := e.selectBranches(ctx, s, standings, opts.Selection)
	if err != nil {
		return nil, nil, err
	}
	selected, err = e.reassess(ctx, s, selected, opts.Note)
	if err != nil {
		return nil, nil, err
	}
	plan := e.planSync(s, standings, selected, unpushed, opts)
	for _, left := range plan.left {
		r.report(s, left.standing.Facts.Branch, UpkeepLeave, left.reason, nil)
	}
	if r.dryRun {
		r.describeSync(s, plan, selected)
		return s, plan, nil
	}

	if err := r.dropStaleRepairs(ctx, s, unpushed); err != nil {
		return nil, nil, err
	}
	for _, standing := range plan.obsolete {
		if err := e.appendLedger(ctx, s, obsoleteEntries(s, standing.Facts)...); err != nil {
			return nil, nil, err
		}
	}
	if err := r.runRepairs(ctx, s, plan.jobs); err != nil {
		return nil, nil, err
	}
	if len(plan.jobs)+len(plan.obsolete) > 0 {
		if s, err = e.refresh(context.WithoutCancel(ctx), s); err != nil {
			return nil, nil, err
		}
	}
	if ctx.Err() != nil {
		return s, plan, nil
	}
	r.reply(ctx, s, selected)
	r.retireObsolete(ctx, s)
	return s, plan, nil
}

// withRebasesAccepted lets a branch that a forge has only rebased be rebuilt or closed as lump's own.
func (e *Engine) withRebasesAccepted(ctx context.Context, s *snapshot, standings []*upkeep.Standing) (*snapshot, []*upkeep.Standing, error) {
	matters := map[*workspace.Branch]bool{}
	for _, standing := range standings {
		outlook := standing.Facts.Outlook
		matters[standing.Facts.Branch] = outlook.ChangesNothing || len(outlook.Conflicts) > 0
	}
	next, err := e.acceptRebases(ctx, s, func(branch *workspace.Branch) bool { return matters[branch] })
	if next == s || err != nil {
		return s, standings, err
	}
	return next, e.untouched(next, standings), nil
}

// reassess judges the selected branches again with what only a sync needs to know: the
// user's note, and whether a check failed already where the branch began.
func (e *Engine) reassess(ctx context.Context, s *snapshot, selected []*upkeep.Standing, note string) ([]*upkeep.Standing, error) {
	rules := e.upkeepRules(s)
	rules.Note = note
	forks := map[string][]pulls.Check{}
	again := make([]*upkeep.Standing, len(selected))
	for i, standing := range selected {
		facts := standing.Facts
		fork := facts.Branch.Fork.ID
		isBehind := fork != "" && fork != s.base.commit.ID
		if isBehind && upkeep.HasFailedCheck(facts.Pull) && len(standing.Failed) > 0 {
			err := e.forge.keep(func(keeper pulls.Keeper) (err error) {
				facts.ForkChecks, err = checksByCommit{keeper, forks}.of(ctx, fork)
				return err
			})
			if err != nil {
				return nil, fmt.Errorf("cannot read the checks of %.10s: %w", fork, err)
			}
		}
		again[i] = upkeep.Assess(rules, facts)
	}
	return again, nil
}

func (e *Engine) planSync(s *snapshot, all, selected []*upkeep.Standing, unpushed map[string]*workspace.Branch, opts SyncOptions) *syncPlan {
	plan := &syncPlan{all: all}
	limit := opts.Selection.Limit
	first := readFirstRuns(s.lump)
	toUpdate := upkeep.NextToUpdate(all, s.base.commit.ID)
	for _, standing := range selected {
		branch := standing.Facts.Branch
		repair := standing.Repair
		if toUpdate != nil && toUpdate.Facts.Branch == branch && repair.Method == "" {
			repair.Method = upkeep.Update
		}
		if repair.Method == upkeep.Close {
			plan.obsolete = append(plan.obsolete, standing)
			continue
		}
		job := assign.RepairJob(s.lump, standing, repair, unpushed[assign.RepairBranch(e.lump.Name, branch)], first.context)
		switch {
		case job == nil && standing.State == upkeep.NeedsPerson:
			plan.left = append(plan.left, leftBranch{standing, "it needs a person: " + standing.Reason})
		case job == nil && standing.HasHadNote:
			plan.left = append(plan.left, leftBranch{standing, "it has just had this note; give it in other words to ask again"})
		case job == nil && opts.Note != "":
			plan.left = append(plan.left, leftBranch{standing, "it cannot take a note: " + standing.Reason})
		case job != nil && (limit == 0 || len(plan.jobs) < limit):
			if needsAgent(job) && slices.ContainsFunc(job.Members(), first.lacks) {
				e.warnf("the ledger lacks the variables that %s was made with, so its repair has those of today; give --var again if its first run had any", branch.Name)
			}
			first.restoreGiven(job.Repair, s.lump.ContextsOn(branch), e.lump.Given)
			plan.jobs = append(plan.jobs, job)
		}
	}
	// Those that cost nothing go first, so that a budget does not hold them back.
	free := slices.DeleteFunc(slices.Clone(plan.jobs), needsAgent)
	paid := slices.DeleteFunc(plan.jobs, func(job *assign.Job) bool { return !needsAgent(job) })
	plan.jobs = slices.Concat(free, paid)
	return plan
}

func needsAgent(job *assign.Job) bool {
	return job.Repair.Plan.NeedsAgent && job.Kind != assign.PublishRevision
}

// describeSync reports what a sync would do.
func (r *runner) describeSync(s *snapshot, plan *syncPlan, selected []*upkeep.Standing) {
	for _, job := range plan.jobs {
		result := resultOfRepair(s, job)
		result.Agent = needsAgent(job)
		r.results.addUpkeep(result, nil)
	}
	for _, standing := range plan.obsolete {
		r.report(s, standing.Facts.Branch, UpkeepClose, nothingLeft, nil)
	}
	for _, standing := range selected {
		if len(standing.Replies) > 0 {
			r.report(s, standing.Facts.Branch, UpkeepReply, words.Count(len(standing.Replies), "comment"), nil)
		}
	}
}

// report tells what was done to a branch. A failure makes the run one that failed, and stops nothing.
func (r *runner) report(s *snapshot, branch *workspace.Branch, action UpkeepAction, detail string, failure error) {
	if failure != nil {
		r.limits.countFailure()
	}
	r.results.addUpkeep(UpkeepResult{Branch: branch.Name, Action: action, Detail: detail, URL: s.pulls[branch.Name].URL}, failure)
}

func (r *runner) runRepairs(ctx context.Context, s *snapshot, jobs []*assign.Job) error {
	e := r.engine
	if slices.ContainsFunc(jobs, needsAgent) {
		if err := e.checkBeforePaying(ctx, s.base, nil, true); err != nil {
			return err
		}
		if name := e.upkeep().Command; name != "" {
			if _, err := e.command(ctx, name); err != nil {
				return invalid(ctx, err)
			}
		}
	}
	if len(jobs) > 0 {
		if err := r.workspaces.take(ctx); err != nil {
			return err
		}
		e.emit(Event{Kind: RepairsStarted, Total: len(jobs)})
		defer e.emit(Event{Kind: RepairsFinished})
	}
	ctx, scheduler := r.startScheduler(ctx, limits.OpenBranches{})
	defer scheduler.close()
	if e.usesForge() {
		scheduler.publisher.updateStalePulls(ctx, s)
	}
	scheduler.run(ctx, s, jobs)
	return nil
}

// reply posts the replies that are owed, to this sync's repairs and to those of one that was cut off.
func (r *runner) reply(ctx context.Context, s *snapshot, selected []*upkeep.Standing) {
	e := r.engine
	rules := e.upkeepRules(s)
	branches := s.lump.RemoteBranches()
	ledger := s.lump.EntriesByBranch()
	for _, standing := range selected {
		facts := standing.Facts
		facts.Ledger = ledger[facts.Branch.Name]
		facts.Branch = branches[facts.Branch.Name]
		if facts.Branch == nil || facts.Pull == nil {
			continue
		}
		var answered []string
		var err error
		owed := upkeep.Assess(rules, facts).Replies
		for _, reply := range owed {
			err = e.forge.keep(func(keeper pulls.Keeper) error { return keeper.Reply(ctx, facts.Number, reply.To, reply.Body(e.Mask)) })
			if err != nil {
				break
			}
			answered = append(answered, reply.To.ID)
		}
		if len(answered) > 0 {
			err = cmp.Or(err, e.appendLedger(ctx, s, upkeep.Entry(facts, upkeep.Answered, answered)))
		}
		if len(answered) > 0 || err != nil && ctx.Err() == nil {
			r.report(s, facts.Branch, UpkeepReply, words.Count(len(owed), "comment"), err)
		}
	}
}

// untouched returns the standings, by a later snapshot, of the branches that are still at the same tips.
func (e *Engine) untouched(s *snapshot, earlier []*upkeep.Standing) []*upkeep.Standing {
	open := map[string]*workspace.Branch{}
	for _, branch := range s.lump.Open {
		open[branch.Name] = branch
	}
	ledger := s.lump.EntriesByBranch()
	var all []upkeep.Facts
	for _, standing := range earlier {
		facts := standing.Facts
		if now := open[facts.Branch.Name]; now != nil && now.Tip.ID == facts.Branch.Tip.ID {
			facts.Branch = now
			facts.Ledger = ledger[now.Name]
			all = append(all, facts)
		}
	}
	return e.assess(s, all)
}

// unpushedRepairs returns this clone's repair branches by name.
func (e *Engine) unpushedRepairs(ctx context.Context, s *snapshot) (map[string]*workspace.Branch, error) {
	query := workspace.Query{Prefix: assign.RepairPrefix + e.lump.Name + "/", BaseBranch: s.base.branch, Base: s.base.commit}
	facts, err := e.repo.ScanRefs(ctx, query, s.lump.Facts)
	if err != nil {
		return nil, err
	}
	branches := map[string]*workspace.Branch{}
	for i := range facts.Branches {
		branches[facts.Branches[i].Name] = &facts.Branches[i]
	}
	return branches, nil
}

// dropStaleRepairs deletes the repair branches whose open branch has moved or ended.
func (r *runner) dropStaleRepairs(ctx context.Context, s *snapshot, unpushed map[string]*workspace.Branch) error {
	isCurrent := map[string]bool{}
	for _, branch := range s.lump.Open {
		isCurrent[assign.RepairBranch(r.engine.lump.Name, branch)] = true
	}
	for name, branch := range unpushed {
		if isCurrent[name] {
			continue
		}
		if len(branch.Commits) > 0 && !s.lump.OnRemote(branch.Tip) && name != assign.TrialBranch(r.engine.lump.Name) {
			ref, err := r.engine.keepCommit(ctx, branch.Tip.ID)
			if err != nil {
				return err
			}
			r.engine.emit(Event{Kind: Note, Message: "a repair was overtaken before its push; it is kept as " + ref})
		}
		r.results.deleteLater(name, branch.Tip.ID)
	}
	return nil
}
