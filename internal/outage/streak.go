package outage

import (
	"sync"
	"sync/atomic"
)

// longEnough is how many blank turns in a row make an outage.
const longEnough = 3

// Verdict says who is to blame for the turns of a Streak.
type Verdict int32

// The verdicts. One that is not Undecided never changes.
const (
	Undecided Verdict = iota
	// AgentsFault is reached when the streak has grown long enough.
	AgentsFault
	// ContextsFault is reached when the agent got to work before that.
	ContextsFault
)

// Streak is some blank turns of one command in a row.
type Streak struct {
	verdict atomic.Int32
	length  int // guarded by Streaks.mu
}

// Verdict returns what is known so far.
func (s *Streak) Verdict() Verdict { return Verdict(s.verdict.Load()) }

func (s *Streak) decide(v Verdict) { s.verdict.CompareAndSwap(int32(Undecided), int32(v)) }

// Streaks follows the turns of all contexts, in the order in which they end. The
// zero value is ready, and it is safe for concurrent use.
type Streaks struct {
	mu      sync.Mutex
	current map[string]*Streak // by command
}

// Add counts a blank turn, and returns its streak. If that is long enough, it
// also returns the *Error that takes the place of the turn's own.
func (s *Streaks) Add(command string, turn *BlankTurn) (*Streak, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil {
		s.current = map[string]*Streak{}
	}
	if s.current[command] == nil {
		s.current[command] = new(Streak)
	}
	streak := s.current[command]
	streak.length++
	if streak.length < longEnough {
		return streak, nil
	}
	streak.decide(AgentsFault)
	said := turn.Said
	if said == "" {
		said = turn.Error()
	}
	return streak, Errorf("the command %q failed %d times in a row with no tokens used and no tool called, so no attempt is charged; it says %q; run again once it works",
		command, longEnough, said)
}

// End notes that a turn of the command has reached its model.
func (s *Streaks) End(command string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if streak := s.current[command]; streak != nil {
		streak.decide(ContextsFault)
		delete(s.current, command)
	}
}
