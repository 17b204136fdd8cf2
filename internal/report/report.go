// Package report shows where a lump stands to people who are not at its terminal:
// as one self-contained HTML page, or as a Markdown summary. Start at Gather.
package report

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/proc"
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

	engine *engine.Engine
}

// entry is one context.
type entry struct {
	engine.Context
	Usage steps.Usage `json:"usage"`
	Tries []try       `json:"tries,omitempty"`
	// Diff is that of its marker commit, where no attempt here made that.
	Diff string `json:"diff,omitempty"`
}

type try struct {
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
func Gather(e *engine.Engine, status *engine.Plan, ref string) (*Report, error) {
	r := &Report{
		Lump: status.Lump, Base: status.Base, Made: time.Now().Unix(), Statuses: engine.Statuses(), Counts: status.Counts,
		Failures: ui.FailureGroups(status, ref), Contexts: make([]entry, len(status.Contexts)), engine: e,
	}
	for i, c := range status.Contexts {
		attempts, err := e.Attempts(c.Name)
		if err != nil {
			return nil, err
		}
		for name, value := range c.Variables {
			c.Variables[name] = e.Mask(value)
		}
		it := entry{Context: c}
		for _, a := range attempts {
			t := try{Number: a.Number, Started: a.Started.Unix(), Outcome: cmp.Or(a.Outcome, "running, or killed"), Usage: a.Usage, attempt: a}
			if !a.Ended.IsZero() {
				t.Seconds = a.Ended.Sub(a.Started).Seconds()
			}
			if it.Tries, it.Usage, r.Seconds = append(it.Tries, t), it.Usage.Add(a.Usage), r.Seconds+t.Seconds; a.Outcome != "reset" {
				r.Attempts++
			}
		}
		r.Contexts[i], r.Usage = it, r.Usage.Add(it.Usage)
	}
	return r, nil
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
	half := min(mostText, max(leastText, textBudget/(2*r.Attempts+len(r.Contexts)+1))) / 2
	var edits []engine.Edits
	diffs := map[*string]*proc.Clip{}
	want := func(into *string, commit, patch string) {
		diffs[into] = &proc.Clip{Head: half, Tail: half}
		edits = append(edits, engine.Edits{Commit: commit, Patch: patch, To: diffs[into]})
	}
	for i := range r.Contexts {
		c := &r.Contexts[i]
		for j := range c.Tries {
			t, log := &c.Tries[j], &proc.Clip{Head: half, Tail: half}
			file, err := os.Open(t.attempt.Log)
			if err == nil {
				_, err = io.Copy(log, file)
				_ = file.Close()
			}
			if err != nil && !errors.Is(err, os.ErrNotExist) {
				return err
			}
			t.Log = ui.Printable(log.String())
			want(&t.Diff, t.attempt.Commit, t.attempt.Patch)
		}
		if c.Commit != "" && (len(c.Tries) == 0 || c.Tries[len(c.Tries)-1].attempt.Commit == "") {
			want(&c.Diff, c.Commit, "")
		}
	}
	err := r.engine.WritePatches(ctx, edits...)
	for into, diff := range diffs {
		*into = ui.Printable(diff.String())
	}
	return err
}
