package fleet

import (
	"time"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/limits"
)

// The rules for stopping are those of package limits. This file translates between
// that package's types and the runState that Temporal stores.

var fatalElsewhere = &limits.Stop{Reason: limits.Fatal, Message: "a worker met an error that the other branches would meet too"}

func failureLimit(opts engine.RunOptions) limits.Failures {
	return limits.NewFailures(opts.KeepGoing, opts.MaxFailures, opts.Sample > 0)
}

func (l *runLimits) setFailures(failures limits.Failures) {
	l.MaxFailures = failures.Max
	l.MaxFailuresGiven = failures.Max > 0
	if !failures.KeepGoing {
		l.MaxFailures = 1
	}
}

func (l *runLimits) failures() limits.Failures {
	if l.MaxFailures == 1 && !l.MaxFailuresGiven {
		return limits.Failures{}
	}
	return limits.Failures{KeepGoing: true, Max: l.MaxFailures}
}

func (s *runState) setOpenBranches(open limits.OpenBranches) {
	s.Limits.Capped = open.Capped
	s.FreeBranches = open.Free
}

func (s *runState) openBranches() limits.OpenBranches {
	return limits.OpenBranches{Capped: s.Limits.Capped, Free: s.FreeBranches}
}

// stop returns why nothing new may start, or nil.
func (s *runState) stop(now time.Time) *limits.Stop {
	if s.Tally.Fatal {
		return fatalElsewhere
	}
	rules := limits.Limits{Budget: limits.Budget(s.Limits.Budget), Failures: s.Limits.failures()}
	return rules.Check(s.Tally.Failures, s.Tally.Usage, now.Sub(s.Started))
}

// hasUnqueued reports whether the round has a branch that is not queued yet.
func (s *runState) hasUnqueued() bool { return s.Next < s.Round.Branches }

// nextOpensBranch reports whether the next branch counts against maxOpenBranches.
func (s *runState) nextOpensBranch() bool { return s.Next >= s.Round.Reopened }

// isHeldBack reports whether maxOpenBranches keeps the next branch from starting.
func (s *runState) isHeldBack() bool {
	return s.hasUnqueued() && s.nextOpensBranch() && !s.openBranches().HasRoom()
}

// hasWork reports whether this round has more to queue, or another round may have.
func (s *runState) hasWork() bool {
	pass := limits.Pass{Blocked: s.Round.Blocked, Unchanged: s.Tally.Unchanged}
	return s.hasUnqueued() || pass.MayFindMore()
}

// ending returns how things stand with a run that is over.
func (s *runState) ending(now time.Time, summary *engine.Summary, maxOpenBranches int) limits.Ending {
	ending := limits.Ending{
		Stop:     s.stop(now),
		Failures: s.Tally.Failures,
		WorkLeft: s.Tally.WorkLeft || summary.Counts[engine.ToDo] > 0,
	}
	// The last context may spend the last of the budget, which then stopped nothing.
	if ending.Stop != nil && ending.Stop.Reason == limits.BudgetSpent && !s.Tally.WorkLeft {
		ending.Stop = nil
	}
	if s.isHeldBack() {
		ending.HeldBackAt = maxOpenBranches
	}
	return ending
}
