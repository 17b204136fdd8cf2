package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/limits"
	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/internal/wait"
	"github.com/lump/lump/workspace"
)

// branchActivity is one worker's attempt at a branch. Its fields never change.
type branchActivity struct {
	worker     *worker
	rounds     *roundCache
	store      refStore
	assignment assignment
	workflowID string
	isRetry    bool
	record     *branchRecord
}

// doBranch is the activity. Whatever is the lump's own fault comes back in the
// report, so it is not retried; an error means that another worker should try.
func (w *repoWorker) doBranch(ctx context.Context, a assignment) (report, error) {
	info := activity.GetInfo(ctx)
	b := &branchActivity{
		worker:     w.worker,
		rounds:     w.rounds,
		store:      w.store,
		assignment: a,
		workflowID: info.WorkflowExecution.ID,
		isRetry:    info.Attempt > 1,
		record:     newBranchRecord(w.worker.host, earlierReport(ctx)),
	}
	work, stop := w.worker.keepAlive(ctx, b.record.changed, func() any { return b.record.currentReport() })
	err := b.tryWithin(work, info.HeartbeatTimeout)
	interrupt := context.Cause(work)
	stop()

	if err == nil && interrupt == nil {
		return b.record.currentReport(), nil
	}
	if errors.Is(interrupt, errCancelled) {
		return b.record.lastReport(), nil
	}
	// The next attempt learns from the last heartbeat what was spent, and whether there is a note.
	_ = w.worker.beat(context.WithoutCancel(ctx), info, b.record.currentReport())
	return report{}, temporal.NewApplicationError(w.worker.host+" gave the branch up; its log says why", "unfinished")
}

// earlierReport returns the last heartbeat of an earlier attempt, if there was one.
func earlierReport(ctx context.Context) report {
	var earlier report
	if !activity.HasHeartbeatDetails(ctx) || activity.GetHeartbeatDetails(ctx, &earlier) != nil {
		return report{}
	}
	return earlier
}

// tryWithin tries again while the remote is out of reach, for up to limit. If it
// gave up at once, the commits in this clone would be paid for again on another.
func (b *branchActivity) tryWithin(ctx context.Context, limit time.Duration) error {
	var firstFailure time.Time
	for {
		err := b.try(ctx)
		if err == nil || ctx.Err() != nil && !errors.Is(err, errHandOver) {
			return err
		}
		b.worker.sayf(engine.Warning, "%s: %v", b.assignment.Lump, err)
		if firstFailure.IsZero() {
			firstFailure = time.Now()
		}
		if time.Since(firstFailure) > limit || wait.Sleep(ctx, time.Second) != nil {
			return err
		}
	}
}

// try returns nil once the remote has all that came of the branch.
func (b *branchActivity) try(ctx context.Context) error {
	round, err := b.rounds.acquire(ctx, b.assignment)
	if err != nil {
		return b.reportCannotStart(ctx, err)
	}
	defer b.rounds.release(round)
	m := round.manifest
	branch := m.Plan.Branches[b.assignment.Index]
	if err := b.begin(ctx, branch); err != nil {
		return err
	}
	if !round.observers.add(branch.Name, b.record.observe) {
		return errors.New("an earlier attempt at " + branch.Name + " is still being torn down")
	}
	defer round.observers.remove(branch.Name)

	summary, err := round.engine.RunBranch(ctx, m.Plan, b.assignment.Index, engine.RunOptions{
		KeepGoing: m.KeepGoing,
		NoPush:    m.Selection.Sample > 0,
		MayStart:  b.mayStart,
	})
	if summary == nil {
		return b.reportCannotStart(ctx, maskedError(round.engine, err))
	}
	b.record.addResults(summary.Contexts)
	// If mayStart stopped the branch, the error is another worker's, which reports it.
	if isFatal(err) && !b.record.currentReport().Stopped && ctx.Err() == nil {
		b.record.addFatal(summary.Stopped)
	}
	if errors.Is(context.Cause(ctx), errReplaced) {
		// Another attempt has the branch by now, and its note must not be overwritten.
		return errReplaced
	}
	return b.handOver(context.WithoutCancel(ctx))
}

// isFatal reports whether the other branches would meet a run's error too.
func isFatal(err error) bool {
	stop, ok := errors.AsType[*limits.Stop](err)
	return ok && stop.Reason >= limits.Fatal
}

func maskedError(e *engine.Engine, err error) error {
	if isHeld(err) {
		return err
	}
	return errors.New(e.Mask(err.Error()))
}

// begin readies the record for a try. The first try also takes over what an
// earlier attempt left on the remote.
func (b *branchActivity) begin(ctx context.Context, branch engine.Branch) error {
	earlier := b.record.currentNote()
	if b.mayHaveUnreadNote() {
		var err error
		earlier, err = b.store.takeOver(ctx, b.assignment.noteName())
		if diverged, ok := errors.AsType[*divergedError](err); ok {
			err = b.store.join(ctx, diverged)
		}
		if err == nil {
			b.record.editReport(func(r *report) { r.HasNote = true })
		} else if !errors.Is(err, workspace.ErrNoPost) {
			return err
		}
	}
	b.record.begin(branch, earlier.Failures)
	return nil
}

// mayHaveUnreadNote reports whether an earlier attempt may have left a note that this
// one has not taken over. Heartbeats cannot tell, since it may have died before the next.
func (b *branchActivity) mayHaveUnreadNote() bool {
	return b.isRetry && b.record.currentNote().Branch == ""
}

// latestNote returns the branch's note as it stands, and the commit that it must carry, or "".
func (b *branchActivity) latestNote(ctx context.Context) (n note, tip string, err error) {
	if b.mayHaveUnreadNote() {
		tip, err = b.store.get(ctx, b.assignment.noteName(), &n)
		if errors.Is(err, workspace.ErrNoPost) {
			return note{}, "", nil
		}
		return n, tip, err
	}
	n = b.record.currentNote()
	if n.Branch == "" {
		return n, "", nil
	}
	local, err := b.store.repo.Tip(ctx, "", n.Branch)
	return n, local.ID, err
}

// reportCannotStart deals with an error that kept the branch from starting. It
// puts the error in the note. If the remote takes the note, the network is not to
// blame and a retry would not help, so the error is fatal and this returns nil.
func (b *branchActivity) reportCannotStart(ctx context.Context, cause error) error {
	if ctx.Err() != nil || isHeld(cause) {
		return cause
	}
	n, tip, err := b.latestNote(ctx)
	if err != nil {
		return cause
	}
	n.Failures = append(n.Failures, fatalEvent(b.worker.host, record.NewMask(os.Environ()).String(cause.Error())))
	if b.store.put(ctx, b.assignment.noteName(), tip, n) != nil {
		return cause
	}
	b.worker.sayf(engine.Warning, "%s: %v", b.assignment.Lump, cause)
	b.record.editReport(func(r *report) {
		r.Fatal = true
		r.HasNote = true
	})
	return nil
}

// checkpoint puts on the remote what only this clone has: ledger entries, failures
// and unpushed commits. It returns the tip of those.
func (b *branchActivity) checkpoint(ctx context.Context) (tip string, err error) {
	if err := b.store.pushLedger(ctx, b.assignment.Lump); err != nil {
		return "", fmt.Errorf("push the ledger: %w", err)
	}
	r := b.record.currentReport()
	n := b.record.currentNote()
	local, err := b.store.repo.Tip(ctx, "", n.Branch)
	if err != nil {
		return "", err
	}
	needsNote := local.ID != "" || len(n.Failures) > 0
	if needsNote {
		err = b.store.put(ctx, b.assignment.noteName(), local.ID, n)
	} else if r.HasNote {
		err = b.store.delete(ctx, b.assignment.noteName())
	}
	if err != nil {
		return "", err
	}
	b.record.saved(needsNote, r.count(failed))
	return local.ID, nil
}

var errHandOver = errors.New("cannot hand over")

// handOver leaves nothing of the branch in this clone. An unpushed branch belongs
// in the user's, where `lump reset` or a fix of theirs can reach it.
func (b *branchActivity) handOver(ctx context.Context) error {
	tip, err := b.checkpoint(ctx)
	if err != nil {
		b.record.handOverFailed()
		return fmt.Errorf("%w %s: %w", errHandOver, b.record.currentNote().Branch, err)
	}
	if tip == "" {
		return nil
	}
	return b.store.repo.MoveBranch(ctx, b.record.currentNote().Branch, tip, "")
}
