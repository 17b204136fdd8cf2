package fleet

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
)

// Why an activity's work is stopped.
var (
	errCancelled = errors.New("the run was cancelled")
	errStopping  = errors.New("the worker is stopping")
	errReplaced  = errors.New("the server has given up on this worker")
)

// beatInterval is also how long a cancel takes to reach a worker.
const beatInterval = 2 * time.Second

// keepAlive sends an activity's heartbeats until stop is called, and one whenever
// changed has an element. The context that it returns ends with one of the errors above.
//
// The SDK's own heartbeats end an activity when one of them fails, so a restart of
// the server would throw away the work of every running agent.
func (w *worker) keepAlive(ctx context.Context, changed <-chan struct{}, details func() any) (_ context.Context, stop func()) {
	info := activity.GetInfo(ctx)
	stopping := activity.GetWorkerStopChannel(ctx)
	work, end := context.WithCancelCause(context.WithoutCancel(ctx))
	beating, stopBeating := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	go func() {
		defer close(done)
		heard := time.Now()
		for {
			select {
			case <-beating.Done():
				return
			case <-stopping:
				end(errStopping)
				stopping = nil
			case <-changed:
			case <-time.After(min(beatInterval, info.HeartbeatTimeout/3)):
			}
			err := w.beat(beating, info, details())
			_, gone := errors.AsType[*serviceerror.NotFound](err)
			switch {
			case temporal.IsCanceledError(err):
				end(errCancelled)
			case gone || errors.Is(err, activity.ErrActivityPaused) || errors.Is(err, activity.ErrActivityReset):
				end(errReplaced)
			case err == nil:
				heard = time.Now()
			case time.Since(heard) > info.HeartbeatTimeout:
				// The server has not heard from this worker for too long, so it may
				// have given the branch to another.
				end(errReplaced)
			}
		}
	}()
	return work, func() {
		stopBeating()
		<-done
		end(nil)
	}
}

func (w *worker) beat(ctx context.Context, info activity.Info, details any) error {
	ctx, cancel := context.WithTimeout(ctx, min(rpcTimeout, info.HeartbeatTimeout/2))
	defer cancel()
	return w.temporal.RecordActivityHeartbeat(ctx, info.TaskToken, details)
}
