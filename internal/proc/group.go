package proc

import (
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

// Group holds what children left running in the background. The zero value is ready.
type Group struct {
	mu      sync.Mutex
	leaders []int
	pipes   []*os.File
	readers sync.WaitGroup
}

// adopt takes over the process group of an exited child, if anything is left of it.
func (g *Group) adopt(leader int) {
	if len(liveGroups(leader)) == 0 {
		watchdog.forget(leader)
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.leaders = append(g.leaders, leader)
}

func (g *Group) discard(pipe *os.File) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.pipes = append(g.pipes, pipe)
	g.readers.Go(func() { _, _ = io.Copy(io.Discard, pipe) })
}

// End stops everything in the group and waits until it is gone.
func (g *Group) End() {
	g.mu.Lock()
	defer g.mu.Unlock()
	end(func() []int { return liveGroups(g.leaders...) })
	for _, leader := range g.leaders {
		watchdog.forget(leader)
	}
	for _, pipe := range g.pipes {
		_ = pipe.Close()
	}
	g.readers.Wait()
	g.leaders, g.pipes = nil, nil
}

// grace is how long a process has between TERM and KILL.
const grace = 3 * time.Second

// end signals the targets, as kill(2) takes them, until there are none.
func end(targets func() []int) {
	asked := map[int]bool{}
	for start := time.Now(); time.Since(start) < 2*grace; time.Sleep(5*time.Millisecond + time.Since(start)/8) {
		left := targets()
		if len(left) == 0 {
			return
		}
		for _, target := range left {
			if time.Since(start) > grace {
				_ = syscall.Kill(target, syscall.SIGKILL)
			} else if !asked[target] {
				asked[target] = true
				_ = syscall.Kill(target, syscall.SIGTERM)
			}
		}
	}
}

// liveGroups returns, as kill(2) targets, the process groups that still run.
func liveGroups(leaders ...int) []int {
	var targets []int
	for _, leader := range leaders {
		if syscall.Kill(-leader, 0) == nil && !onlyZombies(leader) {
			targets = append(targets, -leader)
		}
	}
	return targets
}
