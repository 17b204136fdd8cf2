package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/merging"
	"github.com/lump/lump/internal/pulls"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/internal/upkeep"
	"github.com/lump/lump/workspace"
)

// This file takes branches off the remote. It goes by what git holds, and not by what
// this run has done, so it also finishes the work of one that was cut off.

const nothingLeft = "nothing is left to merge"

// endOfBranch returns the entry that ends a branch at its tip, with its pull request if it has one.
func endOfBranch(s *snapshot, branch *workspace.Branch, outcome workspace.Outcome) workspace.Entry {
	pull := s.pulls[branch.Name]
	return workspace.Entry{Outcome: outcome, Branch: branch.Name, Head: branch.Tip.ID, PullRequest: pull.Number, URL: pull.URL}
}

// obsoleteEntries end a branch that has nothing to merge. Its contexts need no change any more.
func obsoleteEntries(s *snapshot, facts upkeep.Facts) []workspace.Entry {
	unchanged := workspace.Entry{Outcome: workspace.Unchanged}
	for _, c := range s.lump.ContextsOn(facts.Branch) {
		if c.Listed && c.Status == status.BranchPushed {
			unchanged.Contexts = append(unchanged.Contexts, c.Name)
		}
	}
	return []workspace.Entry{unchanged, endOfBranch(s, facts.Branch, status.Obsoleted)}
}

// endedBranches returns the remote branches that the ledger has ended with an outcome.
func endedBranches(s *snapshot, outcome workspace.Outcome) []*workspace.Branch {
	var ended []*workspace.Branch
	for i := range s.lump.Facts.Branches {
		branch := &s.lump.Facts.Branches[i]
		if end := s.lump.EndOf(branch); branch.Remote && !branch.Foreign && end != nil && end.Outcome == outcome {
			ended = append(ended, branch)
		}
	}
	return ended
}

// retireObsolete closes the pull requests of the obsolete branches, and deletes those.
func (r *runner) retireObsolete(ctx context.Context, s *snapshot) {
	comment := fmt.Sprintf("lump closes this, because %s has changed so that %s.", s.base.branch, nothingLeft)
	var closed []*workspace.Branch
	for _, branch := range endedBranches(s, status.Obsoleted) {
		if err := r.engine.closePull(ctx, s.lump.EndOf(branch).PullRequest, comment); err != nil {
			r.report(s, branch, UpkeepClose, nothingLeft, err)
			continue
		}
		closed = append(closed, branch)
	}
	for i, err := range r.engine.deleteRemote(ctx, closed, true) {
		r.report(s, closed[i], UpkeepClose, nothingLeft, err)
	}
}

// closePull closes a pull request, if number is not 0, after a comment, if that is not "".
func (e *Engine) closePull(ctx context.Context, number int, comment string) error {
	if number == 0 || !e.usesForge() {
		return nil
	}
	return e.forge.keep(func(keeper pulls.Keeper) error {
		if comment == "" {
			return keeper.Close(ctx, number)
		}
		details, err := keeper.Inspect(ctx, []int{number})
		if err != nil || len(details) == 0 || !details[0].IsOpen {
			return err
		}
		if !upkeep.HasClosingComment(&details[0]) {
			if err := keeper.Comment(ctx, number, upkeep.ClosingComment(e.Mask(comment))); err != nil {
				return err
			}
		}
		return keeper.Close(ctx, number)
	})
}

// deleteMerged deletes the lump's remote branches whose work is all on the base.
func (r *runner) deleteMerged(ctx context.Context, s *snapshot) error {
	merged, err := r.engine.mergedBranches(ctx, s)
	if err != nil {
		return err
	}
	errs := make([]error, len(merged))
	if !r.dryRun {
		errs = r.engine.deleteRemote(ctx, merged, false)
	}
	done := r.results.upkeepDone()
	for i, branch := range merged {
		wasJustMerged := slices.ContainsFunc(done, func(result UpkeepResult) bool { return result.Branch == branch.Name })
		switch {
		case errs[i] != nil:
			r.engine.warnf("%s is merged, but %v", branch.Name, errs[i])
		case !wasJustMerged:
			r.report(s, branch, UpkeepDelete, "it is merged", nil)
		}
	}
	return nil
}

func (e *Engine) mergedBranches(ctx context.Context, s *snapshot) ([]*workspace.Branch, error) {
	merged := endedBranches(s, workspace.Merged)
	if e.lump.PullRequest != nil || e.lump.UnprefixedBranches {
		return merged, nil
	}
	// No forge tells, so git must: the contexts have landed, and a merge would change nothing.
	var landed []*workspace.Branch
	var spans []merging.Span
	for i := range s.lump.Facts.Branches {
		branch := &s.lump.Facts.Branches[i]
		isUnlanded := func(c *status.Context) bool { return !c.Evidence.Landed }
		if !branch.Remote || branch.Foreign || s.lump.IsOpen(branch) || !e.isOwn(branch) || slices.ContainsFunc(s.lump.ContextsOn(branch), isUnlanded) {
			continue
		}
		landed = append(landed, branch)
		spans = append(spans, merging.Span{From: branch.Fork.ID, To: branch.Tip.ID})
	}
	outlooks, err := e.merger.Outlooks(ctx, s.base.commit.ID, s.base.commit.Tree, spans)
	for i, outlook := range outlooks {
		if outlook.ChangesNothing && !slices.Contains(merged, landed[i]) {
			merged = append(merged, landed[i])
		}
	}
	return merged, err
}

// isOwn reports whether a branch is one that this lump made.
func (e *Engine) isOwn(branch *workspace.Branch) bool {
	return branch.Lump == e.lump.Name || strings.HasPrefix(branch.Name, e.ownFolder())
}

// deleteRemote deletes branches that are still at their tips, and returns an error, or
// nil, for each. With keep, it first gives each tip a ref in this clone.
func (e *Engine) deleteRemote(ctx context.Context, branches []*workspace.Branch, keep bool) []error {
	errs := make([]error, len(branches))
	var pushes []workspace.Push
	var places []int
	for i, branch := range branches {
		if keep {
			_, errs[i] = e.keepCommit(ctx, branch.Tip.ID)
		}
		if errs[i] == nil {
			pushes = append(pushes, workspace.Push{Branch: branch.Name, Lease: branch.Tip.ID, HookPassed: true})
			places = append(places, i)
		}
	}
	for i, err := range e.repo.Push(ctx, e.remote, pushes...) {
		// A branch that is no longer at its tip is gone already, or someone has new plans for it.
		if err != nil && !errors.Is(err, workspace.ErrRaced) {
			errs[places[i]] = fmt.Errorf("the branch could not be deleted: %w", err)
		}
	}
	return errs
}

// keepCommit gives a commit a ref in this clone, and returns its name.
func (e *Engine) keepCommit(ctx context.Context, commit string) (string, error) {
	ref := audit.KeptRef(commit)
	return ref, e.git.Run(ctx, "update-ref", ref, commit)
}
