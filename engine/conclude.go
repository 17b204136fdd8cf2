package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/workspace"
)

// conclude ends the branch after its last context: it verifies it, records what
// the branch cannot carry, and hands it over to be pushed.
func (l *lane) conclude(outer context.Context) {
	r, ctx := l.r, context.WithoutCancel(outer)
	lump := &r.lump
	added := slices.ContainsFunc(l.tasks, func(t *task) bool { return t.state == stacked })
	r.mu.Lock()
	for _, it := range l.have {
		r.tried[it.Name] = true
	}
	// A branch that was cut short waits to be filled up, unless the budget did it.
	ready := !l.broken && !l.unsaved && outer.Err() == nil && (!l.cut || errors.Is(r.stopped, ErrBudget))
	r.mu.Unlock()

	if len(l.redo) > 0 && l.from != nil && !added {
		l.abandonRedo(ctx)
		return
	}
	if l.from != nil && (len(l.redo) > 0 || l.lease != "") {
		if err := l.restoreRest(ctx); err != nil {
			l.fail(ctx, err)
		}
	}
	changes := slices.ContainsFunc(l.commits, func(c workspace.Commit) bool { return !c.Empty })
	sends := r.push && (changes || l.lease != "")
	check := func(err error) {
		if err != nil {
			l.fail(outer, err)
		}
		ready = ready && !l.broken
	}
	if len(l.commits) > 0 || l.local != "" {
		check(l.store(ctx, l.tip))
	}
	if len(l.redo) > 0 && l.failure == nil {
		check(l.releaseEarlier(ctx))
	}
	verifies := ready && changes && lump.Verify != nil && (sends || !l.passedBefore())
	tearsDown := ready && sends && lump.PostTeardownWorkspace != nil
	if verifies || tearsDown || r.places.checkout != nil && (l.space != nil || added) {
		check(l.moveTo(outer, l.tip))
	}
	if verifies && ready {
		if check(l.hook(outer, "verify", lump.Verify)); ready {
			l.ending = record.Ending{Outcome: verified, Commit: l.tip.ID}
		}
	}
	if lump.Workspace != WorkspaceInPlace && (ready || !changes) {
		check(l.recordOutcomes(ctx))
	}
	l.settle(changes)

	result := BranchResult{Name: l.name, Status: Committed}
	switch {
	case ready && sends:
		r.courier.send(parcel{l.batch, l.tip.ID, l.commits}, lump.PostTeardownWorkspace != nil)
		return
	case lump.Workspace == WorkspaceInPlace:
		result.Status = Finished
	case !changes && l.lease == "" && l.failure == nil || len(l.commits) == 0:
		result.Status = Unchanged
		r.spend(l.name, l.local)
	}
	if len(l.commits) == 0 {
		result.Status = ToDo
	}
	if l.failure != nil {
		// An old branch that fails again costs nothing, and must not block all new work.
		r.countFailure(len(l.todo) > 0)
	}
	r.report(result, l.failure)
}

// verified is the outcome of a branch's hooks once its verification has passed.
const verified = "verified"

// passedBefore reports whether the branch's tip is known to pass. That spares a
// branch that cannot be pushed the same check in every run.
func (l *lane) passedBefore() bool {
	runs, _ := l.r.records.Attempts(l.name)
	return slices.ContainsFunc(runs, func(run record.Attempt) bool { return run.Outcome == verified && run.Commit == l.tip.ID })
}

// recordOutcomes puts the branch's empty markers in the ledger, since a rebase
// drops them, and clears what the ledger said of the contexts that now have edits.
func (l *lane) recordOutcomes(ctx context.Context) error {
	r := l.r
	var unchanged, cleared []string
	for _, c := range l.commits {
		if !c.Own {
			continue
		}
		ev, name := r.of(c.Markers[0].Context), c.Markers[0].Context
		switch {
		case c.Empty && !ev.says(workspace.Unchanged) && (r.lump.Repeat || !ev.says(workspace.Merged, workspace.Done)):
			unchanged = append(unchanged, name)
		case !c.Empty && ev.says(workspace.Failed, workspace.Unchanged, workspace.Declined):
			cleared = append(cleared, name)
		}
	}
	return r.enter(ctx,
		workspace.Entry{Outcome: workspace.Unchanged, Contexts: unchanged},
		workspace.Entry{Outcome: workspace.Reset, Contexts: cleared})
}

// spend notes a local branch that is no longer needed.
func (r *runner) spend(name, tip string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if tip != "" {
		r.spent[name] = tip
	}
}

// report tells how a branch ended.
func (r *runner) report(result BranchResult, failure error) {
	if result.Status == ToDo && failure == nil {
		return
	}
	event := Event{Kind: BranchFinished, Branch: result.Name, Status: result.Status, URL: result.URL}
	if failure != nil {
		result.Error = r.Mask(failure.Error())
		event.Message = result.Error
		_, _, event.Output = r.explain(failure)
		if logged, ok := errors.AsType[*loggedError](failure); ok {
			event.Log = logged.log
		}
	}
	r.mu.Lock()
	r.summary.Branches = append(r.summary.Branches, result)
	r.mu.Unlock()
	r.emit(event)
}
