// Package fleet runs one lump across many machines. Temporal does the queueing
// and the retries, the engine does the work, and git stays the record.
//
// Two channels connect the machines. Temporal carries numbers and IDs, the types
// of protocol.go. All text, which is the plan and whatever went wrong, goes
// through the git remote as posts (posts.go), so none of it enters a history.
// Start at Main, then lumpWorkflow, and shift for what a worker does.
package fleet

import (
	"fmt"
	"strings"
	"time"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/guard"
	"github.com/lump/lump/steps"
)

// These names are in the histories of running workflows.
const (
	workflowType   = "lump"
	pingType       = "ping"
	branchActivity = "branch"
	replanActivity = "replan"
	stateMemo      = "state"
)

// state is a whole run. It is the workflow's input, its result, and its memo, from
// which workers and commands read it with no query.
type state struct {
	Lump string
	// Run is the random ID that starts the names of the run's posts.
	Run     string
	Started time.Time
	Limits  limits

	Round round
	// Next is the round's first branch that has not been queued.
	Next int
	// Slots is how many more branches may wait for a merge, if Limits.Capped.
	Slots int
	Tally tally
}

type limits struct {
	Budget engine.Budget
	// MaxFailures is 0 for no limit.
	MaxFailures int
	Capped      bool
	// Parallel is the most branches that are queued or running.
	Parallel int
	// LostAfter is how long a worker may be silent.
	LostAfter time.Duration
}

// round is one plan of a run. Another follows if a context that ended unchanged
// may have set others free.
type round struct {
	Number   int
	Branches int
	// Reopened counts the first branches, which are open already and take no slot.
	Reopened int
	// Waiting is set if some context is not planned because of a dependency.
	Waiting bool
}

// tally sums up the branches that have ended.
type tally struct {
	Branches, Failures int
	Usage              steps.Usage
	// Unchanged is set once a context of this round ended so.
	Unchanged bool
	// Fatal is set after an error that any other branch would meet too, and Left
	// once work was left undone because of a halt.
	Fatal, Left bool
}

func (t *tally) add(r report) {
	t.Failures, t.Usage = t.Failures+r.failures(), t.Usage.Add(r.Usage)
	t.Unchanged = t.Unchanged || r.count(unchanged) > 0
	t.Fatal, t.Left = t.Fatal || r.Fatal, t.Left || r.Halted
}

// halt returns why nothing new may start, or nil.
func (s *state) halt(now time.Time) error {
	budget := s.Limits.Budget
	meter := guard.NewMeter(budget.USD, budget.Tokens, 0)
	meter.Add(s.Tally.Usage)
	spent := meter.Exhausted()
	if elapsed := now.Sub(s.Started); spent == "" && budget.Time > 0 && elapsed >= budget.Time {
		spent = fmt.Sprintf("%s of %s", elapsed.Round(time.Second), budget.Time)
	}
	switch limit := s.Limits.MaxFailures; {
	case s.Tally.Fatal:
		return haltError("a worker met an error that the other branches would meet too")
	case limit == 1 && s.Tally.Failures > 0:
		return haltError("stopped after a failure; --keep-going goes on past one")
	case limit > 1 && s.Tally.Failures >= limit:
		return haltError(fmt.Sprintf("stopped after a failure, since --max-failures is %d", limit))
	case spent != "":
		return fmt.Errorf("%w (%s); run again to go on", engine.ErrBudget, spent)
	}
	return nil
}

type haltError string

func (e haltError) Error() string { return string(e) }

// assignment is the input of an activity: a branch of a round's plan.
type assignment struct {
	Lump, Run    string
	Round, Index int
}

func (a assignment) id() string { return fmt.Sprintf("%d-%d", a.Round, a.Index) }

// report is how a branch stands: the activity's heartbeat, and its result.
type report struct {
	// Outcomes has one byte for each of the branch's planned contexts, up to the
	// last that has started.
	Outcomes string `json:",omitempty"`
	// Costs are those of the contexts that ended last.
	Costs []cost `json:",omitempty"`
	// Usage includes that of earlier attempts.
	Usage steps.Usage `json:",omitzero"`

	// Status is the branch's, once it has ended, and URL its pull request's.
	Status engine.Status `json:",omitempty"`
	URL    string        `json:",omitempty"`
	// Broken is set if the branch itself failed, and Halted if the run's limits cut
	// it short. Fatal is as in tally.
	Broken, Halted, Fatal bool `json:",omitempty"`
	// Posted is set if the branch has a note on the remote, and Explained counts
	// the failed contexts that this covers.
	Posted    bool `json:",omitempty"`
	Explained int  `json:",omitempty"`
}

// The bytes of report.Outcomes.
const (
	notRun    = '.'
	running   = 'r'
	committed = 'c'
	unchanged = 'u'
	failed    = 'f'
)

var statusOf = map[byte]engine.Status{committed: engine.Committed, unchanged: engine.Unchanged, failed: engine.Failed}

func outcomeOf(status engine.Status) byte {
	for outcome, s := range statusOf {
		if s == status {
			return outcome
		}
	}
	return notRun
}

// mostCosts keeps the report of a large branch small.
const mostCosts = 16

type cost struct {
	Index   int
	Seconds float64
	Usage   steps.Usage `json:",omitzero"`
}

func (r report) count(outcome byte) int { return strings.Count(r.Outcomes, string(outcome)) }

func (r report) failures() int {
	if r.Broken {
		return r.count(failed) + 1
	}
	return r.count(failed)
}
