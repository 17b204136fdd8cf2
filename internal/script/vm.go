package script

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dop251/goja"

	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/steps"
)

// maxCallDepth ends a runaway recursion before it takes the memory.
const maxCallDepth = 10_000

// A vm is one JavaScript runtime, which runs one function at a time.
type vm struct {
	engine *Engine
	// busy is a lock that a context can give up on. It is held while a function
	// runs, and guards the fields below.
	busy chan struct{}

	rt      *goja.Runtime
	host    *goja.Object
	modules map[*program]goja.Value
	cached  map[*cached]goja.Value
	now     *activation
	loop    loop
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
}

func newVM(e *Engine) *vm {
	return &vm{
		engine:  e,
		busy:    make(chan struct{}, 1),
		modules: map[*program]goja.Value{},
		cached:  map[*cached]goja.Value{},
		loop:    loop{wake: make(chan struct{}, 1)},
	}
}

func (v *vm) start() {
	v.rt = goja.New()
	v.rt.SetMaxCallStackSize(maxCallDepth)
	v.host = v.rt.NewDynamicObject(&host{vm: v})
	v.apply(must(v.rt.RunProgram(globalsProgram())), v.host)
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

// enter runs body with the runtime to itself, and stops it when ctx ends.
func (v *vm) enter(ctx context.Context, a *activation, body func()) (err error) {
	select {
	case v.busy <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	a.ctx = ctx
	v.now = a
	defer func() {
		switch r := recover().(type) {
		case nil:
		case abort:
			err = v.explain(r.err)
		case *goja.InterruptedError:
			err = v.explain(r)
		case *goja.StackOverflowError:
			err = v.explain(r)
		default:
			err = a.fn.pos.Errorf("the JavaScript engine failed: %v", r)
		}
		if a.stopped {
			err = steps.ErrPreview
			a.stopped = false
		}
		v.loop.settle(err != nil)
		v.now = nil
		<-v.busy
	}()
	if v.rt == nil {
		v.start()
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		v.rt.Interrupt(context.Cause(ctx))
		close(interrupted)
	})
	defer func() {
		if !stop() {
			<-interrupted
		}
		v.rt.ClearInterrupt()
	}()
	if ex := v.rt.Try(body); ex != nil {
		panic(abort{ex})
	}
	return nil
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
	at := func(stack string) document.Pos {
		if pos, ok := v.engine.locateStack(stack); ok {
			return pos
		}
		return v.now.fn.pos
	}
	switch err := err.(type) { //nolint:errorlint // The engine's errors come unwrapped.
	case *goja.InterruptedError:
		return &stoppedError{at(err.String()), err.Unwrap()}
	case *goja.StackOverflowError:
		return at(err.String()).Errorf("the function calls itself without end")
	case *goja.Exception:
		message, stack := v.thrown(err.Value())
		return at(stack+frames(err.Stack())).Errorf("%s", message)
	case rejection:
		message, stack := v.thrown(err.reason)
		return at(stack).Errorf("%s", message)
	case *document.Error, document.Errors:
		return err
	}
	return &stoppedError{v.now.fn.pos, err}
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
			} else if data, err := object.MarshalJSON(); err == nil {
				message = string(data)
			}
		}
	})
	return message, stack
}
