package fleet

import (
	"context"
	"time"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/wait"
)

// mayStart is asked before each context. It saves the contexts before it, and
// holds it to the limits of the whole fleet.
func (b *branchActivity) mayStart(ctx context.Context) error {
	if b.record.hasUnsavedWork() {
		if _, err := b.checkpoint(ctx); err != nil && ctx.Err() == nil {
			b.worker.sayf(engine.Warning, "%s: for now its commits are only in this clone: %v", b.record.currentNote().Branch, err)
		}
	}
	view, err := b.currentView(ctx)
	if err != nil {
		return err
	}
	state := view.state
	for _, other := range view.branches {
		if other.assignment != b.assignment {
			state.Tally.add(other.report)
		}
	}
	state.Tally.add(b.record.currentReport())
	if stop := state.stop(time.Now()); stop != nil {
		b.record.editReport(func(r *report) { r.Stopped = true })
		return stop
	}
	return nil
}

// currentView returns a view of the run that counts every branch that has ended so
// far. A branch that has just ended is no longer pending, and is not in the state
// until the workflow has handled its end, so this waits for that.
func (b *branchActivity) currentView(ctx context.Context) (*runView, error) {
	// In a busy run the workflow always has something left to handle. But what
	// happens during one of its tasks is handled by the next, so once the third
	// task is seen, all that came before this call is in the state.
	const enoughTasks = 3
	tasksSeen := 0
	var lastTask time.Time
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		view, err := describe(ctx, b.worker.temporal, b.workflowID)
		if err == nil {
			if !view.isRunning() || view.state.Run != b.assignment.Run {
				return nil, errReplaced
			}
			if !view.staleSince.Equal(lastTask) {
				tasksSeen++
				lastTask = view.staleSince
			}
			if view.staleSince.IsZero() || tasksSeen >= enoughTasks {
				return view, nil
			}
		}
		if err := wait.Sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}
