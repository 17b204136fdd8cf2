package engine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/lump/lump/internal/limits"
	"github.com/lump/lump/workspace"
)

// runner has the parts of one run. Its fields never change, and each part that
// does has its own lock.
type runner struct {
	engine    *Engine
	selection Selection
	push      bool
	note      string
	// dryRun is set before anything starts, if the run is only to say what it would do.
	dryRun bool
	// sample names a pilot's contexts. It too is set before anything starts.
	sample []string
	// editor does the tasks that are by hand.
	editor   Editor
	lumpLock *workspace.Lock
	// hasPrePushHook asks git once, when the first branch is ready.
	hasPrePushHook func() bool

	workspaces workspaces
	steps      *stepHost
	limits     *runLimits
	results    *results
}

// openRunner takes the locks of a run, and recovers from a crash of the last one.
func (e *Engine) openRunner(ctx context.Context, opts RunOptions, shard, doing string) (*runner, error) {
	limiter := &runLimits{
		limits: limits.Limits{
			Budget:   limits.Budget(e.lump.Budget),
			Failures: limits.NewFailures(opts.KeepGoing, opts.MaxFailures, opts.Sample > 0),
		},
		team: cmp.Or(e.opts.Team, NewTeam(e.lump.Jobs)),
		ask:  opts.MayStart,
	}
	lock, err := e.lockBranches(ctx, shard, doing)
	if err != nil {
		return nil, err
	}
	spaces, err := e.openWorkspaces(ctx)
	if err != nil {
		lock.Release()
		return nil, err
	}
	tempDir, err := os.MkdirTemp("", "lump-")
	if err != nil {
		spaces.release()
		lock.Release()
		return nil, fmt.Errorf("make a folder for prompts and state: %w", err)
	}
	return &runner{
		engine:         e,
		selection:      opts.Selection,
		push:           e.pushes() && !opts.NoPush && opts.Sample == 0,
		note:           opts.Note,
		lumpLock:       lock,
		hasPrePushHook: sync.OnceValue(func() bool { return e.hasPrePushHook(context.WithoutCancel(ctx)) }),
		workspaces:     spaces,
		steps:          e.newStepHost(tempDir, spaces, limiter),
		limits:         limiter,
		results:        newResults(e),
	}, nil
}

func (r *runner) close() {
	_ = os.RemoveAll(r.steps.tempDir)
	r.workspaces.release()
	r.lumpLock.Release()
}

func (r *runner) deleteFinishedBranches(ctx context.Context) {
	if _, err := r.engine.repo.DeleteBranches(ctx, r.results.branchesToDelete()); err != nil {
		r.engine.warnf("some local branches that are no longer needed remain: %v", err)
	}
}
