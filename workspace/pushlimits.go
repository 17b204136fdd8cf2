package workspace

import (
	"context"
	"sync"
	"time"

	"github.com/lump/lump/internal/wait"
)

// PushLimits are what a remote asks of those who push to it. A zero is no limit.
type PushLimits struct {
	// Branches is the most in one push.
	Branches int
	// PerMinute counts pushes of every kind, also those of the ledger.
	PerMinute int
}

// LimitPushes makes all later pushes to a remote keep to limits, by splitting them and by waiting.
func (r *Repo) LimitPushes(remote string, limits PushLimits) {
	gate := r.gateOf(remote)
	gate.mu.Lock()
	defer gate.mu.Unlock()
	gate.limits = limits
}

func (r *Repo) gateOf(remote string) *pushGate {
	gate, _ := r.pushGates.LoadOrStore(remote, new(pushGate))
	return gate.(*pushGate)
}

// pushGate holds back the pushes to one remote.
type pushGate struct {
	mu     sync.Mutex // guards the fields below
	limits PushLimits
	// turns are the times given to the latest pushes, oldest first.
	turns []time.Time
}

func (g *pushGate) branchesPerPush() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.limits.Branches == 0 {
		return pushBatch
	}
	return g.limits.Branches
}

// await returns when the next push may start.
func (g *pushGate) await(ctx context.Context) error {
	now := time.Now()
	if turn := g.nextTurn(now); turn.After(now) {
		return wait.Sleep(ctx, turn.Sub(now))
	}
	return nil
}

func (g *pushGate) nextTurn(now time.Time) time.Time {
	// The remote counts a push a little after it starts.
	const window = time.Minute + 2*time.Second
	g.mu.Lock()
	defer g.mu.Unlock()
	most := g.limits.PerMinute
	if most == 0 {
		return now
	}
	turn := now
	if len(g.turns) >= most {
		if free := g.turns[0].Add(window); free.After(now) {
			turn = free
		}
		g.turns = g.turns[1:]
	}
	g.turns = append(g.turns, turn)
	return turn
}
