package steps

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/lump/lump/internal/outage"
	"github.com/lump/lump/internal/wait"
)

// The back-off doubles from firstPause up to longestPause, and gives up after
// maxPauses in a row: about three quarters of an hour. A service that names a
// time gets it, up to longestAsked, which covers the five-hour limits of plans.
const (
	firstPause   = 2 * time.Second
	longestPause = 5 * time.Minute
	longestAsked = 6 * time.Hour
	maxPauses    = 15
)

// Pause holds back the prompts of all runs that share it while a model is
// unavailable. The zero value is ready; with a nil Pause, an UnavailableError
// ends the walk.
type Pause struct {
	// mu guards until, the end of the latest pause, and inRow, the number of
	// pauses since a turn last succeeded.
	mu    sync.Mutex
	until time.Time
	inRow int
}

func (p *Pause) wait(ctx context.Context) error {
	for p != nil {
		p.mu.Lock()
		left := time.Until(p.until)
		p.mu.Unlock()
		if left <= 0 {
			break
		}
		// A timer stands still while the machine sleeps, so look at the clock again soon.
		if err := wait.Sleep(ctx, min(left, time.Minute)); err != nil {
			return err
		}
	}
	return nil
}

// extend starts a pause, or joins the one under way. It reports false when
// waiting has not helped.
func (p *Pause) extend(asked time.Duration) (time.Duration, bool) {
	if p == nil {
		return 0, false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if left := time.Until(p.until); left > 0 {
		return left.Round(time.Second), true
	}
	if p.inRow >= maxPauses {
		return 0, false
	}
	delay := min(firstPause<<p.inRow, longestPause)
	if asked > 0 {
		delay = asked
	}
	p.inRow++
	p.until = time.Now().Round(0).Add(delay)
	return delay.Round(time.Second), true
}

// describeDelay says when a pause ends. A long one gets the time of day too.
func describeDelay(delay time.Duration) string {
	if delay <= longestPause {
		return "in " + delay.String()
	}
	return fmt.Sprintf("in %s, at %s", delay, outage.Clock(time.Now().Add(delay)))
}

func (p *Pause) reset() {
	if p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.inRow = 0
	}
}
