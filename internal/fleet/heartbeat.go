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

// keepAlive sends an activity's heartbeats until stop is called, and one at each
// nudge. The context that it returns ends with one of the errors above.
//
// The SDK's own heartbeats end an activity when one of them fails, so a restart of
// the server would throw away the work of every running agent.
func (c *crew) keepAlive(ctx context.Context, nudge <-chan struct{}, details func() any) (_ context.Context, stop func()) {
	info, stopping := activity.GetInfo(ctx), activity.GetWorkerStopChannel(ctx)
	work, end := context.WithCancelCause(context.WithoutCancel(ctx))
	beating, stopBeating := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	go func() {
		defer close(done)
		for heard := time.Now(); ; {
			select {
			case <-beating.Done():
				return
			case <-stopping:
				end(errStopping)
				stopping = nil
			case <-nudge:
			case <-time.After(min(beatInterval, info.HeartbeatTimeout/3)):
			}
			err := c.beat(beating, info, details())
			_, gone := errors.AsType[*serviceerror.NotFound](err)
			switch {
			case temporal.IsCanceledError(err):
				end(errCancelled)
			case gone || errors.Is(err, activity.ErrActivityPaused) || errors.Is(err, activity.ErrActivityReset):
				end(errReplaced)
			case err == nil:
				heard = time.Now()
			case time.Since(heard) > info.HeartbeatTimeout:
				// By now another worker may have the branch.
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

func (c *crew) beat(ctx context.Context, info activity.Info, details any) error {
	ctx, cancel := context.WithTimeout(ctx, min(patience, info.HeartbeatTimeout/2))
	defer cancel()
	return c.client.RecordActivityHeartbeat(ctx, info.TaskToken, details)
}
