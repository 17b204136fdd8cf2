package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/lump/lump/internal/outage"
	"github.com/lump/lump/workspace"
)

// blame ends a task whose failure looks like its context's own. If the agent's last
// turn was blank, that may be the start of an outage. Then the ledger entry, the count
// of failures and the event all wait for the verdict, and the worker goes on.
func (w *branchWorker) blame(ctx context.Context, task *stackTask, log *attemptLog, event Event, cause error) {
	ctx = context.WithoutCancel(ctx)
	settle := func(charge bool) {
		if charge {
			w.chargeAttempt(ctx, task, cause)
		} else {
			event.Status = ToDo
		}
		w.finishTask(log, event, workspace.Commit{}, cause)
	}
	streak := log.blankStreak
	if streak == nil || streak.Verdict() == outage.ContextsFault {
		w.stack.dropFailed(task)
		settle(true)
		return
	}
	if w.runner.limits.limits.Failures.KeepGoing || w.job.Repair != nil {
		w.stack.dropFailed(task)
	} else {
		// By either verdict the run stops and the branch is not pushed. Unlike a
		// failed task, this one lets the next start, whose turn may bring the verdict.
		w.stack.leaveOut(task)
	}
	w.runner.steps.held.add(heldFailure{streak, settle})
}

// heldFailures are the failed attempts of a run that wait for the verdict on a streak
// of blank turns. Nothing is stored about them, so a kill charges none.
type heldFailures struct {
	mu   sync.Mutex // guards list
	list []heldFailure
}

type heldFailure struct {
	streak *outage.Streak
	settle func(charge bool)
}

func (h *heldFailures) add(failure heldFailure) {
	h.mu.Lock()
	h.list = append(h.list, failure)
	h.mu.Unlock()
	// The verdict may have come while the attempt was torn down.
	h.settleDecided()
}

func (h *heldFailures) allDecided() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return !slices.ContainsFunc(h.list, func(f heldFailure) bool { return f.streak.Verdict() == outage.Undecided })
}

// settleDecided ends the attempts whose verdict is in.
func (h *heldFailures) settleDecided() {
	for _, f := range h.take(func(f heldFailure) bool { return f.streak.Verdict() != outage.Undecided }) {
		f.settle(f.streak.Verdict() == outage.ContextsFault)
	}
}

// settleAll ends the rest, when no turn is left to bring a verdict. They are ordinary
// failures then, or a context that always fails so would never be given up on. If the
// run was cut short, the next one finds out.
func (h *heldFailures) settleAll(cutShort bool) {
	h.settleDecided()
	for _, f := range h.take(func(heldFailure) bool { return true }) {
		f.settle(!cutShort)
	}
}

func (h *heldFailures) take(wanted func(heldFailure) bool) []heldFailure {
	h.mu.Lock()
	defer h.mu.Unlock()
	var taken, kept []heldFailure
	for _, f := range h.list {
		if wanted(f) {
			taken = append(taken, f)
		} else {
			kept = append(kept, f)
		}
	}
	h.list = kept
	return taken
}
