package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/lumpfile"
)

// manifestFormat changes when an older worker would misread a manifest.
const manifestFormat = 1

// firstRound is the round that the client plans. Workers plan the later ones.
const firstRound = 1

// manifest is all that a worker needs to do a round. Its blob carries the base
// commit. gob matches fields by name, so none may be renamed.
type manifest struct {
	Format int
	// File is the lump's, from the project root.
	File  string
	Flags lumpfile.Overrides
	// Contexts are all of the lump's, so that discovery runs once for the fleet.
	Contexts []contexts.Context
	// Plan has only the contexts that run.
	Plan *engine.Plan
	// Waiting are the selected contexts that a dependency keeps out of the plan.
	Waiting []string

	// Selection.Limit is what the earlier rounds have left of it.
	Selection engine.Selection
	KeepGoing bool
}

// setPlan keeps of a plan what the workers need.
func (m *manifest) setPlan(whole *engine.Plan) {
	plan := *whole
	plan.Contexts = nil
	m.Waiting = nil
	for _, c := range whole.Contexts {
		if c.Runs {
			plan.Contexts = append(plan.Contexts, engine.Context{Name: c.Name, Status: c.Status, WaitsFor: c.WaitsFor, Attempts: c.Attempts})
		} else if len(c.WaitsFor) > 0 {
			m.Waiting = append(m.Waiting, c.Name)
		}
	}
	// The workflow knows branches only by their index. With those that are open
	// already in front, one number tells it which they are.
	var reopened, fresh []engine.Branch
	for _, b := range whole.Branches {
		if isReopened(b) {
			reopened = append(reopened, b)
		} else {
			fresh = append(fresh, b)
		}
	}
	plan.Branches = slices.Concat(reopened, fresh)
	m.Plan = &plan
}

func isReopened(b engine.Branch) bool { return b.Replaces != "" }

// round returns what the workflow needs to know of the plan.
func (m *manifest) round(number int) round {
	_, mayGoOn := m.nextSelection()
	r := round{Number: number, Branches: len(m.Plan.Branches), Blocked: mayGoOn && len(m.Waiting) > 0}
	for _, b := range m.Plan.Branches {
		if isReopened(b) {
			r.Reopened++
		}
	}
	return r
}

// nextSelection returns the selection of the round after this one, and whether
// there may be such a round.
func (m *manifest) nextSelection() (engine.Selection, bool) {
	next, mayGoOn := assign.Selection(m.Selection).NextPass(len(m.Plan.Contexts))
	next.Contexts = m.Waiting
	return engine.Selection(next), mayGoOn
}

// total counts the contexts that the round sets out to do.
func (m *manifest) total() int {
	count := 0
	for _, b := range m.Plan.Branches {
		if !b.Waits {
			count += len(b.Contexts)
		}
	}
	return count
}

// applyTo makes a lump go by the manifest, in place of its own discovery.
func (m *manifest) applyTo(l *engine.Lump) {
	l.Contexts = func(context.Context, contexts.Input) ([]contexts.Context, error) {
		return slices.Clone(m.Contexts), nil
	}
	l.BaseBranch = m.Plan.Base
	l.BaseBranchFn = nil
	// Whoever made the plan has checked the dependencies.
	l.UnlistedDependencies = true
}

// note is what a worker has to say of a branch. Its blob carries the branch's
// commits while they are not pushed.
type note struct {
	Branch string
	// Failures are the events of what failed.
	Failures []engine.Event
}

// failure returns the event of a kind about a context, or about the branch for "".
// If the note has none, it returns one with the message otherwise.
func (n note) failure(kind engine.EventKind, context, otherwise string) engine.Event {
	for _, event := range n.Failures {
		if event.Kind == kind && event.Context == context {
			return event
		}
	}
	return engine.Event{Message: otherwise}
}

// manifestName returns the name of the blob with the current round's manifest.
func (s *runState) manifestName() string {
	return assignment{Lump: s.Lump, Run: s.Run, Round: s.Round.Number}.manifestName()
}

func (a assignment) manifestName() string { return fmt.Sprintf("%s/%s.%d", a.Lump, a.Run, a.Round) }

func (a assignment) noteName() string {
	return fmt.Sprintf("%s%s%d", a.manifestName(), noteInfix, a.Index)
}

const noteInfix = "+"

func isNote(name string) bool { return strings.Contains(name, noteInfix) }
