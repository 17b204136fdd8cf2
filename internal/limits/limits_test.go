package limits

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/lump/lump/steps"
)

func TestCheck(t *testing.T) {
	var tenDimes steps.Usage
	for range 10 {
		tenDimes = tenDimes.Add(steps.Usage{USD: 0.1, InputTokens: 3, OutputTokens: 2})
	}
	keepGoing := NewFailures(true, 0, false)
	tests := []struct {
		name     string
		limits   Limits
		failures int
		want     Reason
	}{
		{"no limits", Limits{Failures: keepGoing}, 99, 0},
		{"dollars, despite rounding", Limits{Budget: Budget{USD: 1}}, 0, BudgetSpent},
		{"dollars left", Limits{Budget: Budget{USD: 1.01}}, 0, 0},
		{"tokens", Limits{Budget: Budget{Tokens: 50}}, 0, BudgetSpent},
		{"tokens left", Limits{Budget: Budget{Tokens: 51}}, 0, 0},
		{"time", Limits{Budget: Budget{Time: time.Minute}}, 0, BudgetSpent},
		{"time left", Limits{Budget: Budget{Time: time.Hour}}, 0, 0},
		{"one failure by default", Limits{}, 1, TooManyFailures},
		{"below the maximum", Limits{Failures: NewFailures(false, 3, false)}, 2, 0},
		{"at the maximum", Limits{Failures: NewFailures(false, 3, false)}, 3, TooManyFailures},
		{"a sample keeps going", Limits{Failures: NewFailures(false, 0, true)}, 5, 0},
		{"failures come before the budget", Limits{Budget: Budget{USD: 1}}, 1, TooManyFailures},
	}
	for _, tt := range tests {
		var got Reason
		if stop := tt.limits.Check(tt.failures, tenDimes, time.Minute); stop != nil {
			got = stop.Reason
		}
		if got != tt.want {
			t.Errorf("%s: reason %d, want %d", tt.name, got, tt.want)
		}
	}
}

func TestGravest(t *testing.T) {
	budget, laterBudget := &Stop{BudgetSpent, "$1"}, &Stop{BudgetSpent, "$2"}
	fatal, laterFatal := StopFor(errors.New("cause")), StopFor(errors.New("effect"))
	disk := &Stop{DiskFull, "disk"}
	tests := []struct{ first, second, want *Stop }{
		{nil, nil, nil},
		{nil, budget, budget},
		{fatal, nil, fatal},
		{budget, laterBudget, laterBudget},
		{budget, fatal, fatal},
		{fatal, budget, fatal},
		{fatal, laterFatal, fatal},
		{fatal, disk, disk},
	}
	for _, tt := range tests {
		if got := Gravest(tt.first, tt.second); got != tt.want {
			t.Errorf("Gravest(%v, %v) = %v", tt.first, tt.second, got)
		}
	}
}

func TestEnding(t *testing.T) {
	budget := StopFor(fmt.Errorf("%w elsewhere", ErrBudget))
	failure := &Stop{TooManyFailures, "a failure"}
	tests := []struct {
		name        string
		ending      Ending
		explanation string
		err         error
	}{
		{"all done", Ending{}, "", nil},
		{"a failure that stopped nothing", Ending{Failures: 1}, "", ErrFailed},
		{"the last context failed", Ending{Stop: failure, Failures: 1}, "", ErrFailed},
		{"an earlier one did", Ending{Stop: failure, Failures: 1, WorkLeft: true}, "a failure", ErrFailed},
		{"the budget", Ending{Stop: budget}, "the budget is spent elsewhere", ErrBudget},
		{"the budget and a failure", Ending{Stop: budget, Failures: 1}, "the budget is spent elsewhere", ErrFailed},
		{"a fatal error", Ending{Stop: StopFor(errors.New("no disk"))}, "no disk", ErrFailed},
		{"an interrupt", Ending{Interrupted: context.Canceled, Stop: budget}, "interrupted; run again to go on", context.Canceled},
		{"the cap is no error", Ending{HeldBackAt: 2}, `"maxOpenBranches" is 2, and that many wait for a merge; merge some and run again`, nil},
	}
	for _, tt := range tests {
		err := tt.ending.Err()
		if !errors.Is(err, tt.err) || errors.Is(err, ErrBudget) && errors.Is(err, ErrFailed) {
			t.Errorf("%s: error %v, want %v", tt.name, err, tt.err)
		}
		if got := tt.ending.Explanation(); got != tt.explanation {
			t.Errorf("%s: explanation %q, want %q", tt.name, got, tt.explanation)
		}
	}
}

func TestOpenBranches(t *testing.T) {
	tests := []struct {
		name string
		open OpenBranches
		// ended says, for each branch that ran, whether it left something to merge.
		ended []bool
		room  bool
	}{
		{"no cap", NewOpenBranches(0, 9, false), []bool{true}, true},
		{"a sample", NewOpenBranches(1, 9, true), []bool{true}, true},
		{"full from the start", NewOpenBranches(2, 3, false), nil, false},
		{"filled by the run", NewOpenBranches(2, 1, false), []bool{true}, false},
		{"nothing to merge", NewOpenBranches(2, 1, false), []bool{false, false}, true},
	}
	for _, tt := range tests {
		for _, toMerge := range tt.ended {
			tt.open.Take()
			tt.open.Settle(toMerge)
		}
		if tt.open.HasRoom() != tt.room {
			t.Errorf("%s: room is %t", tt.name, !tt.room)
		}
	}
}
