// Package report shows where a lump stands to people who are not at its terminal: as
// one self-contained HTML page, as a Markdown summary, or as JSON.
//
// A Report is plain data, and the three formats need nothing else. Start at New, which
// makes one from a plan. Gather also adds what only this clone has recorded.
package report

import (
	"io"
	"net/url"
	"time"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/repos"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/steps"
)

// Report is where a lump stands. Its times are in Unix seconds, as those of a plan are.
type Report struct {
	Lump     string                `json:"lump"`
	Base     string                `json:"base"`
	Made     int64                 `json:"made"`
	Counts   map[engine.Status]int `json:"counts"`
	Contexts []Context             `json:"contexts"`
	Failures []ui.FailureGroup     `json:"failures"`
	Open     []engine.OpenBranch   `json:"open"`
	// Next has the command that moves on the open branches in a state, if there is one.
	Next map[engine.BranchState]string `json:"next"`
	// Usage is what all clones have spent, and Spend has that total as it grew.
	Usage steps.Usage `json:"usage"`
	Spend []Spend     `json:"spend"`
	// Recorded adds up the attempts of the contexts.
	Recorded Totals `json:"recorded"`
	// LeftOut are those of a lump's "repos" whose contexts are in no count.
	LeftOut []repos.Row `json:"leftOut,omitempty"`
}

// Spend is what had been spent by some time.
type Spend struct {
	Time  int64       `json:"time"`
	Usage steps.Usage `json:"usage"`
}

// Totals is what some attempts took.
type Totals struct {
	Attempts int         `json:"attempts"`
	Seconds  float64     `json:"seconds"`
	Usage    steps.Usage `json:"usage"`
}

// Context is one context. Unlike a plan's, it names a Branch only if it is on that.
type Context struct {
	// Context is embedded so that its keys stand beside the others in JSON.
	engine.Context
	// Title is its name without percent-encoding.
	Title string `json:"title"`
	// Commands are those that a person may want to type for it.
	Commands []string `json:"commands,omitempty"`
	// Usage adds up that of the Tries.
	Usage steps.Usage `json:"usage"`
	Tries []Try       `json:"tries,omitempty"`
	// Diff is that of its marker commit, where none of the Tries made that.
	Diff string `json:"diff,omitempty"`
}

// New returns the report of a plan. Its commands repeat the flags of again.
func New(plan *engine.Plan, again ui.Again, now time.Time) *Report {
	r := &Report{
		Lump:     plan.Lump,
		Base:     plan.Base,
		Made:     now.Unix(),
		Counts:   plan.Counts,
		Contexts: make([]Context, len(plan.Contexts)),
		Failures: ui.FailureGroups(plan, again),
		Open:     append([]engine.OpenBranch{}, plan.Open...),
		Next:     map[engine.BranchState]string{},
		Usage:    plan.Usage,
		Spend:    make([]Spend, len(plan.Spend)),
	}
	for i, spend := range plan.Spend {
		r.Spend[i] = Spend{Time: spend.Time.Unix(), Usage: spend.Usage}
	}
	for _, branch := range plan.Open {
		if command := again.ForBranches(branch.State); command != "" {
			r.Next[branch.State] = command
		}
	}

	onlyPlanned := map[string]bool{}
	for _, branch := range plan.Branches {
		for _, name := range branch.Contexts {
			onlyPlanned[name] = true
		}
	}
	for i, c := range plan.Contexts {
		if onlyPlanned[c.Name] && c.Status != engine.BranchPushed {
			c.Branch = ""
		}
		r.Contexts[i] = Context{Context: c, Title: titleOf(c.Name), Commands: again.ForContext(c)}
	}
	return r
}

func titleOf(name string) string {
	if plain, err := url.PathUnescape(name); err == nil {
		return ui.Printable(plain)
	}
	return name
}

// WriteJSON writes the report as one object.
func (r *Report) WriteJSON(out io.Writer) error { return ui.WriteJSON(out, r) }
