package script

import (
	"context"
	"errors"
	"reflect"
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
	timers   map[int64]*time.Timer
	lastID   int64
	children int                       // that still run
	awaited  int                       // those of them that the function's end waits for
	started  []context.CancelCauseFunc // of the children of the running function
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
		l.timers = map[int64]*time.Timer{}
	}
	l.lastID++
	id := l.lastID
	l.timers[id] = time.AfterFunc(time.Duration(min(millis, 1<<31)*float64(time.Millisecond)), func() {
		l.post(func() {
			if l.timers[id] != nil {
				delete(l.timers, id)
				must(callback(goja.Undefined()))
			}
		})
	})
	return id
}

func (l *loop) clearTimer(id int64) {
	if timer := l.timers[id]; timer != nil {
		timer.Stop()
		delete(l.timers, id)
	}
}
