package engine

import (
	"context"
	"sync"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/limits"
)

// scheduler starts a pipeline for each job of a plan, in order, within Lump.Jobs
// and Lump.MaxOpenBranches. Its methods belong to the goroutine that called Run.
type scheduler struct {
	runner    *runner
	publisher *publisher
	open      *openBranchLimit
	// busy is that of the run's team.
	busy chan struct{}
	// abort ends the running contexts as Ctrl+C does, but lets the pushes go on.
	abort context.CancelCauseFunc
}

// startScheduler starts the publisher, and returns the context to run jobs in.
func (r *runner) startScheduler(ctx context.Context, open limits.OpenBranches) (context.Context, *scheduler) {
	s := &scheduler{
		runner:    r,
		publisher: startPublisher(ctx, r),
		open:      newOpenBranchLimit(open),
		busy:      r.limits.team.busy,
	}
	ctx, s.abort = context.WithCancelCause(ctx)
	return ctx, s
}

// runAlone runs jobs that no cap on open branches applies to.
func (r *runner) runAlone(ctx context.Context, s *snapshot, jobs ...*assign.Job) {
	ctx, scheduler := r.startScheduler(ctx, limits.OpenBranches{})
	defer scheduler.close()
	scheduler.run(ctx, s, jobs)
}

// close waits for the pushes.
func (s *scheduler) close() {
	s.publisher.close()
	s.abort(nil)
}

// run returns when all of the jobs that could start have ended.
func (s *scheduler) run(ctx context.Context, snapshot *snapshot, jobs []*assign.Job) {
	var running sync.WaitGroup
	defer func() {
		running.Wait()
		s.runner.limits.team.awaitVerdict(s.runner.steps.held.allDecided)
		s.runner.steps.held.settleAll(s.runner.limits.wasCutShort(ctx))
	}()
	for _, job := range jobs {
		if job.Kind == assign.OpenPull {
			// The branch is pushed, so only the publisher has work left, and no limit applies to that.
			s.runner.results.deleteLater(job.Name, job.LocalTip)
			s.publisher.send(pushRequest{snapshot: snapshot, job: job, commits: job.Keep})
			continue
		}
		if job.OpensBranch() && !s.open.take() {
			s.runner.limits.holdBack(s.runner.engine.lump.MaxOpenBranches)
			continue
		}
		if !s.reserveWorker(ctx) {
			s.settle(job, false)
			return
		}
		p := newPipeline(s, snapshot, job)
		running.Go(func() { p.run(ctx) })
		// A branch gets all the workers that it can use before the next one starts,
		// so that few branches are half done at any time.
		<-p.staffed
	}
}

// reserveWorker waits until another worker may run, and reports false if the run
// has stopped by then.
func (s *scheduler) reserveWorker(ctx context.Context) bool {
	select {
	case s.busy <- struct{}{}:
	case <-ctx.Done():
		return false
	}
	if s.runner.limits.isStopped(ctx) {
		s.releaseWorker()
		return false
	}
	return true
}

func (s *scheduler) releaseWorker() { <-s.busy }

// settle tells the cap on open branches whether a job has left one to merge.
func (s *scheduler) settle(job *assign.Job, toMerge bool) {
	if job.OpensBranch() {
		s.open.settle(toMerge)
	}
}
