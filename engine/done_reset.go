package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/workspace"
)

// Done marks the contexts that names or globs mean as finished, and returns those
// that were not.
func (e *Engine) Done(ctx context.Context, patterns ...string) ([]string, error) {
	if len(patterns) == 0 {
		return nil, invalidf("name the contexts that are done")
	}
	return e.changeStatuses(ctx, "done", patterns, func(s *snapshot, matched []*status.Context) ([]string, error) {
		var names []string
		for _, c := range matched {
			switch c.Status {
			case status.Finished:
			case status.Reverted:
				e.warnf("%s stays reverted while its revert stands", c.Name)
			default:
				names = append(names, c.Name)
			}
		}
		return names, e.appendLedger(ctx, s, workspace.Entry{Outcome: workspace.Done, Contexts: names})
	})
}

// Reset returns committed, unchanged, failed and declined contexts to ToDo, and
// their names. With no names or globs it takes them all; one that is named may
// also be one that Done marked. Dropped edits are kept as patches. A lump that
// Close has ended may run again.
func (e *Engine) Reset(ctx context.Context, patterns ...string) ([]string, error) {
	reset := func(s *snapshot, matched []*status.Context) ([]string, error) {
		matched = slices.DeleteFunc(matched, func(c *status.Context) bool { return !canReset(c, len(patterns) > 0) })
		if err := e.dropUnpushed(ctx, s, matched); err != nil {
			return nil, err
		}
		entry := workspace.Entry{Outcome: workspace.Reset}
		for _, c := range matched {
			// A committed context may be the redo of one that was declined, say. Dropping
			// the redo brings that status back, and an entry would wipe it out.
			if c.Status != status.Committed || c.Evidence.LedgerSays(workspace.Failed) {
				entry.Contexts = append(entry.Contexts, c.Name)
			}
		}
		entries := []workspace.Entry{entry}
		if s.lump.IsEnded() {
			entries = append(entries, workspace.Entry{Outcome: status.Resumed})
			e.emit(Event{Kind: Note, Message: e.lump.Name + " was closed as a whole, and may now run again"})
		}
		return status.Names(matched), e.appendLedger(ctx, s, entries...)
	}
	return e.withLock(ctx, e.lockBranches, "reset", func(s *snapshot) (_ []string, err error) {
		// Someone may have closed a pull request since the last run, which only the forge knows.
		if awaited, _ := s.lump.AwaitedPulls(); len(awaited)+len(s.lump.Open) > 0 && !e.opts.NoFetch {
			if s, err = e.recordPulls(ctx, s, false); err != nil {
				return nil, err
			}
		}
		return e.applyChange(ctx, s, patterns, reset)
	})
}

func canReset(c *status.Context, named bool) bool {
	switch c.Status {
	case status.Committed, status.Unchanged, status.Failed, status.Declined:
		return true
	default:
		return named && c.Evidence.LedgerSays(workspace.Done) && !c.Evidence.Landed
	}
}

// A statusChange changes some of the matched contexts, and returns their names.
type statusChange func(s *snapshot, matched []*status.Context) ([]string, error)

// changeStatuses is applyChange under the lump's lock, on a fresh snapshot.
func (e *Engine) changeStatuses(ctx context.Context, verb string, patterns []string, change statusChange) ([]string, error) {
	return e.withLock(ctx, e.lockBranches, verb, func(s *snapshot) ([]string, error) { return e.applyChange(ctx, s, patterns, change) })
}

// applyChange runs change on the contexts that patterns mean, and pushes the ledger.
func (e *Engine) applyChange(ctx context.Context, s *snapshot, patterns []string, change statusChange) ([]string, error) {
	matched, err := assign.Match(s.lump, patterns)
	if err != nil {
		return nil, invalid(ctx, err)
	}
	changed, err := change(s, matched)
	if err != nil {
		return nil, err
	}
	if e.pushes() {
		e.pushLedger(ctx)
	}
	return append([]string{}, changed...), nil
}

// dropUnpushed takes the markers of contexts off their local branches. It changes
// nothing unless it can do so for all.
func (e *Engine) dropUnpushed(ctx context.Context, s *snapshot, list []*status.Context) error {
	dropped := map[*workspace.Branch]map[string]bool{}
	var pending []*status.Context
	for _, c := range list {
		if local := c.Evidence.Local; local != nil {
			if dropped[local.Branch] == nil {
				dropped[local.Branch] = map[string]bool{}
			}
			dropped[local.Branch][local.Commit.ID] = true
		}
		if c.Evidence.Pending != nil {
			pending = append(pending, c)
		}
	}
	newTips := map[*workspace.Branch]string{}
	for branch, commits := range dropped {
		tip, err := e.tipWithout(ctx, s, branch, commits)
		if err != nil {
			return err
		}
		newTips[branch] = tip
	}

	if err := e.keepUnpushedEdits(ctx, list); err != nil {
		return err
	}
	for branch, tip := range newTips {
		if err := e.repo.MoveBranch(ctx, branch.Name, branch.Tip.ID, tip); err != nil {
			return err
		}
	}
	return e.releasePending(ctx, pending)
}

// tipWithout makes a local branch's commits again without some of them. It returns
// "" if what is left is all on the remote, so that the branch can be deleted.
func (e *Engine) tipWithout(ctx context.Context, s *snapshot, branch *workspace.Branch, dropped map[string]bool) (string, error) {
	if assign.InPersonsHands(branch) {
		return "", invalidf("%s is checked out or has a commit of yours, so lump leaves it alone; to drop it, run `git branch -D %[1]s`", branch.Name)
	}
	keep := slices.DeleteFunc(slices.Clone(branch.Commits), func(c workspace.Commit) bool { return dropped[c.ID] || c.Purged })
	isOnlyHere := func(c workspace.Commit) bool { return c.Redo != "" || s.lump.EvidenceOf(c).Pushed == nil }
	if !slices.ContainsFunc(keep, isOnlyHere) {
		return "", nil
	}
	// What stays was made on the purged commits, if there are any, and may not apply
	// without them. The next run deals with that.
	onto := branch.Fork
	for _, commit := range branch.Commits {
		if commit.Purged {
			onto = commit
		}
	}
	chain, err := e.restack(ctx, commitChain{tip: onto}, keep)
	if err != nil {
		return "", invalidf("cannot take only some contexts off %s: %w; name that one too", branch.Name, err)
	}
	return chain.tip.ID, nil
}

func (e *Engine) keepUnpushedEdits(ctx context.Context, list []*status.Context) error {
	for _, c := range list {
		marker := c.Evidence.Unpushed()
		if marker == nil || marker.Empty {
			continue
		}
		if err := e.keepEditsOf(ctx, c.Name, *marker, "its edits are kept in "); err != nil {
			return err
		}
	}
	return nil
}

// keepEditsOf saves a marker that is about to be dropped as a patch, and tells the
// user so, with the patch's path after the message.
func (e *Engine) keepEditsOf(ctx context.Context, name string, marker workspace.Commit, message string) error {
	patch, err := keepPatch(ctx, e.repo, e.records, name, "reset", marker.Parents[0], marker.ID)
	if err != nil {
		return fmt.Errorf("keep the edits of %s: %w", name, err)
	}
	e.emit(Event{Kind: Note, Context: name, Patch: patch, Message: message + patch})
	return nil
}
