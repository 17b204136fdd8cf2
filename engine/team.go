package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lump/lump/internal/limits"
	"github.com/lump/lump/internal/outage"
	"github.com/lump/lump/steps"
)

// Team makes one run of the runs of several engines, which have the same lump in
// different repositories. Lump.Jobs, the budget, the limit on failures, the pause on a
// rate limit and the watch for an outage then hold for all of them together.
// A run whose engine has no team has one of its own.
type Team struct {
	started time.Time
	// busy has an element for each branch worker that is running.
	busy chan struct{}
	// pause holds every context back while one waits out a rate limit.
	pause steps.Pause
	// streaks counts the blank turns of each command.
	streaks outage.Streaks

	mu       sync.Mutex // guards the fields below
	spent    steps.Usage
	failures int
	stopped  *limits.Stop
	// working counts the goroutines of Each that may yet take a turn with an agent.
	working int
	// changed is signalled when that falls, and when a streak may have got its verdict.
	changed sync.Cond
}

// NewTeam returns a team that runs this many contexts at once. Its budget's time starts now.
func NewTeam(jobs int) *Team {
	t := &Team{started: time.Now(), busy: make(chan struct{}, max(jobs, 1))}
	t.changed.L = &t.mu
	return t
}

// Each calls run with the numbers from 0 to count-1, enough of them at a time to keep the
// team's jobs busy. It starts no more once the team has stopped, or ctx has ended.
func (t *Team) Each(ctx context.Context, count int, run func(int)) {
	// A run has no context going while it fetches or pushes, or waits for a verdict.
	const spare = 3
	var next atomic.Int64
	var members sync.WaitGroup
	size := min(count, cap(t.busy)+spare)
	t.addWorking(size)
	for range size {
		members.Go(func() {
			defer t.addWorking(-1)
			for i := int(next.Add(1)) - 1; i < count && t.ending().Stop == nil && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				run(i)
			}
		})
	}
	members.Wait()
}

// Stop lets running contexts finish, and starts no more in any of the team's runs.
func (t *Team) Stop(why error) { t.stopAt(limits.StopFor(why)) }

// Ending returns what Summary.Stopped and the error of a run would be for the whole team.
func (t *Team) Ending(ctx context.Context, workLeft bool) (stopped string, err error) {
	ending := t.ending()
	ending.Interrupted = context.Cause(ctx)
	ending.WorkLeft = workLeft
	return ending.Explanation(), ending.Err()
}

func (t *Team) ending() limits.Ending {
	t.mu.Lock()
	defer t.mu.Unlock()
	return limits.Ending{Stop: t.stopped, Failures: t.failures}
}

// stopAt is Stop for a limit, which is nil if it is not reached.
func (t *Team) stopAt(limit *limits.Stop) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped = limits.Gravest(t.stopped, limit)
}

func (t *Team) countFailure() (total int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failures++
	return t.failures
}

func (t *Team) spend(usage steps.Usage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.spent = t.spent.Add(usage)
}

func (t *Team) totalSpent() steps.Usage {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.spent
}

func (t *Team) addWorking(count int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.working += count
	t.changed.Broadcast()
}

// awaitVerdict waits until isIn, or until no other run of the team can bring the verdict.
func (t *Team) awaitVerdict(isIn func() bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.working--
	for t.working > 0 && !isIn() {
		t.changed.Wait()
	}
	t.working++
}

// announceVerdict wakes the runs that await one.
func (t *Team) announceVerdict() { t.addWorking(0) }
