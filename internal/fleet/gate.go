package fleet

import (
	"context"
	"time"

	"github.com/lump/lump/engine"
)

// mayStart holds a context to the limits of the whole fleet.
func (sh *shift) mayStart(ctx context.Context) error {
	if sh.unsaved {
		if _, err := sh.checkpoint(ctx); err != nil && ctx.Err() == nil {
			sh.sayf(engine.Warning, "%s: for now its commits are only in this clone: %v", sh.note.Branch, err)
		}
	}
	v, err := sh.look(ctx)
	if err != nil {
		return err
	}
	for _, b := range v.branches {
		if b.assignment != sh.assignment {
			v.Tally.add(b.report)
		}
	}
	v.Tally.add(sh.snapshot())
	if err = v.halt(time.Now()); err != nil {
		sh.change(func(r *report) { r.Halted = true })
	}
	return err
}

// look returns a view of the run that counts every branch that has ended so far.
// Between an activity's end and the workflow's next step, a view lacks it.
func (sh *shift) look(ctx context.Context) (*view, error) {
	// News that arrives during one step of the workflow is digested by the next.
	const stepsToDigest = 2
	var last time.Time
	for taken, pause := -1, 5*time.Millisecond; ; pause = min(2*pause, time.Second) {
		v, err := describe(ctx, sh.client, sh.workflowID)
		if err == nil && (v == nil || !v.running || v.Run != sh.Run) {
			return nil, errReplaced
		} else if err == nil {
			if !v.undigested.Equal(last) {
				taken, last = taken+1, v.undigested
			}
			if last.IsZero() || taken >= stepsToDigest {
				return v, nil
			}
		}
		if !sleep(ctx, pause) {
			return nil, context.Cause(ctx)
		}
	}
}
