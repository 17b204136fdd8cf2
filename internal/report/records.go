package report

import (
	"context"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/proc"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/steps"
)

// Try is one attempt at a context.
type Try struct {
	Number  int         `json:"number"`
	Started int64       `json:"started"`
	Seconds float64     `json:"seconds"`
	Outcome string      `json:"outcome"`
	Usage   steps.Usage `json:"usage"`
	// AddTexts sets Log and Diff, from where the record says that they are.
	Log  string `json:"log,omitempty"`
	Diff string `json:"diff,omitempty"`

	record engine.Attempt
}

// Gather is New with the attempts that the engine's clone has recorded, and with secrets masked.
func Gather(e project.Records, plan *engine.Plan, again ui.Again) (*Report, error) {
	// A --var may hold a secret, and a report is made to be passed on.
	again.Lump = e.Mask(again.Lump)
	r := New(plan, again, time.Now())
	for i := range r.Contexts {
		c := &r.Contexts[i]
		attempts, err := e.Attempts(c.Name)
		if err != nil {
			return nil, err
		}
		for _, attempt := range attempts {
			r.addTry(c, attempt)
		}
		masked := make(map[string]string, len(c.Variables))
		for name, value := range c.Variables {
			masked[name] = e.Mask(value)
		}
		c.Variables = masked
	}
	// The ledger is behind the records while a run is under way, and after one that was killed.
	r.Usage = steps.Usage{
		InputTokens:  max(r.Usage.InputTokens, r.Recorded.Usage.InputTokens),
		OutputTokens: max(r.Usage.OutputTokens, r.Recorded.Usage.OutputTokens),
		USD:          max(r.Usage.USD, r.Recorded.Usage.USD),
	}
	const rounding = 1e-9
	if r.Usage.Tokens() > plan.Usage.Tokens() || r.Usage.USD > plan.Usage.USD+rounding {
		r.Spend = append(r.Spend, Spend{Time: r.Made, Usage: r.Usage})
	} else {
		r.Usage = plan.Usage
	}
	return r, nil
}

func (r *Report) addTry(c *Context, attempt engine.Attempt) {
	try := Try{
		Number:  attempt.Number,
		Started: attempt.Started.Unix(),
		Outcome: ui.Outcome(attempt),
		Usage:   attempt.Usage,
		record:  attempt,
	}
	if !attempt.Ended.IsZero() {
		try.Seconds = attempt.Ended.Sub(attempt.Started).Seconds()
	}
	c.Tries = append(c.Tries, try)
	c.Usage = c.Usage.Add(try.Usage)
	r.Recorded.Usage = r.Recorded.Usage.Add(try.Usage)
	r.Recorded.Seconds += try.Seconds
	// "lump reset" leaves a record too, but ran nothing.
	if attempt.Outcome != "reset" {
		r.Recorded.Attempts++
	}
}

// committedElsewhere reports whether the context has a marker commit that its last
// attempt in this clone did not make.
func (c *Context) committedElsewhere() bool {
	committedHere := len(c.Tries) > 0 && c.Tries[len(c.Tries)-1].record.Commit != ""
	return c.Commit != "" && !committedHere
}

// The page holds about textBudget bytes of logs and diffs, shared out evenly, so
// that a browser opens it at once whatever the number of contexts.
const (
	textBudget = 32 << 20
	leastText  = 1 << 10
	mostText   = 256 << 10
)

// AddTexts fills in the logs and diffs that the page shows, each cut to its head and tail.
func (r *Report) AddTexts(ctx context.Context, e project.Records) error {
	// Each attempt has a log and a diff, and each context may have one more diff.
	texts := 2*r.Recorded.Attempts + len(r.Contexts) + 1
	half := min(mostText, max(leastText, textBudget/texts)) / 2
	var edits []engine.Edits
	diffs := map[*string]*proc.Clip{}
	addDiff := func(into *string, commit, patch string) {
		diffs[into] = &proc.Clip{Head: half, Tail: half}
		edits = append(edits, engine.Edits{Commit: commit, Patch: patch, To: diffs[into]})
	}
	var logs errgroup.Group
	logs.SetLimit(runtime.GOMAXPROCS(0))
	for i := range r.Contexts {
		c := &r.Contexts[i]
		for j := range c.Tries {
			try := &c.Tries[j]
			addDiff(&try.Diff, try.record.Commit, try.record.Patch)
			logs.Go(func() error {
				if err := ctx.Err(); err != nil {
					return err
				}
				log := &proc.Clip{Head: half, Tail: half}
				err := ui.RetellLog(log, try.record, e.Mask)
				try.Log = ui.Printable(log.String())
				return err
			})
		}
		if c.committedElsewhere() {
			addDiff(&c.Diff, c.Commit, "")
		}
	}
	if err := logs.Wait(); err != nil {
		return err
	}
	err := e.WritePatches(ctx, edits...)
	for into, diff := range diffs {
		*into = ui.Printable(diff.String())
	}
	return err
}
