package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/workspace"
)

// ledgerClock gives new ledger entries their times. A context's latest entry
// decides, so each must be later than all that are known, even if another
// machine's clock is ahead of this one's.
type ledgerClock struct {
	mu   sync.Mutex // guards last
	last time.Time
}

// stamp sets the times of entries that follow those of a snapshot.
func (c *ledgerClock) stamp(s *snapshot, entries []workspace.Entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range entries {
		candidates := []time.Time{time.Now().Round(0), c.last.Add(time.Nanosecond), lastEntryTime(s).Add(time.Nanosecond)}
		c.last = slices.MaxFunc(candidates, time.Time.Compare)
		entries[i].Time = c.last
	}
}

func lastEntryTime(s *snapshot) time.Time {
	ledger := s.lump.Facts.Ledger
	if len(ledger) == 0 {
		return time.Time{}
	}
	return ledger[len(ledger)-1].Time
}

// hasSubject reports whether an entry is about anything. One that only lists contexts may list none.
func hasSubject(entry workspace.Entry) bool {
	isAboutLump := entry.Outcome == status.Ended || entry.Outcome == status.Resumed
	return len(entry.Contexts) > 0 || entry.PullRequest != 0 || entry.Head != "" || entry.Data != "" || isAboutLump
}

// appendLedger adds to this clone's ledger those of the entries that have a subject.
func (e *Engine) appendLedger(ctx context.Context, s *snapshot, entries ...workspace.Entry) error {
	var kept []workspace.Entry
	for _, entry := range entries {
		if hasSubject(entry) {
			entry.Lump = e.lump.Name
			kept = append(kept, entry)
		}
	}
	e.clock.stamp(s, kept)
	return e.repo.Record(ctx, kept...)
}

func (e *Engine) pushLedger(ctx context.Context) {
	if err := e.repo.PushLedger(ctx, e.remote, e.lump.Name); err != nil {
		e.warnf("%v", errLedgerRefused(e.remote, err))
	}
}

func errLedgerRefused(remote string, err error) error {
	return fmt.Errorf("%s did not take the ledger (refs/lump/), so other clones cannot see what failed, was unchanged or was marked by hand: %w", remote, err)
}

// withEntries stamps entries, and returns the snapshot as it will be once they are recorded.
func (e *Engine) withEntries(s *snapshot, entries []workspace.Entry) *snapshot {
	next := *s
	if len(entries) > 0 {
		e.clock.stamp(s, entries)
		facts := *s.lump.Facts
		facts.Ledger = slices.Concat(facts.Ledger, entries)
		next.lump = s.lump.With(&facts)
	}
	return &next
}
