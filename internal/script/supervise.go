package script

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/dlclark/regexp2/v2"
)

const (
	// defaultMemoryLimit is how much one call of a function may add to the heap.
	defaultMemoryLimit = 1 << 30
	// memoryPoll is how often a running function is measured against that.
	memoryPoll = 10 * time.Millisecond
	// stopGrace is how long an interrupted function has to stop by itself.
	stopGrace = 500 * time.Millisecond
)

func init() {
	// A function that is given up inside a regular expression leaves a goroutine
	// there, which would keep a core busy for good. goja has no setting for this.
	regexp2.DefaultMatchTimeout = time.Minute
}

var errTooMuchMemory = errors.New("the function takes too much memory")

// supervise waits for the function that runs in v, and holds it to its limits of
// time and memory. It returns what the function's goroutine sent on done.
//
// The engine looks for an interrupt only between instructions, and one of them, such
// as a regular expression, may run for years. Then supervise gives up, and returns
// why the function had to stop.
func (v *vm) supervise(a *activation, done <-chan any) (panicked any, stuck error) {
	poll := time.NewTicker(memoryPoll)
	defer poll.Stop()
	var cause error
	for cause == nil {
		select {
		case panicked = <-done:
			return panicked, nil
		case <-a.ctx.Done():
			cause = context.Cause(a.ctx)
		case <-poll.C:
			// All runtimes share the heap, and one that waits is not what fills it.
			if !v.isOutside() {
				cause = v.checkMemory(a, 0)
			}
		}
	}
	v.rt.Interrupt(cause)
	poll.Reset(stopGrace)
	for {
		select {
		case panicked = <-done:
			return panicked, nil
		case <-poll.C:
			// A child takes a few seconds to end if it ignores the first signal.
			if v.giveUp() {
				return nil, cause
			}
		}
	}
}

// outside runs Go code that waits, or that touches the context's run. A function is
// not given up meanwhile, and one that has been gets no further, since the run has
// gone on without it. A wait must end by itself when the function's context does.
func (v *vm) outside(code func()) {
	v.mu.Lock()
	if v.isLost() {
		v.mu.Unlock()
		panic(abort{errLost})
	}
	v.callsOutside++
	v.mu.Unlock()
	defer func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.callsOutside--
	}()
	code()
}

func (v *vm) isOutside() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.callsOutside > 0
}

// giveUp marks the runtime as lost, unless its function is outside.
func (v *vm) giveUp() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.callsOutside > 0 {
		return false
	}
	close(v.lost)
	return true
}

// checkMemory returns an error if the function, with so many bytes more, is past its limit.
func (v *vm) checkMemory(a *activation, more float64) error {
	limit := v.engine.maxMemory()
	exceeds := func() bool { return heapSize()-a.heapAtStart+more > limit }
	if !exceeds() {
		return nil
	}
	// Much of the heap may be garbage.
	runtime.GC()
	if !exceeds() {
		return nil
	}
	return fmt.Errorf("%w (over %.0f MiB); look for a loop without end, or do the work in a script", errTooMuchMemory, limit/(1<<20))
}

// reserve stops a function that is about to pass its limit in one instruction. lib/limits.js calls it.
func (v *vm) reserve(bytes float64) {
	if err := v.checkMemory(v.now, bytes); err != nil {
		v.rt.Interrupt(err)
	}
}

func heapSize() float64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return float64(sample[0].Value.Uint64())
}
