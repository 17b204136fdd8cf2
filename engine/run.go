package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/lump/lump/internal/guard"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// RunOptions shape one run.
type RunOptions struct {
	Selection
	// KeepGoing drops a failed context and goes on, until MaxFailures, if that is not 0.
	KeepGoing   bool
	MaxFailures int
	// NoPush leaves branches committed.
	NoPush bool
	// Confirm, if not nil, sees the plan before anything starts, and may call the run off.
	Confirm func(*Plan) bool
	// MayStart, if not nil, is asked before each context. After an error nothing new
	// starts; if it wraps ErrBudget, part-filled branches are still pushed.
	MayStart func(context.Context) error
}

// Errors of a run that got under way. Its Summary and events have the details.
var (
	ErrFailed = errors.New("a context, a verification or a push failed")
	ErrBudget = errors.New("the budget is spent")
)

// runner is one run.
type runner struct {
	*Engine
	*survey
	options RunOptions
	push    bool
	meter   *guard.Meter
	pause   steps.Pause
	places  *places
	courier *courier
	tempDir string
	// abort ends the running contexts as Ctrl+C does.
	abort context.CancelCauseFunc

	mu      sync.Mutex
	summary Summary
	// stopped is why nothing new starts.
	stopped  error
	failures int
	tried    map[string]bool
	// blocked is set if some context waits for another, and again when another
	// pass may find more to do.
	blocked, again bool
	// spent has the local branches to delete at the end, with their tips.
	spent map[string]string
}

// Run does all that the selection has to do: it continues unpushed branches, then
// makes new ones. When ctx ends, running contexts are stopped and torn down.
// The Summary is nil only if nothing started.
func (e *Engine) Run(ctx context.Context, opts RunOptions) (_ *Summary, err error) {
	l := &e.lump
	if l.Disabled {
		summary := &Summary{Lump: l.Name, Workspace: l.Workspace, Stopped: `the lump is disabled; remove "disabled" to run it`}
		e.emit(Event{Kind: RunFinished, Summary: summary})
		return summary, nil
	}
	r, started := e.newRunner(opts), time.Now()
	lock, err := e.lock(ctx, opts.Selection, "lump run "+l.Name)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	if r.places, err = e.openPlaces(ctx); err != nil {
		return nil, err
	}
	defer r.places.release()

	w, err := r.start(ctx)
	if err != nil || w == nil {
		return nil, err
	}
	removeTemp, err := r.makeTempDir()
	if err != nil {
		return nil, errors.Join(err, r.places.giveBack(ctx))
	}
	defer removeTemp()
	r.execute(ctx, w.batches)
	r.finish(context.WithoutCancel(ctx), ctx.Err() == nil)
	r.summary.Usage, r.summary.Seconds = r.meter.Spent(), time.Since(started).Seconds()
	err = r.outcome(ctx)
	e.emit(Event{Kind: RunFinished, Summary: &r.summary})
	return &r.summary, err
}

func (e *Engine) newRunner(opts RunOptions) *runner {
	budget := e.lump.Budget
	opts.KeepGoing = opts.KeepGoing || opts.Sample > 0 || opts.MaxFailures > 0
	return &runner{
		Engine: e, options: opts, push: e.pushes() && !opts.NoPush && opts.Sample == 0,
		meter: guard.NewMeter(budget.USD, budget.Tokens, budget.Time),
		tried: map[string]bool{}, spent: map[string]string{},
	}
}

func (r *runner) makeTempDir() (remove func(), err error) {
	r.tempDir, err = os.MkdirTemp("", "lump-")
	return func() { _ = os.RemoveAll(r.tempDir) }, err
}

// lock takes the lump's lock, and clears up after a holder that crashed.
func (e *Engine) lock(ctx context.Context, sel Selection, doing string) (*workspace.Lock, error) {
	shard := ""
	if sel.Shards > 1 {
		shard = fmt.Sprintf("%d/%d", sel.Shard, sel.Shards)
	}
	return e.lockShard(ctx, shard, doing)
}

func (e *Engine) lockShard(ctx context.Context, shard, doing string) (*workspace.Lock, error) {
	lock, err := e.repo.LockLump(e.lump.Name, shard, doing)
	if err == nil && lock.Crashed {
		if err = e.repo.RemoveStaleLocks(ctx, e.remote, e.lump.BranchPrefix); err != nil {
			lock.Release()
		}
	}
	return lock, err
}

// start plans the run, and refuses whatever would fail after an agent is paid.
// It returns nil if the run is called off.
func (r *runner) start(ctx context.Context) (_ *work, err error) {
	if r.survey, err = r.Engine.inspect(ctx, true); err != nil {
		return nil, err
	}
	if r.facts.Shallow && r.remote != "" {
		return nil, invalidf("without all of the base branch's history a run would repeat finished work; leave out --no-fetch, or run `git fetch --unshallow`")
	}
	if err := r.noteLocalCommits(ctx, r.survey); err != nil {
		return nil, err
	}
	if r.push && r.lump.PullRequest != nil {
		if err := r.recordPulls(ctx); err != nil {
			return nil, err
		}
	}
	if _, err := r.tidy(ctx, r.survey, false); err != nil {
		return nil, err
	}
	w, err := r.prepare(ctx, r.survey, r.options.Selection, nil)
	if err != nil {
		return nil, err
	}
	total := 0
	for _, b := range w.batches {
		for _, it := range b.todo {
			if b.walks(it) {
				total++
			}
		}
	}
	if total > 0 {
		if err := r.CheckCommands(ctx); err != nil {
			return nil, err
		}
	}
	if total > 0 && r.push && r.usesForge() {
		if err := r.checkForge(ctx, r.survey); err != nil {
			return nil, err
		}
	}
	if r.options.Confirm != nil && !r.options.Confirm(r.describe(r.survey, w, nil)) {
		return nil, context.Cause(ctx)
	}
	if len(w.batches) > 0 {
		if err := r.places.take(ctx); err != nil {
			return nil, err
		}
	}
	r.summary = Summary{Lump: r.lump.Name, Base: r.baseBranch, Remote: r.remote, Workspace: r.lump.Workspace, Contexts: []ContextResult{}, Branches: []BranchResult{}}
	r.emit(Event{Kind: RunStarted, Total: total})
	return &w, nil
}

// execute runs the batches, and then those that their results set free.
func (r *runner) execute(outer context.Context, batches []*batch) {
	ctx, abort := context.WithCancelCause(outer)
	defer abort(nil)
	r.abort = abort
	r.courier = r.startCourier(outer)
	defer r.courier.close()
	r.openMissingPulls()
	r.blocked = slices.ContainsFunc(r.items, func(it *item) bool { return it.status == Blocked })
	slots := newSlots(r.lump.MaxOpenBranches, len(r.open), r.options.Sample > 0 || r.lump.Workspace == WorkspaceInPlace)
	for {
		r.pass(ctx, batches, slots)
		sel := r.options.Selection
		if sel.Limit > 0 {
			sel.Limit -= len(r.summary.Contexts)
		}
		if !r.again || r.halted(ctx) || sel.Sample > 0 || sel.Redo || r.options.Limit > 0 && sel.Limit <= 0 {
			return
		}
		r.again = false
		r.courier.flush()
		err := r.refresh(ctx, r.survey)
		var w work
		if err == nil {
			w, err = r.prepare(ctx, r.survey, sel, r.tried)
		}
		if err != nil {
			r.stop(err)
			return
		}
		batches = w.batches
	}
}

// pass starts each batch in turn, on as many of the jobs as it can use.
func (r *runner) pass(ctx context.Context, batches []*batch, slots *slots) {
	jobs := semaphore.NewWeighted(int64(r.lump.Jobs))
	var lanes sync.WaitGroup
	defer lanes.Wait()
	for _, b := range batches {
		if b.lease == "" && !slots.take() {
			r.mu.Lock()
			r.summary.Stopped = fmt.Sprintf(`"maxOpenBranches" is %d, and that many wait for a merge; merge some and run again`, r.lump.MaxOpenBranches)
			r.mu.Unlock()
			continue
		}
		br := r.newBranch(b, slots)
		for first := true; jobs.Acquire(ctx, 1) == nil; first = false {
			if first && r.halted(ctx) || !br.join(ctx) {
				jobs.Release(1)
				break
			}
			lanes.Go(func() {
				defer jobs.Release(1)
				br.lane(ctx)
			})
			if br.full() {
				break
			}
		}
		if !br.joined() {
			br.settle(false)
		}
		if r.halted(ctx) {
			return
		}
	}
}

func (r *runner) halted(ctx context.Context) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stopped != nil || ctx.Err() != nil
}

// mayStart reports whether another context may start.
func (r *runner) mayStart(ctx context.Context) bool {
	if spent := r.meter.Exhausted(); spent != "" {
		r.stop(fmt.Errorf("%w (%s); run again to go on", ErrBudget, spent))
	}
	if ask := r.options.MayStart; ask != nil && !r.halted(ctx) {
		if err := ask(ctx); err != nil {
			r.stop(err)
		}
	}
	return !r.halted(ctx)
}

// stop lets running contexts finish, and starts no more.
func (r *runner) stop(why error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped == nil || errors.Is(why, errDiskFull) || errors.Is(r.stopped, ErrBudget) || errors.Is(r.stopped, errFailureLimit) && !errors.Is(why, ErrBudget) {
		r.stopped = why
	}
}

var (
	errFailureLimit = errors.New("stopped after a failure")
	errDiskFull     = errors.New("the disk is full; free some space and run again")
)

// countFailure notes a failure and, if it may, stops the run for it.
func (r *runner) countFailure(mayStop bool) {
	r.mu.Lock()
	r.failures++
	failures := r.failures
	r.mu.Unlock()
	switch limit := r.options.MaxFailures; {
	case !mayStop:
	case !r.options.KeepGoing:
		r.stop(fmt.Errorf("%w; --keep-going goes on past one", errFailureLimit))
	case limit > 0 && failures >= limit:
		r.stop(fmt.Errorf("%w, since --max-failures is %d", errFailureLimit, limit))
	}
}

// finish puts the checkout and the refs in order, and takes stock.
func (r *runner) finish(ctx context.Context, mayPush bool) {
	if err := r.places.giveBack(ctx); err != nil {
		r.stop(err)
	}
	r.deleteSpent(ctx)
	if r.push && mayPush {
		r.pushLedger(ctx)
	}
	if len(r.summary.Contexts)+len(r.summary.Branches) > 0 {
		if err := r.refresh(ctx, r.survey); err != nil {
			r.stop(err)
		}
	}
	r.summary.Counts = count(r.items)
	for _, it := range r.items {
		if r.gaveUp(it) {
			r.summary.GaveUp++
		}
	}
	slices.SortStableFunc(r.summary.Branches, func(a, b BranchResult) int { return cmp.Compare(a.Name, b.Name) })
}

func (r *runner) deleteSpent(ctx context.Context) {
	if _, err := r.repo.DeleteBranches(ctx, r.spent); err != nil {
		r.warnf("some local branches that are no longer needed remain: %v", err)
	}
}

func (r *runner) outcome(ctx context.Context) error {
	if (r.stopped != nil || r.failures > 0) && r.repo.DiskFull(r.tempDir) {
		r.stop(errDiskFull)
	}
	switch {
	case ctx.Err() != nil:
		r.summary.Stopped = "interrupted; run again to go on"
		return context.Cause(ctx)
	case errors.Is(r.stopped, errFailureLimit):
		if r.summary.Counts[ToDo] > 0 {
			r.summary.Stopped = r.stopped.Error()
		}
		return ErrFailed
	case r.stopped != nil:
		r.summary.Stopped = r.Mask(r.stopped.Error())
		if r.failures == 0 && errors.Is(r.stopped, ErrBudget) {
			return r.stopped
		}
		return fmt.Errorf("%w: %s", ErrFailed, r.summary.Stopped)
	case r.failures > 0:
		return ErrFailed
	}
	return nil
}
