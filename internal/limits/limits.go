// Package limits holds the rules for when a run starts nothing new, and for how
// it then ends: failures, the budget and open branches.
//
// It is pure, with no clock and no lock, so that one process and a fleet of them
// go by the same rules. Start at Limits.Check, then Ending.
package limits

import (
	"fmt"
	"time"

	"github.com/lump/lump/steps"
)

// Budget limits what one run spends. A zero field is no limit.
type Budget struct {
	USD    float64
	Tokens int64
	Time   time.Duration
	// USDPerContext limits one attempt at a context, and not the run.
	USDPerContext float64
}

// rounding lets ten turns of $0.10 reach $1, which in binary they miss by a hair.
const rounding = 1e-9

// CheckAttempt returns why an attempt that has spent this much gets no more turns, or nil.
func (b Budget) CheckAttempt(spent steps.Usage) error {
	if b.USDPerContext == 0 || spent.USD < b.USDPerContext-rounding {
		return nil
	}
	return fmt.Errorf(`the context has spent $%.2f, and "usdPerContext" is $%.2f`, spent.USD, b.USDPerContext)
}

// Check returns why nothing new may start after this spend and time, or nil.
func (b Budget) Check(spent steps.Usage, elapsed time.Duration) *Stop {
	var used string
	switch {
	case b.USD > 0 && spent.USD >= b.USD-rounding:
		used = fmt.Sprintf("$%.2f of $%.2f", spent.USD, b.USD)
	case b.Tokens > 0 && spent.Tokens() >= b.Tokens:
		used = fmt.Sprintf("%d of %d tokens", spent.Tokens(), b.Tokens)
	case b.Time > 0 && elapsed >= b.Time:
		used = fmt.Sprintf("%s of %s", elapsed.Round(time.Second), b.Time)
	default:
		return nil
	}
	return &Stop{BudgetSpent, fmt.Sprintf("%v (%s); run again to go on", ErrBudget, used)}
}

// Failures says how many failures a run puts up with.
type Failures struct {
	// KeepGoing goes on past a failure, until Max, if that is not 0.
	KeepGoing bool
	Max       int
}

// NewFailures returns the limit that a run's flags ask for. A maximum implies
// going on until then, and a sample is there to count failures.
func NewFailures(keepGoing bool, maxFailures int, sample bool) Failures {
	return Failures{KeepGoing: keepGoing || maxFailures > 0 || sample, Max: maxFailures}
}

// Check returns why nothing new may start after this many failures, or nil.
func (f Failures) Check(count int) *Stop {
	switch {
	case count > 0 && !f.KeepGoing:
		return &Stop{TooManyFailures, "stopped after a failure; --keep-going goes on past one"}
	case f.Max > 0 && count >= f.Max:
		return &Stop{TooManyFailures, fmt.Sprintf("stopped after a failure, since --max-failures is %d", f.Max)}
	}
	return nil
}

// Limits are those of one run.
type Limits struct {
	Budget   Budget
	Failures Failures
}

// Check returns the gravest reason why nothing new may start, or nil.
func (l Limits) Check(failures int, spent steps.Usage, elapsed time.Duration) *Stop {
	return Gravest(l.Budget.Check(spent, elapsed), l.Failures.Check(failures))
}

// OpenBranches counts how many more branches may wait for a merge.
type OpenBranches struct {
	Capped bool
	Free   int
}

// NewOpenBranches returns the room that is left under a cap, where 0 is none. A
// sample pushes nothing, so no cap holds it back.
func NewOpenBranches(limit, open int, sample bool) OpenBranches {
	return OpenBranches{Capped: limit > 0 && !sample, Free: limit - open}
}

// HasRoom reports whether another branch may start.
func (o OpenBranches) HasRoom() bool { return !o.Capped || o.Free > 0 }

// Take counts a branch that starts.
func (o *OpenBranches) Take() { o.Free-- }

// Settle counts a branch that has ended. One with nothing to merge makes room again.
func (o *OpenBranches) Settle(toMerge bool) {
	if !toMerge {
		o.Free++
	}
}

// Pass is what one pass over a plan's branches has shown.
type Pass struct {
	// Blocked is set if the plan left out a context that waits for another.
	Blocked bool
	// Unchanged is set if a context ended so, which meets a dependency with no merge.
	Unchanged bool
	// Postponed is set if a branch could not take its planned contexts.
	Postponed bool
}

// MayFindMore reports whether a new plan could have work that this one lacked.
func (p Pass) MayFindMore() bool { return p.Postponed || p.Blocked && p.Unchanged }
