package engine

import (
	"context"
	"sync"
	"time"

	"github.com/lump/lump/internal/limits"
	"github.com/lump/lump/steps"
)

var diskFull = &limits.Stop{Reason: limits.DiskFull, Message: "the disk is full; free some space and run again"}

// runLimits keeps the counts of one run, and applies the rules of package limits to them.
type runLimits struct {
	limits limits.Limits
	// team has the counts that the limits go by, which may be those of more runs than this one.
	team *Team
	// ask is RunOptions.MayStart.
	ask func(context.Context) error

	mu         sync.Mutex // guards the fields below
	spent      steps.Usage
	failures   int
	stopped    *limits.Stop
	heldBackAt int
}

// mayStart reports whether another context may start.
func (l *runLimits) mayStart(ctx context.Context) bool {
	l.team.stopAt(l.limits.Budget.Check(l.team.totalSpent(), time.Since(l.team.started)))
	if l.ask != nil && !l.isStopped(ctx) {
		if err := l.ask(ctx); err != nil {
			l.stop(err)
		}
	}
	return !l.isStopped(ctx)
}

// stop lets running contexts finish, and starts no more in this repository. Team.Stop is
// for a cause that every other would meet too.
func (l *runLimits) stop(why error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stopped = limits.Gravest(l.stopped, limits.StopFor(why))
}

func (l *runLimits) isStopped(ctx context.Context) bool {
	return l.ending().Stop != nil || ctx.Err() != nil
}

// wasCutShort reports whether an interrupt or an error stopped the run, and not a limit that the user set.
func (l *runLimits) wasCutShort(ctx context.Context) bool {
	stop := l.ending().Stop
	return ctx.Err() != nil || stop != nil && stop.Reason >= limits.Fatal
}

// hasTime reports whether the budget's time would outlast a wait.
func (l *runLimits) hasTime(wait time.Duration) bool {
	return l.limits.Budget.Check(steps.Usage{}, time.Since(l.team.started)+wait) == nil
}

func (l *runLimits) stoppedOnlyByBudget() bool {
	stop := l.ending().Stop
	return stop != nil && stop.Reason == limits.BudgetSpent
}

// countFailure counts a failure that need not stop the run, because it is not
// one of new work: that of a push, say.
func (l *runLimits) countFailure() (total int) {
	l.mu.Lock()
	l.failures++
	l.mu.Unlock()
	return l.team.countFailure()
}

// chargeFailure counts a failure of new work, and stops the run if that is one too many.
func (l *runLimits) chargeFailure() { l.team.stopAt(l.limits.Failures.Check(l.countFailure())) }

// holdBack notes that the cap on open branches has kept one from starting.
func (l *runLimits) holdBack(limit int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.heldBackAt = limit
}

func (l *runLimits) spend(usage steps.Usage) {
	l.team.spend(usage)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spent = l.spent.Add(usage)
}

func (l *runLimits) totalSpent() steps.Usage {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.spent
}

func (l *runLimits) ending() limits.Ending {
	shared := l.team.ending().Stop
	l.mu.Lock()
	defer l.mu.Unlock()
	return limits.Ending{Stop: limits.Gravest(l.stopped, shared), Failures: l.failures, HeldBackAt: l.heldBackAt}
}

// openBranchLimit holds a run to Lump.MaxOpenBranches. A job takes a place before
// it starts, and gives it back if it ends with nothing to merge.
type openBranchLimit struct {
	mu      sync.Mutex // guards the fields below
	settled sync.Cond
	open    limits.OpenBranches
	// running counts the jobs that have taken a place and not settled it.
	running int
}

func newOpenBranchLimit(open limits.OpenBranches) *openBranchLimit {
	l := &openBranchLimit{open: open}
	l.settled.L = &l.mu
	return l
}

// take reports whether there is a place. If there is none, it first waits for the
// running jobs, since one of them may give its place back.
func (l *openBranchLimit) take() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for !l.open.HasRoom() && l.running > 0 {
		l.settled.Wait()
	}
	if !l.open.HasRoom() {
		return false
	}
	l.open.Take()
	l.running++
	return true
}

func (l *openBranchLimit) settle(toMerge bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open.Settle(toMerge)
	l.running--
	l.settled.Broadcast()
}
