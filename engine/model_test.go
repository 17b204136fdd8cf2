package engine_test

import (
	"slices"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/workspace"
)

var (
	modelContexts     = []string{"a", "b", "c", "d"}
	modelDependencies = map[string][]string{"c": {"a"}}
)

// model is the truth about one lump, kept from what people did and never read from git.
type model struct {
	// onMain has the contexts that have reached the base branch: true while their edits stand.
	onMain   map[string]bool
	landings []*landing
	// branches are the remote's, by name.
	branches map[string]*modelBranch
	ledger   []*modelEntry
	// unpushed has, for each clone, the contexts whose edits are only there.
	unpushed [2]map[string]bool
	// maybeDropped has those of them that had another result when the clone last ran.
	// A run drops such edits only if they are in the way of others.
	maybeDropped [2]map[string]bool
}

// landing is a commit of main that can be reverted.
type landing struct {
	commit string
	// request is the number of its merge request, if it is a merge.
	request  int
	contexts []string
}

type modelBranch struct {
	// reverted are those of the contexts that a reviewer has reverted on the branch.
	contexts, reverted []string
	merged             bool
}

func (b *modelBranch) standing() []string {
	return slices.DeleteFunc(slices.Clone(b.contexts), func(name string) bool { return slices.Contains(b.reverted, name) })
}

type modelEntry struct {
	context string
	outcome workspace.Outcome
	// clone wrote it, and the other sees it once it is pushed.
	clone  int
	pushed bool
}

// cleared is the outcome of a context that failed before and now has edits.
const cleared workspace.Outcome = "cleared"

func newModel() *model {
	return &model{
		onMain:       map[string]bool{},
		branches:     map[string]*modelBranch{},
		unpushed:     [2]map[string]bool{{}, {}},
		maybeDropped: [2]map[string]bool{{}, {}},
	}
}

func (m *model) status(clone int, name string) engine.Status {
	stands, landed := m.onMain[name]
	switch {
	case landed && !stands:
		return engine.Reverted
	case m.isFinished(name):
		return engine.Finished
	case m.isPushed(name):
		return engine.BranchPushed
	case m.unpushed[clone][name]:
		return engine.Committed
	case m.outcome(clone, name) == workspace.Failed:
		return engine.Failed
	case len(m.unmet(name)) > 0:
		return engine.Blocked
	}
	return engine.ToDo
}

func (m *model) withStatus(clone int, statuses ...engine.Status) []string {
	return slices.DeleteFunc(slices.Clone(modelContexts), func(name string) bool { return !slices.Contains(statuses, m.status(clone, name)) })
}

// isFinished is the same in both clones, since done and reset push the ledger at once.
func (m *model) isFinished(name string) bool {
	if stands, landed := m.onMain[name]; landed {
		return stands
	}
	return m.outcome(0, name) == workspace.Done
}

func (m *model) isPushed(name string) bool {
	return slices.ContainsFunc(m.openBranches(), func(branch string) bool { return slices.Contains(m.branches[branch].contexts, name) })
}

func (m *model) openBranches() []string {
	var names []string
	for name, branch := range m.branches {
		if !branch.merged {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (m *model) unmet(name string) []string {
	return slices.DeleteFunc(slices.Clone(modelDependencies[name]), m.isFinished)
}

// outcome is the last that a clone knows of. Only a reset takes back a done.
func (m *model) outcome(clone int, name string) workspace.Outcome {
	var last workspace.Outcome
	for _, entry := range m.ledger {
		isKnown := entry.context == name && (entry.pushed || entry.clone == clone)
		if isKnown && (last != workspace.Done || entry.outcome == workspace.Reset) {
			last = entry.outcome
		}
	}
	return last
}

func (m *model) record(clone int, name string, outcome workspace.Outcome) {
	m.ledger = append(m.ledger, &modelEntry{context: name, outcome: outcome, clone: clone})
}

func (m *model) hasUnpushedEntries(clone int) bool {
	return slices.ContainsFunc(m.ledger, func(entry *modelEntry) bool { return entry.clone == clone && !entry.pushed })
}

func (m *model) pushLedger(clone int) {
	for _, entry := range m.ledger {
		entry.pushed = entry.pushed || entry.clone == clone
	}
}

func (m *model) markDone(clone int, name string) {
	if status := m.status(clone, name); status != engine.Finished && status != engine.Reverted {
		m.record(clone, name, workspace.Done)
	}
	m.pushLedger(clone)
}

func (m *model) reset(clone int, name string) {
	if _, landed := m.onMain[name]; !landed {
		if outcome := m.outcome(clone, name); outcome == workspace.Failed || outcome == workspace.Done {
			m.record(clone, name, workspace.Reset)
		}
		m.unpushed[clone][name] = false
	}
	m.pushLedger(clone)
}

func (m *model) runBegins(clone int) {
	for name, has := range m.unpushed[clone] {
		m.maybeDropped[clone][name] = has && m.status(clone, name) != engine.Committed
	}
}

func (m *model) commit(clone int, name string) {
	m.unpushed[clone][name] = true
	m.maybeDropped[clone][name] = false
}

// runEnds clears the failures of the contexts that the run left on a branch.
func (m *model) runEnds(clone int, onLocalBranches []string) {
	for _, name := range onLocalBranches {
		if m.status(clone, name) == engine.Committed {
			m.clearFailure(clone, name)
		}
	}
}

func (m *model) clearFailure(clone int, name string) {
	if m.outcome(clone, name) == workspace.Failed {
		m.record(clone, name, cleared)
	}
}

func (m *model) push(clone int, name string, branch *modelBranch) {
	m.branches[name] = branch
	for _, context := range branch.contexts {
		m.unpushed[clone][context] = false
		m.clearFailure(clone, context)
	}
	m.pushLedger(clone)
}

// settle learns whether edits that a run was free to drop are still there. That
// shows once the result that took their place is gone.
func (m *model) settle(clone int, name string, shown engine.Status) {
	if m.maybeDropped[clone][name] && m.status(clone, name) == engine.Committed {
		m.unpushed[clone][name] = shown == engine.Committed
		m.maybeDropped[clone][name] = false
	}
}

func (m *model) land(branch *modelBranch, landings ...*landing) {
	branch.merged = true
	for _, name := range branch.contexts {
		m.onMain[name] = !slices.Contains(branch.reverted, name)
	}
	for _, l := range landings {
		if len(l.contexts) > 0 {
			m.landings = append(m.landings, l)
		}
	}
}

// revert flips a landing. The revert's commit takes its place, to be reverted in turn.
func (m *model) revert(target *landing, commit string) {
	for _, name := range target.contexts {
		m.onMain[name] = !m.onMain[name]
	}
	target.commit = commit
	target.request = 0
}
