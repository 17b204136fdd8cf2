package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/dop251/goja"
)

var promiseType = reflect.TypeFor[*goja.Promise]()

// errFunctionFailed stops a child whose end must not resume the function.
var errFunctionFailed = errors.New("the function that started it has failed")

// A loop is a runtime's event loop. It turns only while a function waits.
type loop struct {
	// wake tells the waiting function that there is a task.
	wake chan struct{}

	// mu guards tasks.
	mu    sync.Mutex
	tasks []func()

	// The rest belongs to the goroutine that runs the function.
	timers   map[int64]timer
	lastID   int64
	children int                       // and requests that still run
	awaited  int                       // those of them that the function's end waits for
	started  []context.CancelCauseFunc // of those of the running function
	// unhandled are the promises of the running function that have failed unnoticed.
	unhandled []*goja.Promise
}

type timer struct {
	*time.Timer
	due      time.Time
	callback goja.Callable
}

// post queues a task from any goroutine.
func (l *loop) post(task func()) {
	l.mu.Lock()
	l.tasks = append(l.tasks, task)
	l.mu.Unlock()
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// turn waits for one task of the loop and runs it.
func (v *vm) turn(ctx context.Context) {
	l := &v.loop
	for ctx.Err() == nil {
		l.mu.Lock()
		if len(l.tasks) > 0 {
			task := l.tasks[0]
			l.tasks = l.tasks[1:]
			l.mu.Unlock()
			task()
			return
		}
		l.mu.Unlock()
		v.outside(func() {
			select {
			case <-l.wake:
			case <-ctx.Done():
			}
		})
	}
	panic(abort{context.Cause(ctx)})
}

// settle drops the timers of a function that has ended, and if it failed, stops
// its children.
func (l *loop) settle(failed bool) {
	for id := range l.timers {
		l.clearTimer(id)
	}
	if failed {
		for _, stop := range l.started {
			stop(errFunctionFailed)
		}
	}
	l.started = nil
	l.unhandled = nil
}

// inBackground runs work on a goroutine of its own, and returns the function that
// cancels it. work gets back into JavaScript by giving deliver a task. It ends at the
// latest with the context's run, and if it is awaited, the function's end waits for it.
func (v *vm) inBackground(awaited bool, work func(ctx context.Context, deliver func(task func()))) (stop func()) {
	parent := v.now.ctx
	start := func(f func()) { go f() }
	if s := v.now.session; s != nil {
		parent, start = s.ctx, s.children.Go
	}
	ctx, cancel := context.WithCancelCause(parent)
	l := &v.loop
	l.started = append(l.started, cancel)
	l.children++
	if awaited {
		l.awaited++
	}
	deliver := func(task func()) {
		l.post(func() {
			if orphaned := parent.Err() != nil || errors.Is(context.Cause(ctx), errFunctionFailed); !orphaned {
				task()
			}
		})
	}
	start(func() {
		work(ctx, deliver)
		l.post(func() {
			cancel(nil)
			l.children--
			if awaited {
				l.awaited--
			}
		})
	})
	return func() { cancel(nil) }
}

func (l *loop) trackRejection(promise *goja.Promise, operation goja.PromiseRejectionOperation) {
	if operation == goja.PromiseRejectionReject {
		l.unhandled = append(l.unhandled, promise)
	} else if i := slices.Index(l.unhandled, promise); i >= 0 {
		l.unhandled = slices.Delete(l.unhandled, i, i+1)
	}
}

// warnOfRejections tells of the errors that a function has not awaited. Node.js would end there.
func (v *vm) warnOfRejections() {
	for _, promise := range v.loop.unhandled {
		message, stack := v.thrown(promise.Result())
		v.engine.warn(fmt.Sprintf(`%s: a promise failed, and nothing waited for it; is an "await" missing? %s`, v.locate(stack), message))
	}
}

func (v *vm) await(promise *goja.Promise) goja.Value {
	for promise.State() == goja.PromiseStatePending {
		if len(v.loop.timers)+v.loop.children == 0 {
			panic(abort{errors.New("the function waits for a promise that nothing can settle")})
		}
		v.turn(v.now.ctx)
	}
	if promise.State() == goja.PromiseStateRejected {
		panic(abort{rejection{promise.Result()}})
	}
	return promise.Result()
}

func (l *loop) setTimer(callback goja.Callable, millis float64) int64 {
	if l.timers == nil {
		l.timers = map[int64]timer{}
	}
	l.lastID++
	delay := time.Duration(millis * float64(time.Millisecond))
	due := time.Now().Add(delay)
	l.timers[l.lastID] = timer{time.AfterFunc(delay, func() { l.post(l.runDueTimers) }), due, callback}
	return l.lastID
}

// runDueTimers goes by their times. Go's timers that end together wake in any order.
func (l *loop) runDueTimers() {
	now := time.Now()
	ids := slices.SortedFunc(maps.Keys(l.timers), func(a, b int64) int {
		return cmp.Or(l.timers[a].due.Compare(l.timers[b].due), cmp.Compare(a, b))
	})
	for _, id := range ids {
		if t, isSet := l.timers[id]; isSet && !t.due.After(now) {
			l.clearTimer(id)
			must(t.callback(goja.Undefined()))
		}
	}
}

func (l *loop) clearTimer(id int64) {
	if t, isSet := l.timers[id]; isSet {
		t.Stop()
		delete(l.timers, id)
	}
}
