package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/steps"
)

// overview is what `lump-fleet status` prints.
type overview struct {
	Lump     string `json:"lump"`
	Workflow string `json:"workflow"`
	Running  bool   `json:"running"`
	// The fields up to Counts are about the latest run, if the server has one.
	Started  time.Time    `json:"started,omitzero"`
	Ended    int          `json:"branchesEnded"`
	Waiting  int          `json:"branchesWaiting"`
	Active   []activeWork `json:"active"`
	Failures int          `json:"failures"`
	Usage    steps.Usage  `json:"usage"`
	// Counts come from git.
	Counts map[engine.Status]int `json:"counts"`
}

type activeWork struct {
	Branch  string `json:"branch"`
	Worker  string `json:"worker"`
	Attempt int    `json:"attempt"`
}

func (c *client) overview(ctx context.Context) (*overview, error) {
	l := *c.loaded.Lump
	o := &overview{Lump: l.Name, Workflow: c.workflowID, Active: []activeWork{}}
	view, err := describe(ctx, c.temporal, c.workflowID)
	if err != nil {
		return nil, err
	}
	if view != nil {
		o.Started = view.state.Started
		o.Ended = view.state.Tally.Branches
		o.Failures = view.state.Tally.Failures
		o.Usage = view.state.Tally.Usage
	}
	if view.isRunning() {
		m, err := c.store.manifest(ctx, view.state.manifestName())
		if err != nil {
			return nil, err
		}
		m.applyTo(&l)
		o.addPendingBranches(view, m.Plan)
	}
	e, err := c.engine(&l, c.display.Observe)
	if err != nil {
		return nil, err
	}
	plan, err := e.Status(ctx, engine.Selection{})
	if err != nil {
		return nil, err
	}
	o.Counts = plan.Counts
	return o, nil
}

func (o *overview) addPendingBranches(view *runView, plan *engine.Plan) {
	o.Running = true
	o.Waiting = view.state.Round.Branches - view.state.Next
	for _, b := range view.branches {
		o.Failures += b.report.failures()
		o.Usage = o.Usage.Add(b.report.Usage)
		if b.hasWorker() {
			o.Active = append(o.Active, activeWork{Branch: plan.Branches[b.assignment.Index].Name, Worker: b.worker, Attempt: b.attempt})
		} else {
			o.Waiting++
		}
	}
	slices.SortFunc(o.Active, func(a, b activeWork) int { return cmp.Compare(a.Branch, b.Branch) })
}

func (o *overview) write(out io.Writer) error {
	var b strings.Builder
	say := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	ended := words.Count(o.Ended, "branch") + " ended, with " + words.Count(o.Failures, "failure")
	started := o.Started.Local().Format(time.DateTime)
	switch {
	case o.Running:
		say("%s: running since %s. %s; %d under way, %d to come.", o.Lump, started, ended, len(o.Active), o.Waiting)
	case o.Started.IsZero():
		say("%s: not running.", o.Lump)
	default:
		say("%s: not running. In the run of %s, %s.", o.Lump, started, ended)
	}
	for _, work := range o.Active {
		say("  %s  on %s  attempt %d", work.Branch, work.Worker, work.Attempt)
	}
	if spend := ui.Spend(o.Usage); spend != "" {
		say("Spent %s.", spend)
	}
	say("Status: %s.", ui.Counts(o.Counts))
	_, err := io.WriteString(out, ui.Printable(b.String()))
	return err
}

// cancel stops the run, and returns when its teardowns have run. It reports
// whether there was one.
func (c *client) cancel(ctx context.Context) (bool, error) {
	view, err := describe(ctx, c.temporal, c.workflowID)
	if err != nil || !view.isRunning() {
		return false, err
	}
	if err := c.temporal.CancelWorkflow(ctx, c.workflowID, ""); err != nil {
		return false, fmt.Errorf("cancel the workflow: %w", err)
	}
	c.sayf(engine.Note, "waiting for the workers to tear down")
	for {
		waiting, stop := context.WithTimeout(ctx, 3*rpcTimeout)
		err := c.temporal.GetWorkflow(waiting, c.workflowID, view.runID).Get(waiting, nil)
		timedOut := waiting.Err() != nil && ctx.Err() == nil
		stop()
		if err == nil || temporal.IsCanceledError(err) {
			return true, checkHandedOver(err)
		}
		if !timedOut {
			return false, fmt.Errorf("the cancel is requested, and its end is unknown: %w", err)
		}
		c.sayf(engine.Note, "still waiting; a cancel needs a running worker, and holds if you leave with Ctrl+C")
	}
}

// checkHandedOver returns an error if a run, which ended so, has left work on a worker.
func checkHandedOver(end error) error {
	cancelled, ok := errors.AsType[*temporal.CanceledError](end)
	if !ok {
		return nil
	}
	var state runState
	if err := cancelled.Details(&state); err != nil {
		return fmt.Errorf("the run is cancelled, and its result cannot be read: %w", err)
	}
	if state.Tally.Stranded == 0 {
		return nil
	}
	return fmt.Errorf("the run is cancelled, but %s could not be handed over, so some work is only in the workers' clones; their logs say why",
		words.Count(state.Tally.Stranded, "branch"))
}
