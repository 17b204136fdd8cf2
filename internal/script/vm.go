package script

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/dop251/goja"

	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/steps"
)

// maxCallDepth ends a runaway recursion before it takes the memory.
const maxCallDepth = 10_000

// A vm is one JavaScript runtime, which runs one function at a time.
type vm struct {
	engine *Engine
	// lost is closed once a function has left the runtime unfit for use. It stays
	// busy, and later calls get a new one.
	lost chan struct{}

	// mu guards callsOutside, the number of calls of outside that are under way.
	mu           sync.Mutex
	callsOutside int

	// busy is a lock that a context can give up on. It is held while a function
	// runs, and guards the fields below.
	busy chan struct{}

	rt      *goja.Runtime
	host    *goja.Object
	modules map[*program]goja.Value
	cached  map[*cached]goja.Value
	// preludes are those that it has run.
	preludes []*prelude
	now      *activation
	loop     loop
}

// An activation is one call of a function, as the host functions see it.
type activation struct {
	ctx     context.Context // JavaScript calls the host with no context of its own.
	fn      *Func
	call    *steps.Call // nil outside a run
	session *session    // likewise
	// pure stops the function, in a plan, at any write or process.
	pure bool
	// stopped is set once a plan has stopped the function, even if it caught the error.
	stopped bool
	// heapAtStart is what the function's use of memory is measured from, in bytes.
	heapAtStart float64
}

func newVM(e *Engine) *vm {
	return &vm{
		engine:  e,
		lost:    make(chan struct{}),
		busy:    make(chan struct{}, 1),
		modules: map[*program]goja.Value{},
		cached:  map[*cached]goja.Value{},
		loop:    loop{wake: make(chan struct{}, 1)},
	}
}

func (v *vm) start() {
	v.rt = goja.New()
	v.rt.SetMaxCallStackSize(maxCallDepth)
	v.host = v.rt.NewDynamicObject(newHost(v))
	v.rt.SetPromiseRejectionTracker(v.loop.trackRejection)
}

// abort carries an error out of Go code that works on the runtime, the way
// the engine itself carries exceptions. Only enter recovers it.
type abort struct{ err error }

func must[T any](value T, err error) T {
	if err != nil {
		panic(abort{err})
	}
	return value
}

// errLost is the failure of a function that can run only in a runtime that is lost.
var errLost = errors.New("the function cannot run, because another had to be stopped by force in the same JavaScript runtime")

// enter runs body with the runtime to itself, and stops it when ctx ends or it takes
// too much memory. After an error body may still be running, so leave its results alone.
func (v *vm) enter(ctx context.Context, a *activation, body func()) error {
	select {
	case v.busy <- struct{}{}:
	case <-v.lost:
		return &stoppedError{a.fn.pos, errLost}
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if v.rt == nil {
		v.start()
	}
	a.ctx = ctx
	a.heapAtStart = heapSize()
	v.now = a
	done := make(chan any, 1)
	go func() {
		defer func() { done <- recover() }()
		if ex := v.rt.Try(body); ex != nil {
			panic(abort{ex})
		}
		v.warnOfRejections()
	}()
	panicked, stuck := v.supervise(a, done)
	if stuck != nil {
		return &stoppedError{a.fn.pos, stuck}
	}

	v.rt.ClearInterrupt()
	err := v.errorOf(panicked)
	if a.stopped {
		err = steps.ErrPreview
		a.stopped = false
	}
	v.loop.settle(err != nil)
	v.now = nil
	if errors.Is(err, errTooMuchMemory) {
		// The variables of a module may hold that memory.
		v.giveUp()
		return err
	}
	<-v.busy
	return err
}

// errorOf turns what a function's goroutine panicked with, if anything, into an error.
func (v *vm) errorOf(panicked any) error {
	switch r := panicked.(type) {
	case nil:
		return nil
	case abort:
		return v.explain(r.err)
	case *goja.InterruptedError:
		return v.explain(r)
	case *goja.StackOverflowError:
		return v.explain(r)
	}
	return v.now.fn.pos.Errorf("the JavaScript engine failed: %v", panicked)
}

func (v *vm) isLost() bool {
	select {
	case <-v.lost:
		return true
	default:
		return false
	}
}

// apply calls a function and waits for its result.
func (v *vm) apply(fn goja.Value, args ...goja.Value) goja.Value {
	return v.applyOn(goja.Undefined(), fn, args...)
}

func (v *vm) applyOn(this, fn goja.Value, args ...goja.Value) goja.Value {
	callable, ok := goja.AssertFunction(fn)
	if !ok {
		panic(abort{errors.New("the module did not give this function when it was loaded again; its exports must not vary")})
	}
	result := must(callable(this, args...))
	if object, ok := result.(*goja.Object); ok && object.ExportType() == promiseType {
		promise, _ := object.Export().(*goja.Promise)
		return v.await(promise)
	}
	return result
}

// module runs a program once, and returns its exports.
func (v *vm) module(p *program) goja.Value {
	exports, ok := v.modules[p]
	if !ok {
		v.runPreludes(p.preludes)
		exports = v.apply(must(v.rt.RunProgram(p.compiled)), v.host)
		v.modules[p] = exports
	}
	return exports
}

// rejection is the reason of a promise that failed.
type rejection struct{ reason goja.Value }

func (rejection) Error() string { return "rejected promise" }

// A stoppedError is a function that was stopped from outside, and where.
type stoppedError struct {
	pos   document.Pos
	cause error
}

func (e *stoppedError) Error() string { return fmt.Sprintf("%s: %v", e.pos, e.cause) }
func (e *stoppedError) Unwrap() error { return e.cause }

// explain gives an error the place in the user's source where it arose.
func (v *vm) explain(err error) error {
	switch err := err.(type) { //nolint:errorlint // The engine's errors come unwrapped.
	case *goja.InterruptedError:
		return &stoppedError{v.locate(err.String()), err.Unwrap()}
	case *goja.StackOverflowError:
		return v.locate(err.String()).Errorf("the function calls itself without end")
	case *goja.Exception:
		message, stack := v.thrown(err.Value())
		return v.locate(stack+frames(err.Stack())).Errorf("%s", message)
	case rejection:
		message, stack := v.thrown(err.reason)
		return v.locate(stack).Errorf("%s", message)
	case *document.Error, document.Errors:
		return err
	}
	return &stoppedError{v.now.fn.pos, err}
}

// locate returns the innermost place of a stack that the user wrote, or else that of the function.
func (v *vm) locate(stack string) document.Pos {
	if pos, ok := v.engine.locateStack(stack); ok {
		return pos
	}
	return v.now.fn.pos
}

func frames(stack []goja.StackFrame) string {
	var text strings.Builder
	for _, frame := range stack {
		fmt.Fprintln(&text, frame.Position())
	}
	return text.String()
}

// thrown reads what a function threw, which may be anything.
func (v *vm) thrown(value goja.Value) (message, stack string) {
	message = "the function threw something that cannot be shown"
	_ = v.rt.Try(func() {
		message = value.String()
		if object, ok := value.(*goja.Object); ok {
			if trace := object.Get("stack"); trace != nil {
				stack = trace.String()
				// The message of a fetch that failed says nothing by itself.
				if cause := object.Get("cause"); cause != nil && !goja.IsUndefined(cause) {
					message += " (" + cause.String() + ")"
				}
			} else if data, err := object.MarshalJSON(); err == nil {
				message = string(data)
			}
		}
	})
	return message, stack
}
