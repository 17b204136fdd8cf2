// Package outage tells the failures that no context is to blame for from those
// that one is. An agent's preset returns its errors, the walker lets no step
// excuse them, and the engine charges no attempt for them.
//
// An [Error] is an outage that a preset knows by its words. One that it does not
// know shows as a [Streak] of blank turns.
package outage

import (
	"fmt"
	"time"
)

// Error says why an agent can work on no context until someone acts or time
// passes, and what to do about it. It stops the run, and charges no attempt.
type Error struct{ err error }

func (e *Error) Error() string { return e.err.Error() }

func (e *Error) Unwrap() error { return e.err }

// Errorf returns an *Error.
func Errorf(format string, args ...any) error { return &Error{fmt.Errorf(format, args...)} }

// Until returns the outage of a limit that ends too late to wait for.
func Until(end time.Time, limit error) error {
	return Errorf("%w; run again after %s", limit, Clock(end))
}

// Clock writes a time to come back at, in the user's zone.
func Clock(t time.Time) string {
	return t.Add(time.Minute - time.Second).Local().Format("Mon 2006-01-02 15:04 MST")
}

// BlankTurn is a turn that failed for no known cause, with no tokens used and no
// tool called. One of them may be the context's fault. Several in a row are not.
type BlankTurn struct {
	Err error
	// Said is the agent's own account of the failure, or "".
	Said string
}

func (b *BlankTurn) Error() string { return b.Err.Error() }

func (b *BlankTurn) Unwrap() error { return b.Err }
