package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/workspace"
)

// pushRequest is a branch to push and to open a pull request for.
type pushRequest struct {
	snapshot *snapshot
	job      *assign.Job
	// tip is "" if the branch is pushed already.
	tip     string
	commits []workspace.Commit
	// repair says what a repair has done, and is nil for other work.
	repair *UpkeepResult
}

func (r pushRequest) namesVariables() bool {
	return r.tip != "" && slices.ContainsFunc(r.commits, func(c workspace.Commit) bool { return len(c.Variables()) > 0 })
}

// publisher pushes branches and the ledger, and opens pull requests, on a goroutine
// of its own while the run goes on.
type publisher struct {
	runner *runner
	engine *Engine
	// wake says that there is work. flushes takes a channel to close once the queue is dealt with.
	wake    chan struct{}
	flushes chan chan struct{}
	done    sync.WaitGroup
	// ledgerRefused belongs to the publisher's goroutine.
	ledgerRefused bool

	mu         sync.Mutex // guards the fields below
	queue      []pushRequest
	ledgerGrew bool
}

func startPublisher(ctx context.Context, r *runner) *publisher {
	p := &publisher{
		runner:  r,
		engine:  r.engine,
		wake:    make(chan struct{}, 1),
		flushes: make(chan chan struct{}),
	}
	p.done.Go(func() { p.serve(ctx) })
	return p
}

// serve publishes when there is work, and then rests for pushInterval. A flush
// does not wait for that, and leaves the ledger to the next round.
func (p *publisher) serve(ctx context.Context) {
	interval := pushInterval(p.engine.limitPushes())
	wake := p.wake
	var rested <-chan time.Time
	for {
		select {
		case <-wake:
			if ledgerLed := p.publishQueue(ctx); !ledgerLed {
				p.publishLedger(ctx)
			}
			wake = nil
			rested = time.After(interval)
		case <-rested:
			wake = p.wake
		case flushed, open := <-p.flushes:
			p.publishQueue(ctx)
			if !open {
				p.publishLedger(ctx)
				return
			}
			close(flushed)
		}
	}
}

// send queues a branch.
func (p *publisher) send(request pushRequest) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue = append(p.queue, request)
	p.signal()
}

// appendLedger adds entries to the ledger, and has them pushed soon: a CI job may
// be killed before the run ends, and its clone is then thrown away.
func (p *publisher) appendLedger(ctx context.Context, s *snapshot, entries ...workspace.Entry) error {
	if !slices.ContainsFunc(entries, hasSubject) {
		return nil
	}
	defer p.noteLedgerGrew()
	return p.engine.appendLedger(ctx, s, entries...)
}

func (p *publisher) noteLedgerGrew() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ledgerGrew = true
	p.signal()
}

func (p *publisher) signal() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// flush returns once all that was queued has been dealt with.
func (p *publisher) flush() {
	flushed := make(chan struct{})
	p.flushes <- flushed
	<-flushed
}

// close flushes, and ends the goroutine.
func (p *publisher) close() {
	close(p.flushes)
	p.done.Wait()
}

// publishQueue reports whether it had to push the ledger first.
func (p *publisher) publishQueue(ctx context.Context) (ledgerLed bool) {
	p.mu.Lock()
	requests := p.queue
	p.queue = nil
	// No clone may see a marker before the variables that it names, which an earlier run may have recorded.
	ledgerLed = slices.ContainsFunc(requests, pushRequest.namesVariables)
	p.ledgerGrew = p.ledgerGrew || ledgerLed
	p.mu.Unlock()
	if ledgerLed {
		p.publishLedger(ctx)
	}
	p.pushAndOpen(ctx, requests)
	return ledgerLed
}

func (p *publisher) publishLedger(ctx context.Context) {
	p.mu.Lock()
	ledgerGrew := p.ledgerGrew
	p.ledgerGrew = false
	p.mu.Unlock()
	if p.runner.push && ledgerGrew && !p.ledgerRefused {
		// The run tries once more at its end, and warns then.
		err := p.engine.repo.PushLedger(ctx, p.engine.remote, p.engine.lump.Name)
		p.ledgerRefused = err != nil
		p.runner.stopIfRefused(ctx, err)
	}
}

func (p *publisher) pushAndOpen(ctx context.Context, requests []pushRequest) {
	pushErrors := p.push(ctx, requests)
	p.runner.stopIfRefused(ctx, errors.Join(slices.Collect(maps.Values(pushErrors))...))
	for _, request := range requests {
		result := BranchResult{Name: request.job.Name, Status: BranchPushed}
		err := pushErrors[request.job]
		switch {
		case err != nil:
			result.Status = Committed
		case p.engine.usesForge() && ctx.Err() == nil:
			result.URL, err = p.openPull(ctx, request)
		}
		if ctx.Err() != nil {
			// An interrupt is no failure of the branch. The next run goes on with it.
			err = nil
		}
		if err != nil {
			p.runner.limits.countFailure()
		}
		if request.repair == nil {
			p.runner.results.addBranch(result, err)
		} else if result.Status == BranchPushed || err != nil {
			p.runner.results.addUpkeep(*request.repair, err)
		}
	}
}

// push sends all the branches at once, and returns the errors of those that failed.
func (p *publisher) push(ctx context.Context, requests []pushRequest) map[*assign.Job]error {
	var jobs []*assign.Job
	var pushes []workspace.Push
	for _, request := range requests {
		if request.tip != "" {
			jobs = append(jobs, request.job)
			pushes = append(pushes, p.runner.pushOf(request.snapshot, request.job, request.tip))
		}
	}
	failed := map[*assign.Job]error{}
	if len(pushes) == 0 {
		return failed
	}
	if err := p.engine.checkBaseStands(ctx, requests[0].snapshot.base); err != nil {
		p.runner.limits.stop(err)
		for _, job := range jobs {
			failed[job] = fmt.Errorf("not pushed: %w", err)
		}
		return failed
	}
	for i, err := range p.engine.repo.Push(ctx, p.engine.remote, pushes...) {
		if err != nil {
			failed[jobs[i]] = p.explainPush(jobs[i], err)
		} else {
			p.runner.results.deleteLater(jobs[i].LocalBranch(), pushes[i].Commit)
		}
	}
	return failed
}

func (p *publisher) explainPush(job *assign.Job, err error) error {
	switch raced := errors.Is(err, workspace.ErrRaced); {
	case raced && job.Repair != nil:
		return fmt.Errorf("the repair is not pushed: %w, and theirs stands; the next sync starts from that", err)
	case raced && job.Lease != "":
		return fmt.Errorf("the redo is not pushed: %w, and theirs stands; `lump reset %s CONTEXT` drops the redo of a context and keeps its patch", err, p.engine.lump.Name)
	case raced:
		return fmt.Errorf("not pushed: %w, and theirs stands; your version stays on the local branch %s", err, job.Name)
	}
	return fmt.Errorf("the push to %s failed: %w\nthe work is kept, and the next run pushes it", p.engine.remote, err)
}
