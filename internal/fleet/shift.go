package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// shift is one worker's attempt at a branch.
type shift struct {
	*station
	assignment
	workflowID string
	nudge      chan struct{}
	// index has the place of each of the branch's contexts.
	index map[string]int

	mu       sync.Mutex
	report   report
	outcomes []byte
	note     note
	// unsaved is set if a context has ended since the last checkpoint.
	unsaved bool
}

// doBranch is the activity. Whatever is the lump's own fault comes back in the
// report, so it is not retried; an error means that another worker should try.
func (s *station) doBranch(ctx context.Context, a assignment) (report, error) {
	info := activity.GetInfo(ctx)
	sh := &shift{station: s, assignment: a, workflowID: info.WorkflowExecution.ID, nudge: make(chan struct{}, 1)}
	var before report
	if activity.HasHeartbeatDetails(ctx) && activity.GetHeartbeatDetails(ctx, &before) == nil {
		// The other outcomes are for git to tell.
		sh.report = report{Usage: before.Usage, Costs: before.Costs, Posted: before.Posted}
	}
	work, stop := s.keepAlive(ctx, sh.nudge, func() any { return sh.snapshot() })
	err := sh.persist(work, info.HeartbeatTimeout)
	cause := context.Cause(work)
	stop()
	if errors.Is(cause, errCancelled) || err == nil && cause == nil {
		return sh.snapshot(), nil
	}
	// The next attempt reads in it what was spent, and whether there is a note.
	_ = s.beat(context.WithoutCancel(ctx), info, sh.snapshot())
	return report{}, temporal.NewApplicationError(s.host+" gave the branch up; its log says why", "unfinished")
}

// persist tries again while the remote is out of reach, because the commits that
// this clone holds would have to be paid for again on another.
func (sh *shift) persist(ctx context.Context, limit time.Duration) error {
	var since time.Time
	for {
		err := sh.try(ctx)
		if err == nil || ctx.Err() != nil {
			return err
		}
		if sh.sayf(engine.Warning, "%s: %v", sh.Lump, err); since.IsZero() {
			since = time.Now()
		}
		if time.Since(since) > limit || !sleep(ctx, time.Second) {
			return err
		}
	}
}

// try returns nil once the remote has all that came of the branch.
func (sh *shift) try(ctx context.Context) error {
	ses, err := sh.enter(ctx, sh.assignment)
	if err != nil {
		return sh.refuse(ctx, err)
	}
	defer sh.leave(ses)
	if err := sh.begin(ctx, ses.Plan.Branches[sh.Index]); err != nil {
		return err
	}
	if _, taken := ses.observers.LoadOrStore(sh.note.Branch, sh.observe); taken {
		return errors.New("an earlier attempt at " + sh.note.Branch + " is still being torn down")
	}
	defer ses.observers.Delete(sh.note.Branch)
	summary, err := ses.engine.RunBranch(ctx, ses.Plan, sh.Index, engine.RunOptions{
		KeepGoing: ses.KeepGoing, NoPush: ses.Selection.Sample > 0, MayStart: sh.mayStart,
	})
	if summary == nil {
		return sh.refuse(ctx, maskedError(ses.engine, err))
	}
	sh.change(func(r *report) {
		for _, c := range summary.Contexts {
			sh.mark(sh.index[c.Name], outcomeOf(c.Status))
		}
		// A bare ErrFailed is about this branch alone.
		if r.Fatal = errors.Unwrap(err) != nil && !r.Halted && ctx.Err() == nil; r.Fatal {
			sh.note.Failures = append(sh.note.Failures, engine.Event{Kind: engine.Warning, Message: sh.host + ": " + summary.Stopped})
		}
	})
	if errors.Is(context.Cause(ctx), errReplaced) {
		// The note is now another attempt's to write.
		return errReplaced
	}
	return sh.handOver(context.WithoutCancel(ctx))
}

func maskedError(e *engine.Engine, err error) error {
	if isHeld(err) {
		return err
	}
	return errors.New(e.Mask(err.Error()))
}

// begin takes up what an earlier attempt left on the remote.
func (sh *shift) begin(ctx context.Context, branch engine.Branch) error {
	sh.change(func(r *report) { r.Broken, r.Halted, r.Fatal = false, false, false })
	if sh.index == nil && sh.snapshot().Posted {
		earlier, err := sh.takeOver(ctx, sh.noteName())
		if err != nil && !errors.Is(err, workspace.ErrNoPost) {
			return err
		}
		sh.note = earlier
	}
	// A failed context is not tried again, so only its failure still stands.
	sh.note = note{branch.Name, slices.DeleteFunc(sh.note.Failures, func(e engine.Event) bool { return e.Kind != engine.ContextFinished })}
	sh.index = make(map[string]int, len(branch.Contexts))
	for i, name := range branch.Contexts {
		sh.index[name] = i
	}
	return nil
}

// refuse deals with an error that kept the branch from starting. If the remote
// takes word of it, the network is not to blame, and a retry would not help.
func (sh *shift) refuse(ctx context.Context, cause error) error {
	if ctx.Err() != nil || isHeld(cause) {
		return cause
	}
	tip := ""
	if sh.note.Branch != "" {
		local, err := sh.repo.Tip(ctx, "", sh.note.Branch)
		if tip = local.ID; err != nil {
			return cause
		}
	} else if sh.snapshot().Posted {
		// A new note would replace the one that carries an earlier attempt's commits.
		return cause
	}
	n := sh.note
	n.Failures = append(slices.Clip(n.Failures), engine.Event{Kind: engine.Warning, Message: sh.host + ": " + record.NewMask(os.Environ()).String(cause.Error())})
	if sh.send(ctx, sh.noteName(), tip, n) != nil {
		return cause
	}
	sh.sayf(engine.Warning, "%s: %v", sh.Lump, cause)
	sh.change(func(r *report) { r.Fatal, r.Posted = true, true })
	return nil
}

// checkpoint puts on the remote what only this clone has: ledger entries, failures
// and unpushed commits. It returns the tip of those.
func (sh *shift) checkpoint(ctx context.Context) (tip string, err error) {
	if err := sh.repo.PushLedger(ctx, sh.remote, sh.Lump); err != nil {
		return "", fmt.Errorf("push the ledger: %w", err)
	}
	local, err := sh.repo.Tip(ctx, "", sh.note.Branch)
	if err != nil {
		return "", err
	}
	now, posts := sh.snapshot(), local.ID != "" || len(sh.note.Failures) > 0
	if posts {
		err = sh.send(ctx, sh.noteName(), local.ID, sh.note)
	} else if now.Posted {
		err = sh.repo.Withdraw(ctx, sh.remote, sh.noteName())
	}
	if err == nil {
		sh.change(func(r *report) { r.Posted, r.Explained, sh.unsaved = posts, now.count(failed), false })
	}
	return local.ID, err
}

// handOver leaves nothing of the branch in this clone. An unpushed branch belongs
// in the user's, where `lump reset` or a fix of theirs can reach it.
func (sh *shift) handOver(ctx context.Context) error {
	tip, err := sh.checkpoint(ctx)
	if err != nil || tip == "" {
		return err
	}
	return sh.repo.MoveBranch(ctx, sh.note.Branch, tip, "")
}

// observe keeps the report up to date with the engine's events.
func (sh *shift) observe(e engine.Event) {
	switch {
	case e.Kind == engine.StepFinished && e.Usage != (steps.Usage{}):
		sh.change(func(r *report) { r.Usage = r.Usage.Add(e.Usage) })
	case e.Kind == engine.ContextStarted:
		sh.change(func(*report) { sh.mark(sh.index[e.Context], running) })
	case e.Kind == engine.ContextFinished:
		sh.change(func(r *report) {
			sh.mark(sh.index[e.Context], outcomeOf(e.Status))
			r.Costs = append(slices.Clone(r.Costs[max(0, len(r.Costs)+1-mostCosts):]), cost{sh.index[e.Context], e.Seconds, e.Usage})
			if sh.unsaved = true; e.Status == engine.Failed {
				sh.noteFailure(e)
			}
		})
	case e.Kind == engine.BranchFinished:
		sh.change(func(r *report) {
			if r.Status, r.URL, r.Broken = e.Status, e.URL, e.Message != ""; r.Broken {
				sh.noteFailure(e)
			}
		})
	}
}

// noteFailure leaves the output on this machine, since anyone who can read the
// repository can read a note.
func (sh *shift) noteFailure(e engine.Event) {
	for _, path := range []*string{&e.Log, &e.Patch} {
		if *path != "" {
			*path = sh.host + ":" + *path
		}
	}
	e.Output = ""
	sh.note.Failures = append(sh.note.Failures, e)
}

func (sh *shift) mark(index int, outcome byte) {
	sh.outcomes = append(sh.outcomes, bytes.Repeat([]byte{notRun}, max(0, index+1-len(sh.outcomes)))...)
	sh.outcomes[index] = outcome
}

// change edits the report and has it sent, since the display and the other
// workers go by heartbeats.
func (sh *shift) change(edit func(*report)) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	edit(&sh.report)
	select {
	case sh.nudge <- struct{}{}:
	default:
	}
}

func (sh *shift) snapshot() report {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	r := sh.report
	r.Outcomes = string(sh.outcomes)
	return r
}
