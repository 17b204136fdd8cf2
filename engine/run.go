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
	// setupChecked looks, in the first workspace, at what its setup changed.
	setupChecked sync.Once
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

// start plans the run, and refuses whatever would fail after an agent is paid.
// It returns nil if the run is called off.
func (r *runner) start(ctx context.Context) (_ *work, err error) {
	if r.survey, err = r.inspect(ctx, true); err != nil {
		return nil, err
	}
	if r.facts.Shallow && r.remote != "" {
		return nil, invalidf("without all of the base branch's history a run would repeat finished work; leave out --no-fetch, or run `git fetch --unshallow`")
	}
	if err := r.noteLocalCommits(ctx, r.survey); err != nil {
		return nil, err
	}
	if err := r.recordPulls(ctx); err != nil {
		return nil, err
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

// launch starts the courier, and returns the context that branches run in, which
// abort ends without stopping the pushes. end waits for those.
func (r *runner) launch(outer context.Context) (ctx context.Context, end func()) {
	ctx, r.abort = context.WithCancelCause(outer)
	r.courier = r.startCourier(outer)
	return ctx, func() {
		r.courier.close()
		r.abort(nil)
	}
}

// execute runs the batches, and then those that their results set free.
func (r *runner) execute(outer context.Context, batches []*batch) {
	ctx, end := r.launch(outer)
	defer end()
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
