package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/internal/upkeep"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// mergeTrain merges branches one after the other in this clone, to find out which of
// them can go onto the base together. The goroutine that called Merge owns it.
type mergeTrain struct {
	runner   *runner
	engine   *Engine
	snapshot *snapshot
	method   MergeMethod
	// room is how many more branches may be merged, and merged how many were.
	room, merged int
	// waits is set if a question or a verify comes between the survey and the merges.
	waits bool
	// startPasses is set once verify is known to pass without any of the branches.
	startPasses bool
	// eachBranch is set once verify is known to need the variables of one branch.
	eachBranch bool
	culprits   []culprit
}

// mergePlan is a series of merges on top of a commit.
type mergePlan struct {
	start workspace.Commit
	cars  []mergeCar
	// left are the branches that it cannot take.
	left []leftBranch
}

// mergeCar is a branch, and the commit that has it and all before it merged.
type mergeCar struct {
	standing *upkeep.Standing
	commit   workspace.Commit
}

// leftBranch has no reason if it is only past the limit.
type leftBranch struct {
	standing *upkeep.Standing
	reason   string
}

// culprit is a branch with which verify fails.
type culprit struct {
	standing *upkeep.Standing
	failure  error
}

// after returns the commit that has the first count of the merges.
func (p mergePlan) after(count int) workspace.Commit {
	if count == 0 {
		return p.start
	}
	return p.cars[count-1].commit
}

func (p mergePlan) tip() workspace.Commit { return p.after(len(p.cars)) }

func (p mergePlan) waiting() []*upkeep.Standing {
	var list []*upkeep.Standing
	for _, left := range p.left {
		list = append(list, left.standing)
	}
	return list
}

func standingsOf(cars []mergeCar) []*upkeep.Standing {
	var list []*upkeep.Standing
	for _, car := range cars {
		list = append(list, car.standing)
	}
	return list
}

// afterQueue returns the base with the branches merged that wait in the forge's merge queue.
func (t *mergeTrain) afterQueue(ctx context.Context, all []*upkeep.Standing) (workspace.Commit, error) {
	tip := t.snapshot.base.commit
	for _, standing := range all {
		if pull := standing.Facts.Pull; pull == nil || !pull.Queued {
			continue
		}
		next, obstacle, err := t.mergeOnto(ctx, tip, standing.Facts.Branch)
		if err != nil {
			return tip, err
		}
		if obstacle == "" {
			tip = next
		}
	}
	return tip, nil
}

// extend adds branches to a plan while there is room.
func (t *mergeTrain) extend(ctx context.Context, plan mergePlan, branches []*upkeep.Standing) (mergePlan, error) {
	for _, standing := range branches {
		if len(plan.cars) >= t.room {
			plan.left = append(plan.left, leftBranch{standing: standing})
			continue
		}
		commit, obstacle, err := t.mergeOnto(ctx, plan.tip(), standing.Facts.Branch)
		switch {
		case err != nil:
			return plan, err
		case obstacle != "":
			plan.left = append(plan.left, leftBranch{standing, obstacle})
		default:
			plan.cars = append(plan.cars, mergeCar{standing, commit})
		}
	}
	return plan, nil
}

// mergeOnto returns a commit with a branch merged, or else what stands in the way. For a
// forge it is a scratch commit. Without one, it is the very commit that is pushed.
func (t *mergeTrain) mergeOnto(ctx context.Context, onto workspace.Commit, branch *workspace.Branch) (_ workspace.Commit, obstacle string, _ error) {
	e := t.engine
	merged, err := e.merger.Merge(ctx, onto.ID, branch.Tip.ID)
	if err != nil {
		return onto, "", err
	}
	if len(merged.Conflicts) > 0 {
		return onto, "it conflicts in " + words.Few(merged.Conflicts) + " with a branch before it; `lump sync` repairs that", nil
	}
	draft := workspace.Draft{
		Tree:    merged.Tree,
		Parents: []string{onto.ID, branch.Tip.ID},
		Message: upkeep.MergeSubject(branch.Name, t.snapshot.base.branch) + "\n",
		Scratch: e.lump.PullRequest != nil,
	}
	switch {
	case draft.Scratch && t.method == MergeRebase && !t.isOnGitLab():
		// GitLab only moves the base forward, which keeps every commit.
		if obstacle, err := t.lostInRebase(ctx, branch); obstacle != "" || err != nil {
			return onto, obstacle, err
		}
	case draft.Scratch || t.method == MergeCommit:
	case t.method == MergeRebase:
		return t.rebaseOnto(ctx, onto, branch)
	default:
		subject, _, _ := strings.Cut(branch.Commits[0].Message(), "\n")
		if contexts := t.snapshot.lump.ContextsOn(branch); len(contexts) > 1 {
			subject = e.lump.Name + ": " + words.Count(len(contexts), "context")
		}
		body, err := e.squashBody(ctx, branch)
		if err != nil {
			return onto, "", err
		}
		draft.Parents = draft.Parents[:1]
		draft.Message = subject + "\n\n" + body
	}
	commit, err := e.repo.Store(ctx, draft)
	return commit, "", err
}

func (t *mergeTrain) isOnGitLab() bool {
	return cmp.Or(t.engine.opts.ForgeKind, t.engine.forge.kind()) == "gitlab"
}

// lostInRebase says what a forge's rebase would lose of a branch, or returns "". A rebase
// leaves out merge commits, and with them any conflict or check that they put right.
func (t *mergeTrain) lostInRebase(ctx context.Context, branch *workspace.Branch) (string, error) {
	for _, commit := range branch.Commits {
		if len(commit.Parents) < 2 {
			continue
		}
		plain, err := t.engine.merger.Merge(ctx, commit.Parents[0], commit.Parents[1])
		if err != nil {
			return "", err
		}
		if plain.Tree != commit.Tree || len(plain.Conflicts) > 0 {
			return fmt.Sprintf("a rebase would drop the edits of its merge commit %.10s; merge it with --method squash or merge", commit.ID), nil
		}
	}
	return "", nil
}

func (t *mergeTrain) rebaseOnto(ctx context.Context, onto workspace.Commit, branch *workspace.Branch) (_ workspace.Commit, obstacle string, _ error) {
	const otherwise = "; merge it with --method squash or merge"
	tip := onto
	for _, commit := range branch.Commits {
		if !upkeep.IsLumps(commit) || len(commit.Parents) != 1 {
			return onto, "it has a merge or a person's commit, which lump does not rebase" + otherwise, nil
		}
		var err error
		tip, err = t.engine.repo.Stack(ctx, commit, tip)
		if errors.Is(err, workspace.ErrConflict) {
			return onto, "one of its commits does not apply by itself" + otherwise, nil
		}
		if err != nil {
			return onto, "", err
		}
	}
	return tip, "", nil
}

// sift returns the plan without the branches that make verify fail.
func (t *mergeTrain) sift(ctx context.Context, plan mergePlan) (mergePlan, error) {
	for passed := 0; t.engine.lump.Verify != nil && passed < len(plan.cars); {
		bad, failure, err := t.firstFailing(ctx, plan, passed)
		if failure == nil || err != nil {
			return plan, err
		}
		t.culprits = append(t.culprits, culprit{plan.cars[bad-1].standing, failure})
		passed = bad - 1
		rest := slices.Concat(standingsOf(plan.cars[bad:]), plan.waiting())
		if plan, err = t.extend(ctx, mergePlan{start: plan.start, cars: slices.Clone(plan.cars[:passed])}, rest); err != nil {
			return plan, err
		}
	}
	return plan, nil
}

// firstFailing returns how many of a plan's merges make verify fail, and how it fails.
// That is nil if it passes with them all. It is known to pass with the first passed.
func (t *mergeTrain) firstFailing(ctx context.Context, plan mergePlan, passed int) (bad int, failure, err error) {
	passes := func(count int) (bool, error) {
		verdict, err := t.verify(ctx, plan, count, plan.cars[:count])
		if verdict != nil {
			failure = verdict
		}
		return verdict == nil, err
	}
	if ok, err := passes(len(plan.cars)); ok || err != nil {
		return 0, nil, err
	}
	if bad, err = upkeep.FirstFailing(passed, len(plan.cars), passes); err != nil {
		return 0, nil, err
	}

	// Before a branch is blamed, rule out the two other causes.
	switch {
	case bad == 1 && !t.startPasses:
		verdict, err := t.verify(ctx, plan, 0, plan.cars[:1])
		if verdict != nil {
			err = fmt.Errorf("no more was merged, because verify fails on %s by itself: %w", t.snapshot.base.branch, verdict)
		}
		t.startPasses = true
		return bad, failure, err
	case bad > 1 && !t.eachBranch:
		// A script may read a variable from its environment that only a single branch has.
		verdict, err := t.verify(ctx, plan, bad, plan.cars[bad-1:bad])
		if verdict == nil && err == nil {
			t.eachBranch = true
			return t.firstFailing(ctx, plan, passed)
		}
		return bad, failure, err
	}
	return bad, failure, nil
}

// verify runs the lump's on the first count of a plan's merges, with the variables of
// some branches. verdict is its failure, and err what kept it from running.
func (t *mergeTrain) verify(ctx context.Context, plan mergePlan, count int, variablesOf []mergeCar) (verdict, err error) {
	t.engine.emit(Event{Kind: Note, Message: fmt.Sprintf("verify, on %s with %s merged", t.snapshot.base.branch, words.Count(count, "branch"))})
	err = t.runHook(ctx, variablesOf, plan.after(count), "verify", t.engine.lump.Verify)
	if failed, ok := errors.AsType[*steps.Error](err); ok && failed.Step == "verify" && ctx.Err() == nil {
		return err, nil
	}
	return nil, err
}

// runHook runs a hook of a branch on a commit that merges several. If it needs a
// variable that has no one value for all of them, it runs once with the values of each.
func (t *mergeTrain) runHook(ctx context.Context, cars []mergeCar, at workspace.Commit, label string, hook steps.Hook) error {
	if err := t.runner.workspaces.take(ctx); err != nil {
		return err
	}
	// The hook counts as one of the jobs, which the runs in other repositories may be using.
	busy := t.runner.limits.team.busy
	select {
	case busy <- struct{}{}:
		defer func() { <-busy }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if !t.eachBranch {
		err := t.runHookFor(ctx, cars, at, label, hook)
		if _, differs := errors.AsType[*template.UnknownError](err); !differs || len(cars) == 1 {
			return err
		}
		t.eachBranch = true
	}
	for i := range cars {
		if err := t.runHookFor(ctx, cars[i:i+1], at, label, hook); err != nil {
			return err
		}
	}
	return nil
}

func (t *mergeTrain) runHookFor(ctx context.Context, cars []mergeCar, at workspace.Commit, label string, hook steps.Hook) error {
	r, s := t.runner, t.snapshot
	first := readFirstRuns(s.lump)
	job := &assign.Job{Name: assign.TrialBranch(t.engine.lump.Name), Repair: &assign.Repair{}}
	job.Repair.Local = job.Name
	for _, car := range cars {
		contexts := s.lump.ContextsOn(car.standing.Facts.Branch)
		for _, c := range contexts {
			job.Has = append(job.Has, first.context(c))
		}
		first.restoreGiven(job.Repair, contexts, t.engine.lump.Given)
	}
	job.Group = job.Has[0].Group
	stored, err := t.engine.repo.Tip(ctx, "", job.Name)
	if err != nil {
		return err
	}
	job.LocalTip = stored.ID

	worker := newBranchWorker(r, s, t.engine.runsOf(s.base, job), newMarkerStack(r, job, commitChain{tip: at}))
	defer worker.tearDown(ctx)
	err = worker.moveTo(ctx, at)
	r.results.deleteLater(job.Name, worker.stack.state().stored)
	if err != nil {
		return err
	}
	return worker.runHook(ctx, label, hook)
}

func (t *mergeTrain) report(standing *upkeep.Standing, action UpkeepAction, detail string, failure error) {
	t.runner.report(t.snapshot, standing.Facts.Branch, action, detail, failure)
}

func (t *mergeTrain) reportLeft(plan mergePlan) {
	for _, left := range plan.left {
		if left.reason != "" {
			t.report(left.standing, UpkeepLeave, left.reason, nil)
		}
	}
}

// blameCulprits records each with the output of verify, for the next sync. It comes
// after the merges, since only then does the base hold what they fail with.
func (t *mergeTrain) blameCulprits(ctx context.Context) error {
	for _, c := range t.culprits {
		if err := t.engine.appendLedger(ctx, t.snapshot, t.engine.failedWithOthers(c.standing.Facts, c.failure)); err != nil {
			return err
		}
		t.report(c.standing, UpkeepMerge, "`lump sync` gives this to the agent", c.failure)
	}
	return nil
}

// pardonCulprits returns them for another try.
func (t *mergeTrain) pardonCulprits() []*upkeep.Standing {
	var list []*upkeep.Standing
	for _, c := range t.culprits {
		list = append(list, c.standing)
	}
	t.culprits = nil
	return list
}
