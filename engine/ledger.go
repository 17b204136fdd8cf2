package engine

import (
	"context"
	"slices"
	"time"

	"github.com/lump/lump/workspace"
)

// tick returns the time for a new ledger entry: later than all that are known,
// whatever the clocks of other machines said.
func (s *survey) tick() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	times := []time.Time{time.Now().Round(0), s.clock.Add(time.Nanosecond)}
	if n := len(s.facts.Ledger); n > 0 {
		times = append(times, s.facts.Ledger[n-1].Time.Add(time.Nanosecond))
	}
	s.clock = slices.MaxFunc(times, time.Time.Compare)
	return s.clock
}

// record adds to the ledger those of the entries that name a context.
func (e *Engine) record(ctx context.Context, s *survey, entries ...workspace.Entry) error {
	entries = slices.DeleteFunc(slices.Clone(entries), func(entry workspace.Entry) bool { return len(entry.Contexts) == 0 })
	for i := range entries {
		entries[i].Lump, entries[i].Time = e.lump.Name, s.tick()
	}
	return e.repo.Record(ctx, entries...)
}

func (e *Engine) pushLedger(ctx context.Context) {
	if err := e.repo.PushLedger(ctx, e.remote, e.lump.Name); err != nil {
		e.warnf("%s did not take the ledger (refs/lump/), so other clones cannot see what failed, was unchanged or was marked by hand: %v", e.remote, err)
	}
}
