package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lump/lump/workspace"
)

// pushInterval is the least time between two pushes. A push costs far more than
// a commit, and hardly more for many branches than for one.
const pushInterval = 2 * time.Second

// parcel is a branch to push, if tip is set, and to open a pull request for.
type parcel struct {
	*batch
	tip     string
	commits []workspace.Commit
}

// courier pushes branches and opens their pull requests while the run goes on.
type courier struct {
	mu         sync.Mutex
	queue      []parcel
	wake       chan struct{}
	urgent     chan chan struct{}
	done       sync.WaitGroup
	ledgerGrew atomic.Bool
}

func (r *runner) startCourier(ctx context.Context) *courier {
	c := &courier{wake: make(chan struct{}, 1), urgent: make(chan chan struct{})}
	ledgerRefused := false
	round := func() {
		c.mu.Lock()
		parcels := c.queue
		c.queue = nil
		c.mu.Unlock()
		r.ship(ctx, parcels)
		// A CI job may be killed before the run ends, and its clone is thrown away.
		// The last try, at the end, is the one that warns.
		if r.push && c.ledgerGrew.Swap(false) && !ledgerRefused {
			ledgerRefused = r.repo.PushLedger(ctx, r.remote, r.lump.Name) != nil
		}
	}
	c.done.Go(func() {
		// It listens either for parcels or for the end of the interval.
		wake, rested := c.wake, (<-chan time.Time)(nil)
		for {
			select {
			case <-wake:
				round()
				wake, rested = nil, time.After(pushInterval)
			case <-rested:
				wake = c.wake
			case answer, open := <-c.urgent:
				if round(); !open {
					return
				}
				close(answer)
			}
		}
	})
	return c
}

// send queues a parcel, and with wait returns only once it has been dealt with.
func (c *courier) send(p parcel, wait bool) {
	c.mu.Lock()
	c.queue = append(c.queue, p)
	c.mu.Unlock()
	if wait {
		c.flush()
	} else {
		c.call()
	}
}

// enter adds entries to the ledger, and has them pushed soon.
func (r *runner) enter(ctx context.Context, entries ...workspace.Entry) error {
	err := r.record(ctx, r.survey, entries...)
	if slices.ContainsFunc(entries, func(entry workspace.Entry) bool { return len(entry.Contexts) > 0 }) {
		r.courier.ledgerGrew.Store(true)
		r.courier.call()
	}
	return err
}

func (c *courier) call() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *courier) flush() {
	answer := make(chan struct{})
	c.urgent <- answer
	<-answer
}

func (c *courier) close() {
	close(c.urgent)
	c.done.Wait()
}

func (r *runner) ship(ctx context.Context, parcels []parcel) {
	var pushes []workspace.Push
	for _, p := range parcels {
		if p.tip != "" {
			pushes = append(pushes, workspace.Push{Branch: p.name, Commit: p.tip, Lease: p.lease})
		}
	}
	errs := r.repo.Push(ctx, r.remote, pushes...)
	for _, p := range parcels {
		result := BranchResult{Name: p.name, Status: BranchPushed}
		var err error
		if p.tip != "" {
			if err, errs = errs[0], errs[1:]; err != nil {
				result.Status, err = Committed, r.pushError(p, err)
			} else {
				r.spend(p.name, p.tip)
			}
		}
		if err == nil && r.usesForge() && ctx.Err() == nil {
			result.URL, err = r.openPull(ctx, p)
		}
		if ctx.Err() != nil {
			err = nil
		} else if err != nil {
			r.countFailure(false)
		}
		r.report(result, err)
	}
}

func (r *runner) pushError(p parcel, err error) error {
	if errors.Is(err, workspace.ErrRaced) && p.lease != "" {
		return fmt.Errorf("the redo is not pushed: %w, and theirs stands; `lump reset %s CONTEXT` drops the redo of a context and keeps its patch", err, r.lump.Name)
	} else if errors.Is(err, workspace.ErrRaced) {
		return fmt.Errorf("not pushed: %w, and theirs stands; your version stays on the local branch %s", err, p.name)
	}
	return fmt.Errorf("the push to %s failed: %w\nthe work is kept, and the next run pushes it", r.remote, err)
}
