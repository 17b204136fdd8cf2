package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/pulls"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/internal/upkeep"
	"github.com/lump/lump/workspace"
)

// MergeOptions shape one Merge.
type MergeOptions struct {
	// Selection is as in SyncOptions. Its Limit counts the branches to merge.
	Selection Selection
	// Method is by default that of Lump.Upkeep, or else MergeCommit.
	Method MergeMethod
	// DryRun only says what would be done. It does not run Lump.Verify.
	DryRun bool
	// Confirm, if not nil, sees the branches before any is merged, and may call that off.
	Confirm func([]OpenBranch) bool
}

// Merge merges the lump's ready branches, and deletes them. If the lump has a Verify,
// they must pass it together. The Summary is nil only if nothing started.
func (e *Engine) Merge(ctx context.Context, opts MergeOptions) (*Summary, error) {
	if opts.Method != "" {
		if err := opts.Method.validate(); err != nil {
			return nil, &InvalidError{err}
		}
	}
	return e.upkeepCommand(ctx, "merge", RunOptions{Selection: opts.Selection}, opts.DryRun, func(r *runner, s *snapshot) (*snapshot, error) {
		if s.lump.IsEnded() {
			return s, nil
		}
		if err := e.checkExcludes(s, opts.Selection, "merged"); err != nil {
			return nil, err
		}
		standings, err := e.survey(ctx, s, nil)
		if err != nil {
			return nil, err
		}
		return r.merge(ctx, s, standings, opts)
	})
}

// merge returns a snapshot of its outcome.
func (r *runner) merge(ctx context.Context, s *snapshot, standings []*upkeep.Standing, opts MergeOptions) (*snapshot, error) {
	e := r.engine
	selected, err := e.selectBranches(ctx, s, standings, opts.Selection)
	if err != nil {
		return nil, err
	}
	var ready []*upkeep.Standing
	for _, standing := range selected {
		switch pull := standing.Facts.Pull; {
		case standing.State != upkeep.Ready:
			r.results.countUnready(BranchState(standing.State))
		case pull != nil && pull.MustCatchUp:
			r.report(s, standing.Facts.Branch, UpkeepLeave, pulls.ErrBehind.Error()+", which `lump sync` does", nil)
		default:
			ready = append(ready, standing)
		}
	}
	if len(ready) > 0 {
		train := &mergeTrain{runner: r, engine: e, snapshot: s, method: cmp.Or(opts.Method, e.upkeep().Merge, MergeCommit), room: cmp.Or(opts.Selection.Limit, len(ready))}
		err = train.run(ctx, standings, ready, opts.Confirm)
		if errors.Is(err, errCalledOff) {
			return nil, err
		}
		if train.merged > 0 {
			// What was merged must be put in order, also after an error.
			next, readErr := r.fetchAgain(ctx)
			if readErr != nil {
				return nil, errors.Join(err, readErr)
			}
			next.pulls = s.pulls
			s = next
		}
	}
	return s, errors.Join(err, r.deleteMerged(ctx, s))
}

// run merges as many of the ready branches as pass together.
func (t *mergeTrain) run(ctx context.Context, all, ready []*upkeep.Standing, confirm func([]OpenBranch) bool) error {
	if err := t.engine.checkCanMerge(ctx); err != nil {
		return err
	}
	start, err := t.afterQueue(ctx, all)
	if err != nil {
		return err
	}
	plan, err := t.extend(ctx, mergePlan{start: start}, ready)
	if err != nil {
		return err
	}
	if t.runner.dryRun {
		for _, car := range plan.cars {
			t.report(car.standing, UpkeepMerge, "", nil)
		}
		t.reportLeft(plan)
		return nil
	}
	if confirm != nil && len(plan.cars) > 0 && !confirm(describeOpen(t.snapshot, standingsOf(plan.cars))) {
		return errCalledOff
	}
	if t.engine.lump.PullRequest == nil {
		return t.mergeWithGit(ctx, plan)
	}
	t.waits = confirm != nil || t.engine.lump.Verify != nil
	return t.mergeOnForge(ctx, plan)
}

// checkCanMerge refuses to merge with git from a fork.
func (e *Engine) checkCanMerge(ctx context.Context) error {
	if e.lump.PullRequest != nil {
		return nil
	}
	remote, err := e.git.Remote(ctx, e.remote)
	if err == nil && remote.PushesElsewhere() {
		err = invalidf(`%s is pushed to another address than it is fetched from, so lump cannot merge with git; set "pullRequest"`, e.remote)
	}
	return err
}

// mergeWithGit pushes the base with all of the merges at once, and never by force.
func (t *mergeTrain) mergeWithGit(ctx context.Context, plan mergePlan) error {
	plan, err := t.sift(ctx, plan)
	if err != nil {
		return err
	}
	if len(plan.cars) > 0 {
		if err := t.pushBase(ctx, plan); err != nil {
			return err
		}
	}
	for _, car := range plan.cars {
		t.countMerged(car)
	}
	t.reportLeft(plan)
	return t.blameCulprits(ctx)
}

func (t *mergeTrain) pushBase(ctx context.Context, plan mergePlan) error {
	e, base := t.engine, t.snapshot.base
	push := t.runner.newPush(t.snapshot, base.branch, plan.tip().ID)
	if push.HookPassed {
		asGitTellsIt := push
		asGitTellsIt.Lease = base.commit.ID
		if err := t.runHook(ctx, plan.cars, plan.tip(), "the pre-push hook", e.prePushHook(asGitTellsIt)); err != nil {
			return fmt.Errorf("nothing was merged: %w", err)
		}
	}
	// If the base was set back while verify ran, git would take the push for a fast-forward.
	if e.wasRewritten(ctx, base) {
		return fmt.Errorf("nothing was merged, because a force-push has taken commits off %s meanwhile; run this again", base.branch)
	}
	switch err := e.repo.Push(ctx, e.remote, push)[0]; {
	case errors.Is(err, workspace.ErrRaced):
		return fmt.Errorf("nothing was merged, because %s moved meanwhile; run this again", base.branch)
	case err != nil:
		return fmt.Errorf("nothing was merged, because the push of %s failed: %w", base.branch, err)
	}
	return nil
}

// mergeOnForge asks for one merge after the other. If the forge refuses one, the rest
// are no longer what was verified, so they are verified again without it.
func (t *mergeTrain) mergeOnForge(ctx context.Context, plan mergePlan) error {
	const mostRefusals = 3
	for refusals := 0; ; {
		var err error
		if plan, err = t.siftReady(ctx, plan); err != nil {
			return err
		}
		merged, refusal, err := t.askForMerges(ctx, plan.cars)
		if err != nil {
			return err
		}
		if refusal == nil {
			t.reportLeft(plan)
			return t.blameCulprits(ctx)
		}
		// A culprit may have failed only beside the branch that was refused.
		rest := slices.Concat(standingsOf(plan.cars[merged+1:]), t.pardonCulprits(), plan.waiting())
		t.room -= merged
		refusals++
		if errors.Is(refusal, pulls.ErrBehind) || t.engine.lump.Verify != nil && refusals > mostRefusals {
			for _, standing := range rest {
				t.report(standing, UpkeepLeave, "the forge refused a merge before it", nil)
			}
			return nil
		}
		if plan, err = t.extend(ctx, mergePlan{start: plan.after(merged)}, rest); err != nil {
			return err
		}
	}
}

// siftReady is sift, for branches that must still be ready once it has ended.
func (t *mergeTrain) siftReady(ctx context.Context, plan mergePlan) (mergePlan, error) {
	for {
		var err error
		if plan, err = t.sift(ctx, plan); err != nil || !t.waits {
			return plan, err
		}
		ready, err := t.stillReady(ctx, standingsOf(plan.cars))
		if err != nil || len(ready) == len(plan.cars) {
			return plan, err
		}
		rest := slices.Concat(ready, t.pardonCulprits(), plan.waiting())
		if plan, err = t.extend(ctx, mergePlan{start: plan.start}, rest); err != nil {
			return plan, err
		}
	}
}

// stillReady asks the forge about some branches again, and reports those that it leaves out.
func (t *mergeTrain) stillReady(ctx context.Context, standings []*upkeep.Standing) ([]*upkeep.Standing, error) {
	e, s := t.engine, t.snapshot
	all := make([]upkeep.Facts, len(standings))
	for i, standing := range standings {
		all[i] = standing.Facts
	}
	if err := e.addForgeFacts(ctx, s, all); err != nil {
		return nil, fmt.Errorf("no more was merged, because the checks and reviews cannot be read again: %w", err)
	}
	var ready []*upkeep.Standing
	rules := e.upkeepRules(s)
	for _, facts := range all {
		switch now := upkeep.Assess(rules, facts); {
		case now.State == upkeep.Ready:
			ready = append(ready, now)
		case facts.Pull.Head != facts.Branch.Tip.ID:
			t.report(now, UpkeepLeave, pulls.ErrMoved.Error(), nil)
		default:
			t.report(now, UpkeepLeave, "it is no longer ready: "+now.Reason, nil)
		}
	}
	return ready, nil
}

// countMerged reports a merge. With Lump.Repeat its contexts are to do again, but not in
// this run: a script may have listed them from a checkout that lacks the merge.
func (t *mergeTrain) countMerged(car mergeCar) {
	t.merged++
	t.runner.results.markTried(t.snapshot.lump.ContextsOn(car.standing.Facts.Branch))
	t.report(car.standing, UpkeepMerge, "", nil)
}

// askForMerges returns how many of the cars the forge took, and its refusal of the next, if any.
func (t *mergeTrain) askForMerges(ctx context.Context, cars []mergeCar) (taken int, refusal, _ error) {
	for i, car := range cars {
		switch err := t.askForMerge(ctx, car.standing); {
		case err == nil:
			t.countMerged(car)
		case errors.Is(err, pulls.ErrQueued):
			t.report(car.standing, UpkeepLeave, pulls.ErrQueued.Error(), nil)
		case errors.Is(err, pulls.ErrMoved), errors.Is(err, pulls.ErrConflict), errors.Is(err, pulls.ErrBehind):
			t.report(car.standing, UpkeepLeave, err.Error(), nil)
			return i, err, nil
		case errors.Is(err, pulls.ErrRefused):
			t.report(car.standing, UpkeepMerge, "", err)
			return i, err, nil
		default:
			return i, nil, fmt.Errorf("cannot merge %s, so no more were tried: %w", car.standing.Facts.Branch.Name, err)
		}
	}
	return len(cars), nil, nil
}

func (t *mergeTrain) askForMerge(ctx context.Context, standing *upkeep.Standing) error {
	e, s, facts := t.engine, t.snapshot, standing.Facts
	request := pulls.MergeRequest{Number: facts.Number, Head: facts.Branch.Tip.ID, Method: pulls.Method(t.method)}
	if t.method == MergeSquash {
		request.Title = facts.Pull.Title
		if !t.isOnGitLab() {
			request.Title += fmt.Sprintf(" (#%d)", facts.Number)
		}
		var err error
		if request.Body, err = e.squashBody(ctx, facts.Branch); err != nil {
			return err
		}
	}
	entry := endOfBranch(s, facts.Branch, workspace.Merged)
	entry.Contexts = status.Names(s.lump.ContextsOn(facts.Branch))
	err := e.forge.keep(func(keeper pulls.Keeper) (err error) {
		entry.MergeCommit, err = keeper.Merge(ctx, request)
		return err
	})
	if err != nil {
		return err
	}
	return e.appendLedger(ctx, s, entry)
}

// squashBody returns what the message of a squash needs in order to stand for a branch:
// its markers, and the names of the people who committed to it.
func (e *Engine) squashBody(ctx context.Context, branch *workspace.Branch) (string, error) {
	var lines strings.Builder
	var byPeople []string
	for _, commit := range branch.Commits {
		for _, marker := range commit.Markers {
			lines.WriteString(marker.String() + "\n")
		}
		if !upkeep.IsLumps(commit) && len(commit.Parents) == 1 {
			byPeople = append(byPeople, commit.ID)
		}
	}
	if len(byPeople) == 0 {
		return lines.String(), nil
	}
	credits, err := e.git.WithInput(strings.Join(byPeople, "\n")).List(ctx, "log", "-z", "--no-walk", "--no-show-signature", "--stdin", "--format=Co-authored-by: %an <%ae>")
	slices.Sort(credits)
	return lines.String() + "\n" + strings.Join(slices.Compact(credits), "\n") + "\n", err
}
