package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/lump/lump/internal/defaults"
)

// WithTimeout returns a context that ends after a lump's "timeout", or the default
// if that is 0, with a cause that tells the user which key to change. Time in which
// lump is suspended does not count.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	timeout = cmp.Or(timeout, defaults.Timeout)
	deadline := time.Now().Add(timeout)
	if outer, ok := ctx.Deadline(); ok && outer.Before(deadline) {
		deadline = outer
	}
	ctx, cancel := context.WithCancelCause(ctx)
	t := startTimer(timeout, func() { cancel(timeoutError(timeout)) })
	return timedContext{ctx, deadline}, func() {
		t.stop()
		cancel(nil)
	}
}

// timedContext makes a context that a timer cancels look like one with a deadline.
type timedContext struct {
	context.Context
	deadline time.Time
}

func (c timedContext) Deadline() (time.Time, bool) { return c.deadline, true }

func (c timedContext) Err() error {
	if errors.Is(context.Cause(c.Context), context.DeadlineExceeded) {
		return context.DeadlineExceeded
	}
	return c.Context.Err()
}

type timeoutError time.Duration

func (e timeoutError) Error() string {
	return fmt.Sprintf(`timed out after %s; raise "timeout" if it needs longer`, time.Duration(e))
}

func (timeoutError) Unwrap() error { return context.DeadlineExceeded }

// A timer counts only the time in which lump runs.
//
// After Ctrl+Z the children go on, and may end or fill their pipes. An ordinary timer
// would fire as soon as lump is back, before it has seen either. So this one counts in
// ticks, and takes a tick that comes far too late as the sign of a suspension.
type timer struct {
	length time.Duration
	expire func()

	mu       sync.Mutex // guards the fields below
	next     *time.Timer
	left     time.Duration
	lastTick time.Time
	stopped  bool
}

const (
	tick = 250 * time.Millisecond
	// catchUp is the least time that is left after a suspension.
	catchUp = time.Second
)

func startTimer(length time.Duration, expire func()) *timer {
	t := &timer{length: length, expire: expire, left: length, lastTick: time.Now()}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.next = time.AfterFunc(min(length, tick), t.count)
	return t
}

func (t *timer) count() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stopped {
		return
	}
	if passed := time.Since(t.lastTick); passed > 2*tick {
		t.left = max(t.left-tick, catchUp)
	} else {
		t.left -= passed
	}
	if t.left <= 0 {
		t.expire()
		return
	}
	t.lastTick = time.Now()
	t.next.Reset(min(t.left, tick))
}

// restart gives the timer its whole length again.
func (t *timer) restart() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.left = t.length
	t.lastTick = time.Now()
}

func (t *timer) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped = true
	t.next.Stop()
}
