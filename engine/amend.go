package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/lump/lump/workspace"
)

// locked runs change under the lump's lock, on a fresh survey.
func (e *Engine) locked(ctx context.Context, verb string, change func(*survey) ([]string, error)) ([]string, error) {
	lock, err := e.lock(ctx, Selection{}, "lump "+verb+" "+e.lump.Name)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	s, err := e.inspect(ctx, true)
	if err != nil {
		return nil, err
	}
	return change(s)
}

// amend runs change on the contexts that patterns mean, and pushes the ledger.
func (e *Engine) amend(ctx context.Context, verb string, patterns []string, change func(*survey, []*item) ([]*item, error)) ([]string, error) {
	return e.locked(ctx, verb, func(s *survey) ([]string, error) {
		items, err := s.match(patterns)
		if err != nil {
			return nil, err
		}
		if items, err = change(s, slices.Clone(items)); err != nil {
			return nil, err
		}
		if e.pushes() {
			e.pushLedger(ctx)
		}
		return names(items), nil
	})
}

// Done marks the contexts that names or globs mean as finished, and returns those
// that were not.
func (e *Engine) Done(ctx context.Context, patterns ...string) ([]string, error) {
	if len(patterns) == 0 {
		return nil, invalidf("name the contexts that are done")
	}
	return e.amend(ctx, "done", patterns, func(s *survey, items []*item) ([]*item, error) {
		items = slices.DeleteFunc(items, func(it *item) bool {
			if it.status == Reverted {
				e.warnf("%s stays reverted while its revert stands", it.Name)
			}
			return it.status == Finished || it.status == Reverted
		})
		return items, e.record(ctx, s, workspace.Entry{Outcome: workspace.Done, Contexts: names(items)})
	})
}

// Reset returns committed, unchanged, failed and declined contexts to ToDo, and
// their names. With no names or globs it takes them all; one that is named may
// also be one that Done marked. Dropped edits are kept as patches.
func (e *Engine) Reset(ctx context.Context, patterns ...string) ([]string, error) {
	return e.amend(ctx, "reset", patterns, func(s *survey, items []*item) ([]*item, error) {
		items = slices.DeleteFunc(items, func(it *item) bool {
			markedDone := len(patterns) > 0 && it.evidence.says(workspace.Done) && !it.evidence.landed
			return !markedDone && !slices.Contains([]Status{Committed, Unchanged, Failed, Declined}, it.status)
		})
		if err := e.dropUnpushed(ctx, s, items); err != nil {
			return nil, err
		}
		var inLedger []string
		for _, it := range items {
			// Dropping an unpushed redo brings back the status from before it.
			if ev := it.evidence; it.status != Committed || ev.says(workspace.Failed) {
				inLedger = append(inLedger, it.Name)
			}
		}
		return items, e.record(ctx, s, workspace.Entry{Outcome: workspace.Reset, Contexts: inLedger})
	})
}

// dropUnpushed takes the markers of items off their local branches. It changes
// nothing unless it can do so for all.
func (e *Engine) dropUnpushed(ctx context.Context, s *survey, items []*item) error {
	drop := map[*workspace.Branch]map[string]bool{}
	var held []workspace.Marker
	for _, it := range items {
		if local := it.evidence.local; local != nil {
			if drop[local.branch] == nil {
				drop[local.branch] = map[string]bool{}
			}
			drop[local.branch][local.commit.ID] = true
		}
		if it.evidence.pending != nil {
			held = append(held, e.marker(it.Name))
		}
	}
	tips := map[*workspace.Branch]string{}
	for b, ids := range drop {
		if b.CheckedOut || slices.ContainsFunc(b.Commits, func(c workspace.Commit) bool { return !c.Own }) {
			return invalidf("%s is checked out or has a commit of yours, so lump leaves it alone; to drop it, run `git branch -D %s`", b.Name, b.Name)
		}
		keep := slices.DeleteFunc(slices.Clone(b.Commits), func(c workspace.Commit) bool { return ids[c.ID] })
		if !slices.ContainsFunc(keep, func(c workspace.Commit) bool { return c.Redo != "" || s.of(c.Markers[0].Context).pushed == nil }) {
			tips[b] = ""
			continue
		}
		tip, _, err := e.restack(ctx, keep, b.Fork)
		if err != nil {
			return invalidf("cannot take only some contexts off %s: %w; reset that one too", b.Name, err)
		}
		tips[b] = tip.ID
	}
	for _, it := range items {
		if c := it.evidence.unpushed(); c != nil && !c.Empty {
			patch, err := keepPatch(ctx, e.repo, e.records, it.Name, "reset", c.Parents[0], c.ID)
			if err != nil {
				return fmt.Errorf("keep the edits of %s: %w", it.Name, err)
			}
			e.emit(Event{Kind: Note, Context: it.Name, Patch: patch, Message: "its edits are kept in " + patch})
		}
	}
	for b, tip := range tips {
		if err := e.repo.MoveBranch(ctx, b.Name, b.Tip.ID, tip); err != nil {
			return err
		}
	}
	return e.repo.Unhold(ctx, held...)
}
