package engine

import (
	"context"
	"errors"
	"fmt"
)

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
