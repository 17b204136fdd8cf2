// Package report shows where a lump stands to people who are not at its terminal:
// as one self-contained HTML page, or as a Markdown summary. Start at Gather.
package report

import (
	"context"
	"time"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/proc"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/steps"
)

// Report is a lump's status with this clone's records.
type Report struct {
	Lump     string                `json:"lump"`
	Base     string                `json:"base"`
	Made     int64                 `json:"made"`
	Statuses []engine.Status       `json:"statuses"`
	Counts   map[engine.Status]int `json:"counts"`
	Failures []ui.FailureGroup     `json:"failures"`
	Contexts []entry               `json:"contexts"`
	// Attempts, Seconds and Usage add up all that is recorded.
	Attempts int         `json:"attempts"`
	Seconds  float64     `json:"seconds"`
	Usage    steps.Usage `json:"usage"`

	engine project.Records
}

// entry is one context.
type entry struct {
	// Context is embedded so that its keys stand beside the others in JSON.
	engine.Context
	Usage    steps.Usage    `json:"usage"`
	Attempts []attemptEntry `json:"tries,omitempty"`
	// Diff is that of its marker commit, where no attempt here made that.
	Diff string `json:"diff,omitempty"`
}

// attemptEntry is one attempt at a context.
type attemptEntry struct {
	Number  int         `json:"number"`
	Started int64       `json:"started"`
	Seconds float64     `json:"seconds"`
	Outcome string      `json:"outcome"`
	Usage   steps.Usage `json:"usage"`
	Log     string      `json:"log"`
	Diff    string      `json:"diff"`

	attempt engine.Attempt
}

// Gather adds the records to a status. ref is how the user named the lump.
func Gather(e project.Records, status *engine.Plan, ref string) (*Report, error) {
	r := &Report{
		Lump:     status.Lump,
		Base:     status.Base,
		Made:     time.Now().Unix(),
		Statuses: engine.Statuses(),
		Counts:   status.Counts,
		Failures: ui.FailureGroups(status, ref),
		Contexts: make([]entry, 0, len(status.Contexts)),
		engine:   e,
	}
	for _, c := range status.Contexts {
		attempts, err := e.Attempts(c.Name)
		if err != nil {
			return nil, err
		}
		for name, value := range c.Variables {
			c.Variables[name] = e.Mask(value)
		}
		r.add(c, attempts)
	}
	return r, nil
}

// add appends a context, and counts its attempts in the totals.
func (r *Report) add(c engine.Context, attempts []engine.Attempt) {
	added := entry{Context: c}
	for _, attempt := range attempts {
		shown := attemptEntry{
			Number:  attempt.Number,
			Started: attempt.Started.Unix(),
			Outcome: ui.Outcome(attempt),
			Usage:   attempt.Usage,
			attempt: attempt,
		}
		if !attempt.Ended.IsZero() {
			shown.Seconds = attempt.Ended.Sub(attempt.Started).Seconds()
		}
		added.Attempts = append(added.Attempts, shown)
		added.Usage = added.Usage.Add(attempt.Usage)
		r.Seconds += shown.Seconds
		// "lump reset" leaves a record too, but ran nothing.
		if attempt.Outcome != "reset" {
			r.Attempts++
		}
	}
	r.Contexts = append(r.Contexts, added)
	r.Usage = r.Usage.Add(added.Usage)
}

// committedElsewhere reports whether the context has a marker commit that its last
// attempt in this clone did not make.
func (e *entry) committedElsewhere() bool {
	committedHere := len(e.Attempts) > 0 && e.Attempts[len(e.Attempts)-1].attempt.Commit != ""
	return e.Commit != "" && !committedHere
}

// The page holds about textBudget bytes of logs and diffs, shared out evenly, so
// that a browser opens it at once whatever the number of contexts.
const (
	textBudget = 32 << 20
	leastText  = 1 << 10
	mostText   = 256 << 10
)

// readTexts fills in the logs and diffs, each cut to its head and tail.
func (r *Report) readTexts(ctx context.Context) error {
	// Each attempt has a log and a diff, and each context may have one more diff.
	texts := 2*r.Attempts + len(r.Contexts) + 1
	half := min(mostText, max(leastText, textBudget/texts)) / 2
	var edits []engine.Edits
	diffs := map[*string]*proc.Clip{}
	addDiff := func(into *string, commit, patch string) {
		diffs[into] = &proc.Clip{Head: half, Tail: half}
		edits = append(edits, engine.Edits{Commit: commit, Patch: patch, To: diffs[into]})
	}
	for i := range r.Contexts {
		c := &r.Contexts[i]
		for j := range c.Attempts {
			shown := &c.Attempts[j]
			log := &proc.Clip{Head: half, Tail: half}
			if err := ui.CopyLog(log, shown.attempt); err != nil {
				return err
			}
			shown.Log = ui.Printable(log.String())
			addDiff(&shown.Diff, shown.attempt.Commit, shown.attempt.Patch)
		}
		if c.committedElsewhere() {
			addDiff(&c.Diff, c.Commit, "")
		}
	}
	err := r.engine.WritePatches(ctx, edits...)
	for into, diff := range diffs {
		*into = ui.Printable(diff.String())
	}
	return err
}
