package fleet

import (
	"slices"
	"strings"
	"sync"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/steps"
)

// branchRecord collects what a worker has to tell of a branch: the report for
// Temporal, and the note for the remote. The engine's goroutines write it, and the
// heartbeat's reads it.
type branchRecord struct {
	// host names this machine in the paths of logs.
	host string
	// changed has an element when the report should be sent. The user's display and
	// the other workers' limits go by heartbeats, so a change cannot wait for the next.
	changed chan struct{}

	mu     sync.Mutex // guards the fields below
	report report
	note   note
	// indexOf has the place of each of the branch's contexts.
	indexOf map[string]int
	// unsaved is set if a context has ended since the last checkpoint.
	unsaved bool
	// stranded is set if a hand-over has failed since the last checkpoint.
	stranded bool
}

// newBranchRecord goes on from the last heartbeat of an earlier attempt. What
// became of that attempt's contexts is left out, since the engine reads it from git.
func newBranchRecord(host string, earlier report) *branchRecord {
	return &branchRecord{
		host:    host,
		changed: make(chan struct{}, 1),
		report:  report{Usage: earlier.Usage, Costs: earlier.Costs, HasNote: earlier.HasNote},
	}
}

// edit makes a change under the lock, and has the report sent.
func (r *branchRecord) edit(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

func (r *branchRecord) editReport(change func(*report)) { r.edit(func() { change(&r.report) }) }

func (r *branchRecord) currentReport() report {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.report
}

func (r *branchRecord) currentNote() note {
	r.mu.Lock()
	defer r.mu.Unlock()
	return note{Branch: r.note.Branch, Failures: slices.Clone(r.note.Failures)}
}

func (r *branchRecord) hasUnsavedWork() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.unsaved
}

// begin starts a try at the branch. A context that failed is not tried again, so
// its failure is kept. Any other of the earlier failures may not recur, and is dropped.
func (r *branchRecord) begin(branch engine.Branch, earlier []engine.Event) {
	r.edit(func() {
		r.report.Broken = false
		r.report.Stopped = false
		r.report.Fatal = false
		r.note = note{
			Branch:   branch.Name,
			Failures: slices.DeleteFunc(earlier, func(e engine.Event) bool { return e.Kind != engine.ContextFinished }),
		}
		r.indexOf = make(map[string]int, len(branch.Contexts))
		for i, name := range branch.Contexts {
			r.indexOf[name] = i
		}
	})
}

// saved notes a checkpoint, which covered this many failed contexts.
func (r *branchRecord) saved(hasNote bool, explained int) {
	r.edit(func() {
		r.report.HasNote = hasNote
		r.report.Explained = explained
		r.unsaved = false
		r.stranded = false
	})
}

func (r *branchRecord) handOverFailed() { r.edit(func() { r.stranded = true }) }

// lastReport is the report of a branch that no other attempt will take up.
func (r *branchRecord) lastReport() report {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := r.report
	if !r.stranded {
		return last
	}
	last.Broken = true
	last.StrandedOn = r.host
	// To the user, Committed would mean that their own clone has the commits.
	if last.Status == engine.Committed {
		last.Status = ""
	}
	return last
}

// addResults takes the engine's summary, which also has the contexts that an
// earlier attempt finished.
func (r *branchRecord) addResults(results []engine.ContextResult) {
	r.edit(func() {
		for _, result := range results {
			r.setOutcome(result.Name, outcomeOf(result.Status))
		}
	})
}

func (r *branchRecord) addFatal(cause string) {
	r.edit(func() {
		r.report.Fatal = true
		r.note.Failures = append(r.note.Failures, fatalEvent(r.host, cause))
	})
}

func fatalEvent(host, cause string) engine.Event {
	return engine.Event{Kind: engine.Warning, Message: host + ": " + cause}
}

// observe takes the engine's events about the branch.
func (r *branchRecord) observe(e engine.Event) {
	switch {
	case e.Kind == engine.StepFinished && e.Usage != (steps.Usage{}):
		r.edit(func() { r.report.Usage = r.report.Usage.Add(e.Usage) })
	case e.Kind == engine.ContextStarted:
		r.edit(func() { r.setOutcome(e.Context, running) })
	case e.Kind == engine.ContextFinished:
		r.edit(func() { r.contextFinished(e) })
	case e.Kind == engine.BranchFinished:
		r.edit(func() { r.branchFinished(e) })
	}
}

// The methods from here on are called only inside edit.

func (r *branchRecord) contextFinished(e engine.Event) {
	r.setOutcome(e.Context, outcomeOf(e.Status))
	// Concat makes a new slice, since a heartbeat may be reading the old one.
	costs := slices.Concat(r.report.Costs, []cost{{Index: r.indexOf[e.Context], Seconds: e.Seconds, Usage: e.Usage}})
	r.report.Costs = costs[max(0, len(costs)-mostCosts):]
	r.unsaved = true
	if e.Status == engine.Failed {
		r.addFailure(e)
	}
}

func (r *branchRecord) branchFinished(e engine.Event) {
	r.report.Status = e.Status
	r.report.URL = e.URL
	r.report.Broken = e.Message != ""
	if r.report.Broken {
		r.addFailure(e)
	}
}

// addFailure puts a failure in the note. Anyone who can read the repository can
// read that, so the step's output is left out, and the note says where the log is.
func (r *branchRecord) addFailure(e engine.Event) {
	e.Output = ""
	if e.Log != "" {
		e.Log = r.host + ":" + e.Log
	}
	if e.Patch != "" {
		e.Patch = r.host + ":" + e.Patch
	}
	r.note.Failures = append(r.note.Failures, e)
}

func (r *branchRecord) setOutcome(context string, outcome byte) {
	index := r.indexOf[context]
	missing := max(0, index+1-len(r.report.Outcomes))
	outcomes := []byte(r.report.Outcomes + strings.Repeat(string(notRun), missing))
	outcomes[index] = outcome
	r.report.Outcomes = string(outcomes)
}
