package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lump/lump/engine"
	lumpcli "github.com/lump/lump/internal/cli"
)

// follower turns a run into the engine's events. The history tells it of branches
// that have ended, and heartbeats of those under way.
type follower struct {
	*console
	// run has the Lump and Run of every assignment.
	run       assignment
	manifests map[int]*manifest
	branches  map[assignment]*progress
	// taken has the notes that were read after their branch had ended.
	taken   map[string]bool
	summary engine.Summary
	// trouble is the last warning about the fleet, and calm when there was no cause for one.
	trouble string
	calm    time.Time
}

func (c *console) newFollower(s state) *follower {
	return &follower{
		console: c, run: assignment{Lump: s.Lump, Run: s.Run}, calm: time.Now(),
		manifests: map[int]*manifest{}, branches: map[assignment]*progress{}, taken: map[string]bool{},
		summary: engine.Summary{Lump: s.Lump, Remote: c.remote, Workspace: engine.WorkspaceWorktree, Contexts: []engine.ContextResult{}, Branches: []engine.BranchResult{}},
	}
}

// ending is a branch or the whole run coming to its end.
type ending struct {
	branch assignment
	report report
	// run is set for the end of the run.
	run       *state
	cancelled bool
}

// follow shows a run from its first history on, or from its current one if the
// server no longer has that.
func (f *follower) follow(outer context.Context, firstRunID, runID string) error {
	m, err := f.plan(outer, 1)
	if err != nil {
		return err
	}
	f.emit(engine.Event{Kind: engine.RunStarted, Total: total(m.Plan, m.Selection.Sample > 0)})
	group, ctx := errgroup.WithContext(outer)
	endings := make(chan ending)
	group.Go(func() error { return f.readHistories(ctx, cmp.Or(firstRunID, runID), runID, endings) })
	var last ending
	group.Go(func() (err error) {
		for tick := time.Tick(time.Second); err == nil && last.run == nil; {
			select {
			case <-ctx.Done():
				err = context.Cause(ctx)
			case <-tick:
				err = f.poll(ctx)
			case last = <-endings:
				if last.run == nil {
					err = f.advance(ctx, last.branch, last.report, 0, true)
				}
			}
		}
		return err
	})
	switch err := group.Wait(); {
	case outer.Err() != nil:
		f.sayf(engine.Note, "the run goes on: `lump-fleet run %s` follows it again, and `lump-fleet cancel %[1]s` stops it", f.run.Lump)
		return lumpcli.Shown(context.Cause(outer))
	case err != nil:
		return err
	}
	return f.conclude(outer, *last.run, last.cancelled)
}

func total(plan *engine.Plan, uncapped bool) (n int) {
	for _, b := range plan.Branches {
		if !b.Waits || uncapped {
			n += len(b.Contexts)
		}
	}
	return n
}

func (f *follower) plan(ctx context.Context, round int) (m *manifest, err error) {
	if m = f.manifests[round]; m == nil {
		a := f.run
		a.Round = round
		m, err = f.manifest(ctx, a)
		f.manifests[round] = m
	}
	return m, err
}

// poll shows the branches under way, and says so if nothing can be.
func (f *follower) poll(ctx context.Context) error {
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	v, err := describe(asking, f.client, f.id)
	switch {
	case ctx.Err() != nil:
		return nil
	case err != nil:
		f.warnOnce("the Temporal server does not answer; waiting for it")
		return nil
	case v == nil || v.Run != f.run.Run:
		return nil
	case slices.ContainsFunc(v.branches, func(b pendingBranch) bool { return b.worker != "" }):
		f.trouble, f.calm = "", time.Now()
	case time.Since(f.calm) > 2*patience:
		f.warnOnce("no worker is taking branches; waiting for one")
	}
	for _, b := range v.branches {
		if b.worker != "" {
			if err := f.advance(ctx, b.assignment, b.report, b.attempt, false); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *follower) warnOnce(trouble string) {
	if trouble != f.trouble {
		f.trouble = trouble
		f.sayf(engine.Warning, "%s", trouble)
	}
}

// conclude takes stock as `lump run` does, and returns what that would.
func (f *follower) conclude(ctx context.Context, s state, cancelled bool) error {
	m, sum, l := f.manifests[1], &f.summary, *f.loaded.Lump
	var halt error
	if !s.Started.IsZero() {
		sum.Seconds, halt = time.Since(s.Started).Seconds(), s.halt(time.Now())
		manifests, err := f.collect(ctx, s.Run, f.taken)
		if err != nil {
			return err
		}
		f.withdraw(ctx, manifests...)
	}
	m.pin(&l)
	l.Workspace = engine.WorkspaceWorktree
	e, err := f.engine(&l, f.display.Observe)
	if err != nil {
		return err
	}
	status, err := e.Status(ctx, engine.Selection{})
	if err != nil {
		return err
	}
	sum.Base, sum.Counts, sum.Usage = status.Base, status.Counts, s.Tally.Usage
	for _, c := range status.Contexts {
		if c.GaveUp {
			sum.GaveUp++
		}
	}
	slices.SortFunc(sum.Branches, func(a, b engine.BranchResult) int { return cmp.Compare(a.Name, b.Name) })

	if s.Tally.Failures > 0 || s.Tally.Fatal {
		err = engine.ErrFailed
	}
	switch {
	case cancelled:
		sum.Stopped, err = "cancelled; run again to go on", lumpcli.ErrInterrupted
	case halt != nil && (s.Tally.Left || s.Tally.Fatal || !errors.Is(halt, engine.ErrBudget) && sum.Counts[engine.ToDo] > 0):
		sum.Stopped, err = halt.Error(), cmp.Or(err, halt)
	case s.Next < s.Round.Branches:
		sum.Stopped = fmt.Sprintf(`"maxOpenBranches" is %d, and that many wait for a merge; merge some and run again`, m.Plan.MaxOpenBranches)
	}
	if f.emit(engine.Event{Kind: engine.RunFinished, Summary: sum}); err != nil {
		return lumpcli.Shown(err)
	}
	return nil
}
