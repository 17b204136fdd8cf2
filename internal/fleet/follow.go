package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lump/lump/engine"
)

// follower turns a run into the engine's events. The workflow's history tells it
// of branches that have ended, and heartbeats of those under way. One goroutine
// owns its fields.
type follower struct {
	client    *client
	lump, run string
	// manifests are by round.
	manifests map[int]*manifest
	branches  map[assignment]*progress
	// taken has the notes whose commits have become local branches.
	taken   map[string]bool
	summary engine.Summary
	// lastWarning is not repeated until a worker has been seen at work again.
	lastWarning  string
	lastSeenBusy time.Time
}

func newFollower(c *client, state runState) *follower {
	return &follower{
		client:       c,
		lump:         state.Lump,
		run:          state.Run,
		manifests:    map[int]*manifest{},
		branches:     map[assignment]*progress{},
		taken:        map[string]bool{},
		lastSeenBusy: time.Now(),
		summary: engine.Summary{
			Lump:      state.Lump,
			Remote:    c.store.remote,
			Workspace: engine.WorkspaceWorktree,
			Contexts:  []engine.ContextResult{},
			Branches:  []engine.BranchResult{},
		},
	}
}

// displayedError is how a run ended, or why following it did. The display has
// already told the user.
type displayedError struct{ err error }

func (e displayedError) Error() string { return e.err.Error() }

func (e displayedError) Unwrap() error { return e.err }

// follow shows a run from its first history on, or from its current one if the
// server no longer has the first.
func (f *follower) follow(ctx context.Context, firstRunID, runID string) error {
	m, err := f.manifest(ctx, firstRound)
	if err != nil {
		return err
	}
	f.client.emit(engine.Event{Kind: engine.RunStarted, Total: m.total()})

	endings := make(chan ending)
	var last ending
	group, following := errgroup.WithContext(ctx)
	group.Go(func() error { return f.client.readHistories(following, cmp.Or(firstRunID, runID), runID, endings) })
	group.Go(func() (err error) {
		last, err = f.showUntilEnd(following, endings)
		return err
	})
	err = group.Wait()
	if ctx.Err() != nil {
		f.client.sayf(engine.Note, "the run goes on: `lump-fleet run %s` follows it again, and `lump-fleet cancel %[1]s` stops it", f.lump)
		return displayedError{context.Cause(ctx)}
	}
	if err != nil {
		return err
	}
	return f.conclude(ctx, *last.run, last.cancelled)
}

// showUntilEnd shows branches as they go and as they end, and returns the ending of the run.
func (f *follower) showUntilEnd(ctx context.Context, endings <-chan ending) (ending, error) {
	tick := time.Tick(time.Second)
	for {
		var err error
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-tick:
			err = f.poll(ctx)
		case end := <-endings:
			if end.run != nil {
				return end, nil
			}
			err = f.show(ctx, branchNews{assignment: end.branch, report: end.report, ended: true})
		}
		if err != nil {
			return ending{}, err
		}
	}
}

func (f *follower) manifest(ctx context.Context, round int) (*manifest, error) {
	if m := f.manifests[round]; m != nil {
		return m, nil
	}
	m, err := f.client.store.manifest(ctx, assignment{Lump: f.lump, Run: f.run, Round: round}.manifestName())
	f.manifests[round] = m
	return m, err
}

// poll shows the branches under way, and warns if the server or the workers are away.
func (f *follower) poll(ctx context.Context) error {
	asking, cancel := context.WithTimeout(ctx, rpcTimeout)
	defer cancel()
	view, err := describe(asking, f.client.temporal, f.client.workflowID)
	switch {
	case ctx.Err() != nil:
		return nil
	case err != nil:
		f.warnOnce("the Temporal server does not answer; waiting for it")
		return nil
	case view == nil || view.state.Run != f.run:
		return nil
	case slices.ContainsFunc(view.branches, pendingBranch.hasWorker):
		f.lastWarning = ""
		f.lastSeenBusy = time.Now()
	case view.onlyPauses():
		// Workers have nothing to take, so this time does not count against them.
		f.lastSeenBusy = time.Now()
	case time.Since(f.lastSeenBusy) > 2*rpcTimeout:
		f.warnOnce("no worker is taking branches; waiting for one")
	}
	for _, b := range view.branches {
		if !b.hasWorker() {
			continue
		}
		if err := f.show(ctx, branchNews{assignment: b.assignment, report: b.report, attempt: b.attempt}); err != nil {
			return err
		}
	}
	return nil
}

func (f *follower) warnOnce(warning string) {
	if warning != f.lastWarning {
		f.lastWarning = warning
		f.client.sayf(engine.Warning, "%s", warning)
	}
}

// conclude shows the summary of a run that is over, and returns what `lump run` would.
func (f *follower) conclude(ctx context.Context, state runState, cancelled bool) error {
	// A run that had nothing to hand out was never started, and has no blobs.
	if state.Started.IsZero() {
		return f.summarize(ctx, state, cancelled)
	}
	f.summary.Seconds = time.Since(state.Started).Seconds()
	manifests, uncollected := f.client.collectNotes(ctx, state.Run, f.taken)
	if uncollected == nil {
		f.client.deleteBlobs(ctx, manifests...)
	}
	// The work is done and paid for, even if some of it cannot be collected.
	err := f.summarize(ctx, state, cancelled)
	// An error that counts as shown would keep the other from being printed.
	if _, shown := errors.AsType[displayedError](err); shown {
		return cmp.Or(uncollected, err)
	}
	return errors.Join(uncollected, err)
}

// summarize records a run's spend, shows its summary, and returns how it ended.
func (f *follower) summarize(ctx context.Context, state runState, cancelled bool) error {
	summary := &f.summary
	summary.Usage = state.Tally.Usage
	m := f.manifests[firstRound]
	l := *f.client.loaded.Lump
	l.Workspace = engine.WorkspaceWorktree
	m.applyTo(&l)
	// The source of the contexts may use the run's variables, and whoever attached did not give them.
	m.Flags.SetVariables(&l)
	if m.Selection.Sample > 0 {
		l.NoPush = true
	}
	e, err := f.client.engine(&l, f.client.display.Observe)
	if err != nil {
		return err
	}
	if err := e.Summarize(ctx, summary); err != nil {
		return err
	}
	if m.Selection.Sample > 0 {
		summary.Sample = summary.Contexts
	}

	ending := state.ending(time.Now(), summary, m.Plan.MaxOpenBranches)
	summary.Stopped = ending.Explanation()
	err = ending.Err()
	if cancelled {
		summary.Stopped = "cancelled; run again to go on"
		err = errCancelled
	}
	f.client.emit(engine.Event{Kind: engine.RunFinished, Summary: summary})
	if err != nil {
		return displayedError{err}
	}
	return nil
}
