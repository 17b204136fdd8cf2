package limits

import (
	"errors"
	"fmt"
)

// The errors of a run that got under way. The engine exports them.
var (
	ErrFailed = errors.New("a context, a verification or a push failed")
	ErrBudget = errors.New("the budget is spent")
)

// Reason is a kind of cause for stopping. A later one is graver.
type Reason int

// The reasons.
const (
	// BudgetSpent is no fault, so branches that are part filled are still pushed.
	BudgetSpent Reason = iota + 1
	TooManyFailures
	// Fatal is an error that every other context would meet too.
	Fatal
	// DiskFull is graver than Fatal because it is the likely cause of any other error.
	DiskFull
)

// Stop is why a run starts nothing new. As an error it wraps ErrBudget or ErrFailed.
type Stop struct {
	Reason  Reason
	Message string
}

func (s *Stop) Error() string {
	if s.Reason == BudgetSpent {
		return s.Message
	}
	return fmt.Sprintf("%v: %s", ErrFailed, s.Message)
}

func (s *Stop) Unwrap() error {
	if s.Reason == BudgetSpent {
		return ErrBudget
	}
	return ErrFailed
}

// StopFor returns the Stop that an error amounts to.
func StopFor(err error) *Stop {
	if stop, ok := errors.AsType[*Stop](err); ok {
		return stop
	}
	if errors.Is(err, ErrBudget) {
		return &Stop{BudgetSpent, err.Error()}
	}
	return &Stop{Fatal, err.Error()}
}

// Gravest returns the stop to report, of two that may be nil. Of two errors that
// is the first, which often causes the second. Of two limits it is the second,
// which has the newer figures.
func Gravest(first, second *Stop) *Stop {
	switch {
	case first == nil:
		return second
	case second == nil || first.Reason > second.Reason:
		return first
	case first.Reason == second.Reason && first.Reason >= Fatal:
		return first
	}
	return second
}

// Ending is how things stand when a run has ended.
type Ending struct {
	// Interrupted is the cause of an interrupt, or nil.
	Interrupted error
	// Stop is what kept work from starting, or nil.
	Stop     *Stop
	Failures int
	// WorkLeft is set if some context is still to do.
	WorkLeft bool
	// HeldBackAt is the cap on open branches, if that kept a branch from starting.
	HeldBackAt int
}

// Explanation says why the run ended with work left, or returns "".
func (e Ending) Explanation() string {
	switch {
	case e.Interrupted != nil:
		return "interrupted; run again to go on"
	case e.Stop != nil && (e.Stop.Reason != TooManyFailures || e.WorkLeft):
		return e.Stop.Message
	case e.HeldBackAt > 0:
		return fmt.Sprintf(`"maxOpenBranches" is %d, and that many wait for a merge; merge some and run again`, e.HeldBackAt)
	}
	return ""
}

// Err returns the run's error. It is a *Stop if the budget or a fatal error ended
// the run, and plain ErrFailed if only contexts or branches failed.
func (e Ending) Err() error {
	switch {
	case e.Interrupted != nil:
		return e.Interrupted
	case e.Stop == nil && e.Failures == 0:
		return nil
	case e.Stop == nil || e.Stop.Reason == TooManyFailures:
		return ErrFailed
	case e.Stop.Reason == BudgetSpent && e.Failures > 0:
		// A failure must not be hidden behind the milder exit code of the budget.
		return fmt.Errorf("%w: %s", ErrFailed, e.Stop.Message)
	}
	return e.Stop
}
