package proc

import (
	"cmp"
	"io"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

// Group holds what children left running in the background. The zero value is ready.
type Group struct {
	// mu guards all fields below.
	mu sync.Mutex
	// leaders are the process groups that outlived the child that led them.
	leaders []int
	// pipes are still held open by such processes, and readers empty them.
	pipes   []*os.File
	readers sync.WaitGroup

	// The rest helps to find a process that has left its process group.
	tag      string    // starts the tag in the environment of every descendant
	dir      string    // where the first child ran
	started  time.Time // when it started
	firstPID int
}

// adopt takes over the process group of an exited child, if anything is left of it.
func (g *Group) adopt(leader int, dir string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.firstPID = cmp.Or(g.firstPID, leader)
	g.dir = cmp.Or(g.dir, dir)
	if len(liveGroups(leader)) == 0 {
		watchdog.forget(leader)
		return
	}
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
	if g.tag == "" {
		return
	}
	// Reading all of /proc is slow, so the search starts at the first child's ID.
	// IDs wrap around in the end, which makes that safe only for a short while.
	if time.Since(g.started) > time.Second {
		g.firstPID = 0
	}
	// A step may start a daemon, such as a build cache, that other jobs then use.
	// Such a daemon leaves the workspace, so only processes still inside are ended.
	end(func() []int { return append(liveGroups(g.leaders...), taggedIn(g.dir, g.tag, g.firstPID)...) })
	for _, leader := range g.leaders {
		watchdog.forget(leader)
	}
	for _, pipe := range g.pipes {
		_ = pipe.Close()
	}
	g.readers.Wait()
	g.leaders = nil
	g.pipes = nil
	g.tag = ""
	g.firstPID = 0
}

// grace is how long a process has between TERM and KILL.
const grace = 3 * time.Second

// end signals the targets, as kill(2) takes them, until there are none.
func end(targets func() []int) {
	var asked []int
	wasAsked := func(target int) bool { return slices.Contains(asked, target) }
	for start := time.Now(); time.Since(start) < 2*grace; time.Sleep(5*time.Millisecond + time.Since(start)/8) {
		switch left := targets(); {
		case len(left) == 0:
			return
		case time.Since(start) > grace:
			signalAll(left, syscall.SIGKILL)
		case slices.ContainsFunc(left, wasAsked):
			// Any new process may be cleaning up for that one, as the command of a trap does.
		default:
			// Many programs take a second TERM as the order to skip their cleaning up.
			asked = withoutMembers(left)
			signalAll(asked, syscall.SIGTERM)
		}
	}
}

func signalAll(targets []int, signal syscall.Signal) {
	for _, target := range targets {
		_ = syscall.Kill(target, signal)
	}
}

// withoutMembers leaves out the processes whose group is a target too.
func withoutMembers(targets []int) []int {
	return slices.DeleteFunc(slices.Clone(targets), func(target int) bool {
		group, err := syscall.Getpgid(target)
		return err == nil && slices.Contains(targets, -group)
	})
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
