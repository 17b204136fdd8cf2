// Package fleet runs one lump across many machines. Temporal does the queueing
// and the retries, the engine plans and does the work, and git stays the record.
//
// Two channels connect the machines. Temporal carries numbers and IDs, which are
// the types of protocol.go. All text, such as the plan and the causes of failures,
// goes through the git remote as blobs (refstore.go), so none of it enters a
// workflow's history.
//
// Start at client.start, which plans a run. lumpWorkflow hands out its branches,
// and branchActivity is what a worker does with one.
package fleet

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/steps"
)

// These names, and the JSON of the types in this file, are in the histories of
// running workflows. A newer worker must be able to take those over.
const (
	workflowType = "lump"
	pingType     = "ping"
	branchType   = "branch"
	replanType   = "replan"
	stateMemo    = "state"
)

// runState is a whole run. It is the workflow's input and its result. It is also
// the workflow's memo, which workers and commands can read while no worker is free
// to answer a query.
type runState struct {
	Lump string
	// Run is the random ID that starts the names of the run's blobs.
	Run     string
	Started time.Time
	Limits  runLimits

	Round round
	// Next is the round's first branch that has not been queued.
	Next int
	// FreeBranches is how many more branches may wait for a merge, if Limits.Capped.
	FreeBranches int `json:"Slots"`
	Tally        tally
}

// runLimits are the settings of a run that the workflow goes by.
type runLimits struct {
	Budget runBudget
	// MaxFailures is 0 for no limit, and 1 for a run that does not keep going.
	MaxFailures int
	// MaxFailuresGiven is set if the user named that number.
	MaxFailuresGiven bool `json:",omitempty"`
	// Capped is set if maxOpenBranches applies.
	Capped bool
	// Parallel is the most branches that are queued or running.
	Parallel int
	// LostAfter is how long a worker may be silent.
	LostAfter time.Duration
}

// runBudget is an engine.Budget with JSON of its own, so that a field that the engine
// gains does not change what Temporal stores for a run that does not use it.
type runBudget struct {
	USD           float64
	Tokens        int64
	Time          time.Duration
	USDPerContext float64 `json:",omitempty"`
}

// round is one plan of a run. Another follows if a context that ended unchanged
// may have met the dependencies of others.
type round struct {
	Number   int
	Branches int
	// Reopened counts the first branches. They redo branches that are open already,
	// so maxOpenBranches does not hold them back.
	Reopened int
	// Blocked is set if a later round could take a context that waits for a dependency.
	Blocked bool `json:"Waiting"`
}

// tally sums up the branches that have ended.
type tally struct {
	Branches, Failures int
	Usage              steps.Usage
	// Unchanged is set once a context of this round has ended so.
	Unchanged bool
	// Fatal is set after an error that any other branch would meet too.
	Fatal bool
	// WorkLeft is set once a limit has kept something from starting.
	WorkLeft bool `json:"Left"`
	// Stranded counts the branches that their workers could not hand over.
	Stranded int `json:",omitempty"`
}

func (t *tally) add(r report) {
	t.Failures += r.failures()
	t.Usage = t.Usage.Add(r.Usage)
	t.Unchanged = t.Unchanged || r.count(unchanged) > 0
	t.Fatal = t.Fatal || r.Fatal
	t.WorkLeft = t.WorkLeft || r.Stopped
	if r.StrandedOn != "" {
		t.Stranded++
	}
}

// assignment is the input of an activity: a branch of a round's plan.
type assignment struct {
	Lump, Run    string
	Round, Index int
}

// activityIDFormat takes an assignment's Round and Index.
const activityIDFormat = "%d-%d"

func (a assignment) activityID() string { return fmt.Sprintf(activityIDFormat, a.Round, a.Index) }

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
	// Broken is set if the branch itself failed, as when its push is refused.
	Broken bool `json:",omitempty"`
	// StrandedOn names the worker that could not hand the branch over before a cancel.
	StrandedOn string `json:",omitempty"`
	// Stopped is set if the run's limits kept one of its contexts from starting.
	Stopped bool `json:"Halted,omitempty"`
	// Fatal is set after an error that any other branch would meet too.
	Fatal bool `json:",omitempty"`
	// HasNote is set if the branch has a note on the remote, and Explained counts
	// the failed contexts that the note covers.
	HasNote   bool `json:"Posted,omitempty"`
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

// statusOf has the outcomes of contexts that have ended.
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

// cost is what one context took. Index is its place on its branch.
type cost struct {
	Index   int
	Seconds float64
	Usage   steps.Usage `json:",omitzero"`
}

func (r report) count(outcome byte) int { return strings.Count(r.Outcomes, string(outcome)) }

func (r report) outcome(index int) byte {
	if index >= len(r.Outcomes) {
		return notRun
	}
	return r.Outcomes[index]
}

func (r report) cost(index int) cost {
	for _, c := range slices.Backward(r.Costs) {
		if c.Index == index {
			return c
		}
	}
	return cost{}
}

func (r report) failures() int {
	if r.Broken {
		return r.count(failed) + 1
	}
	return r.count(failed)
}

func (r report) leavesBranchToMerge() bool {
	return r.Status == engine.BranchPushed || r.Status == engine.Committed
}
