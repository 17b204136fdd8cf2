package engine

import (
	"math"
	"sync"
)

// slots holds a run to MaxOpenBranches. A branch takes one before it starts, and
// gives it back if it ends with nothing to merge.
type slots struct {
	changed         *sync.Cond
	free, undecided int
}

func newSlots(limit, open int, exempt bool) *slots {
	if limit == 0 || exempt {
		limit = math.MaxInt
	}
	return &slots{changed: sync.NewCond(new(sync.Mutex)), free: limit - open}
}

// take waits while a running branch may still give its slot back.
func (s *slots) take() bool {
	s.changed.L.Lock()
	defer s.changed.L.Unlock()
	for s.free <= 0 && s.undecided > 0 {
		s.changed.Wait()
	}
	if s.free <= 0 {
		return false
	}
	s.free--
	s.undecided++
	return true
}

func (s *slots) settle(kept bool) {
	s.changed.L.Lock()
	defer s.changed.L.Unlock()
	if s.undecided--; !kept {
		s.free++
	}
	s.changed.Broadcast()
}
