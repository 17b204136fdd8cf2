package engine

import (
	"context"
	"slices"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/internal/upkeep"
	"github.com/lump/lump/workspace"
)

// CloseOptions shape one Close. It needs a Selection that narrows, or All.
type CloseOptions struct {
	// Selection is as in SyncOptions.
	Selection Selection
	// All closes every branch, and ends the lump: nothing runs in any clone until a Reset.
	All bool
	// Comment goes on each pull request.
	Comment      string
	KeepBranches bool
	// DryRun only says what would be done.
	DryRun bool
	// Confirm, if not nil, sees the branches before any is closed, and may call that off.
	// Only their names, contexts and pull requests are filled in.
	Confirm func([]OpenBranch) bool
}

// Close closes pull requests unmerged, and records their contexts as Declined. It deletes
// the branches that hold only lump's commits, and keeps their tips in this clone, under
// refs/lump-kept. The Summary is nil only if nothing started.
func (e *Engine) Close(ctx context.Context, opts CloseOptions) (*Summary, error) {
	switch sel := opts.Selection; {
	case opts.All && sel.narrows():
		return nil, invalidf("--all ends the whole lump, so it takes no selector")
	case !opts.All && !sel.narrows():
		return nil, invalidf("say which branches to close, with --context, --branch, --pr, --status or --exclude; or end the whole lump with --all")
	}
	return e.upkeepCommand(ctx, "close", RunOptions{Selection: opts.Selection}, opts.DryRun, func(r *runner, s *snapshot) (*snapshot, error) {
		return r.closeBranches(ctx, s, opts)
	})
}

func (sel Selection) narrows() bool {
	return len(sel.Contexts)+len(sel.Statuses)+len(sel.Branches)+len(sel.PullRequests)+len(sel.Exclude) > 0
}

func (r *runner) closeBranches(ctx context.Context, s *snapshot, opts CloseOptions) (*snapshot, error) {
	e := r.engine
	branches, err := e.branchesToClose(ctx, s, opts)
	if err != nil {
		return nil, err
	}
	// A branch that a forge has only rebased holds no work of a person's.
	accepted, err := e.acceptRebases(ctx, s, func(branch *workspace.Branch) bool { return slices.Contains(branches, branch) })
	if err != nil {
		return nil, err
	}
	s = accepted
	byName := s.lump.RemoteBranches()
	for i, branch := range branches {
		branches[i] = byName[branch.Name]
	}
	endsLump := opts.All && !s.lump.IsEnded()
	if r.dryRun {
		for _, branch := range branches {
			r.reportClosed(s, branch, opts, nil)
		}
		return s, nil
	}
	if opts.Confirm != nil && (endsLump || len(branches) > 0) && !opts.Confirm(describeBranches(s, branches)) {
		return nil, errCalledOff
	}
	if endsLump {
		// Other clones must hear of this first, or they would open new branches meanwhile.
		if err := e.appendLedger(ctx, s, workspace.Entry{Outcome: status.Ended}); err != nil {
			return nil, err
		}
		if err := e.repo.PushLedger(ctx, e.remote, e.lump.Name); err != nil {
			return nil, errLedgerRefused(e.remote, err)
		}
	}

	var closed []*workspace.Branch
	for _, branch := range branches {
		if err := e.decline(ctx, s, branch, opts.Comment); err != nil {
			r.reportClosed(s, branch, opts, err)
			return nil, err
		}
		closed = append(closed, branch)
	}
	// Without the branch, only the ledger keeps another clone from doing the work again.
	if err := e.repo.PushLedger(ctx, e.remote, e.lump.Name); err != nil {
		return nil, errLedgerRefused(e.remote, err)
	}
	doomed := slices.DeleteFunc(slices.Clone(closed), func(branch *workspace.Branch) bool { return !deletes(branch, opts) })
	failures := map[*workspace.Branch]error{}
	for i, err := range e.deleteRemote(ctx, doomed, true) {
		failures[doomed[i]] = err
	}
	for _, branch := range closed {
		r.reportClosed(s, branch, opts, failures[branch])
	}
	return e.refresh(ctx, s)
}

// branchesToClose returns the selected ones that are open, or were declined and are yet to be deleted.
func (e *Engine) branchesToClose(ctx context.Context, s *snapshot, opts CloseOptions) ([]*workspace.Branch, error) {
	isSelected, err := e.branchTest(ctx, s, opts.Selection)
	if err != nil {
		return nil, err
	}
	if err := e.checkExcludes(s, opts.Selection, "closed"); err != nil {
		return nil, err
	}
	declined := slices.DeleteFunc(endedBranches(s, workspace.Declined), func(branch *workspace.Branch) bool { return !deletes(branch, opts) })
	return slices.DeleteFunc(slices.Concat(s.lump.Open, declined), func(branch *workspace.Branch) bool { return !isSelected(branch) }), nil
}

// checkExcludes refuses an Exclude that matches nothing, before something that cannot be
// undone. A slip of the pen would close or merge the very branch that it was to spare.
func (e *Engine) checkExcludes(s *snapshot, sel Selection, done string) error {
	if idle := assign.Selection(sel).IdleExcludes(s.lump); len(idle) > 0 {
		return invalidf("--exclude %q matches no context, so nothing was %s; `lump list %s` shows their names", idle[0], done, e.lump.Name)
	}
	return nil
}

func deletes(branch *workspace.Branch, opts CloseOptions) bool {
	return !opts.KeepBranches && upkeep.PersonsCommit(branch) == nil
}

// decline closes an open branch's pull request, and then records that.
func (e *Engine) decline(ctx context.Context, s *snapshot, branch *workspace.Branch, comment string) error {
	if !s.lump.IsOpen(branch) {
		return nil
	}
	entry := endOfBranch(s, branch, workspace.Declined)
	for _, c := range s.lump.ContextsOn(branch) {
		if pushed := c.Evidence.Pushed; pushed != nil && pushed.Branch == branch && !pushed.Commit.Empty {
			entry.Contexts = append(entry.Contexts, c.Name)
		}
	}
	if err := e.closePull(ctx, entry.PullRequest, comment); err != nil {
		return err
	}
	return e.appendLedger(ctx, s, entry)
}

func (r *runner) reportClosed(s *snapshot, branch *workspace.Branch, opts CloseOptions, failure error) {
	action := UpkeepClose
	if !s.lump.IsOpen(branch) {
		action = UpkeepDelete
	}
	detail := "its tip is kept as " + audit.KeptRef(branch.Tip.ID)
	switch {
	case failure != nil:
		detail = ""
	case opts.KeepBranches:
		detail = "the branch stays"
	case !deletes(branch, opts):
		detail = "the branch stays, since it has a person's commit"
	}
	r.report(s, branch, action, detail, failure)
}

func describeBranches(s *snapshot, branches []*workspace.Branch) []OpenBranch {
	standings := make([]*upkeep.Standing, len(branches))
	for i, branch := range branches {
		standings[i] = &upkeep.Standing{Facts: upkeep.Facts{Branch: branch, Number: s.pulls[branch.Name].Number}}
	}
	return describeOpen(s, standings)
}
