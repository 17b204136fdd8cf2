package engine

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/lump/lump/internal/limits"
	"github.com/lump/lump/internal/status"
)

// results collects what became of a run's contexts and branches, and reports each as an event.
type results struct {
	engine *Engine

	mu       sync.Mutex // guards the fields below
	contexts []ContextResult
	branches []BranchResult
	upkeep   []UpkeepResult
	unready  map[BranchState]int
	repeats  int
	// tried has the contexts that a later pass must leave alone.
	tried map[string]bool
	pass  limits.Pass
	// toDelete has the tips of the local branches to delete when the run ends, by name.
	toDelete map[string]string
	// causes says why each failed trial did, which for other attempts is in the ledger.
	causes map[string]explanation
}

func newResults(e *Engine) *results {
	return &results{
		engine:   e,
		contexts: []ContextResult{},
		branches: []BranchResult{},
		unready:  map[BranchState]int{},
		tried:    map[string]bool{},
		toDelete: map[string]string{},
		causes:   map[string]explanation{},
	}
}

// addContext takes the result of an attempt. Its status is ToDo if it was cut short.
func (r *results) addContext(result ContextResult) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tried[result.Name] {
		// Its first edits conflicted with another context's, and this attempt replaces them.
		r.contexts = slices.DeleteFunc(r.contexts, func(c ContextResult) bool { return c.Name == result.Name })
	}
	r.tried[result.Name] = true
	if result.Status != ToDo {
		r.contexts = append(r.contexts, result)
	}
	if result.Status == Unchanged {
		r.pass.Unchanged = true
	}
}

// addBranch tells how a branch ended. failure may be nil.
func (r *results) addBranch(result BranchResult, failure error) {
	event := r.eventOf(failure)
	event.Kind = BranchFinished
	event.Branch = result.Name
	event.Status = result.Status
	event.URL = result.URL
	result.Error = event.Message
	r.mu.Lock()
	r.branches = append(r.branches, result)
	r.mu.Unlock()
	r.engine.emit(event)
}

// addUpkeep tells what was done to an open branch. failure may be nil.
func (r *results) addUpkeep(result UpkeepResult, failure error) {
	event := r.eventOf(failure)
	event.Kind = BranchKeptUp
	event.Branch = result.Branch
	event.URL = result.URL
	event.Upkeep = &result
	result.Detail = r.engine.Mask(result.Detail)
	result.Error = event.Message
	r.mu.Lock()
	r.upkeep = append(r.upkeep, result)
	r.mu.Unlock()
	r.engine.emit(event)
}

// eventOf returns an event with all that there is to say about a failure, which may be nil.
func (r *results) eventOf(failure error) Event {
	if failure == nil {
		return Event{}
	}
	event := Event{Message: r.engine.Mask(failure.Error()), Output: r.engine.explain(failure).output}
	if logged, ok := errors.AsType[*loggedError](failure); ok {
		event.Log = logged.log
	}
	return event
}

// addCause notes why a trial failed.
func (r *results) addCause(name string, why explanation) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.causes[name] = why
}

func (r *results) causeOf(name string) (why explanation, known bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	why, known = r.causes[name]
	return why, known
}

// countRepeat notes that a context must run again because of a conflict.
func (r *results) countRepeat() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.repeats++
}

// countUnready notes a branch that could not be merged.
func (r *results) countUnready(state BranchState) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unready[state]++
}

func (r *results) unreadyBranches() map[BranchState]int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.unready)
}

func (r *results) upkeepDone() []UpkeepResult {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.upkeep)
}

func (r *results) repeatCount() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.repeats
}

func (r *results) markTried(list []*status.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range list {
		r.tried[c.Name] = true
	}
}

// postpone notes that a branch could not take its planned contexts.
func (r *results) postpone() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pass.Postponed = true
}

// deleteLater notes a local branch that is no longer needed. tip is "" if it does not exist.
func (r *results) deleteLater(branch, tip string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if tip != "" {
		r.toDelete[branch] = tip
	}
}

// endPass returns what the pass has shown, and starts the next.
func (r *results) endPass() limits.Pass {
	r.mu.Lock()
	defer r.mu.Unlock()
	pass := r.pass
	r.pass = limits.Pass{}
	return pass
}

func (r *results) triedContexts() map[string]bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.tried)
}

func (r *results) branchesToDelete() map[string]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.toDelete)
}

func (r *results) all() ([]ContextResult, []BranchResult) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.contexts), slices.Clone(r.branches)
}
