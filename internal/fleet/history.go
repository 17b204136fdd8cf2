package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/converter"
)

// readHistories sends every ending, some more than once, and last that of the run.
func (f *follower) readHistories(ctx context.Context, runID, currentRunID string, endings chan<- ending) error {
	for runID != "" {
		next, err := f.readHistory(ctx, runID, endings)
		_, expired := errors.AsType[*serviceerror.NotFound](err)
		switch {
		case err == nil:
			runID = next
		case expired && currentRunID != "":
			runID, currentRunID = currentRunID, ""
		case expired || errors.Is(err, errEnded):
			return fmt.Errorf("%w; run again to go on", errEnded)
		case !sleep(ctx, time.Second):
			return context.Cause(ctx)
		}
	}
	return nil
}

var errEnded = errors.New("the workflow was terminated or deleted on the Temporal server")

// readHistory waits for a history to end, and returns the ID of the next, if any.
func (f *follower) readHistory(ctx context.Context, runID string, endings chan<- ending) (string, error) {
	scheduled := map[int64]assignment{}
	for events := f.client.GetWorkflowHistory(ctx, f.id, runID, true, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		if err != nil {
			return "", err
		}
		if next := event.GetWorkflowExecutionContinuedAsNewEventAttributes(); next != nil {
			return next.GetNewExecutionRunId(), nil
		}
		end, err := decode(event, scheduled)
		if err != nil {
			return "", err
		} else if end.run == nil && end.branch == (assignment{}) {
			continue
		}
		select {
		case endings <- end:
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
		if end.run != nil {
			return "", nil
		}
	}
	return "", errEnded
}

// decode returns what an event ends, if anything. scheduled has the branches by
// the ID of the event that queued them.
func decode(event *historypb.HistoryEvent, scheduled map[int64]assignment) (end ending, err error) {
	data := converter.GetDefaultDataConverter()
	switch e := event.GetAttributes().(type) {
	case *historypb.HistoryEvent_ActivityTaskScheduledEventAttributes:
		if task := e.ActivityTaskScheduledEventAttributes; task.GetActivityType().GetName() == branchActivity {
			var a assignment
			err = data.FromPayloads(task.GetInput(), &a)
			scheduled[event.GetEventId()] = a
		}
	case *historypb.HistoryEvent_ActivityTaskCompletedEventAttributes:
		task := e.ActivityTaskCompletedEventAttributes
		if a, isBranch := scheduled[task.GetScheduledEventId()]; isBranch {
			end.branch, err = a, data.FromPayloads(task.GetResult(), &end.report)
		}
	case *historypb.HistoryEvent_ActivityTaskFailedEventAttributes:
		end.branch, end.report.Broken = scheduled[e.ActivityTaskFailedEventAttributes.GetScheduledEventId()], true
	case *historypb.HistoryEvent_ActivityTaskTimedOutEventAttributes:
		end.branch, end.report.Broken = scheduled[e.ActivityTaskTimedOutEventAttributes.GetScheduledEventId()], true
	case *historypb.HistoryEvent_WorkflowExecutionCompletedEventAttributes:
		err = data.FromPayloads(e.WorkflowExecutionCompletedEventAttributes.GetResult(), &end.run)
	case *historypb.HistoryEvent_WorkflowExecutionCanceledEventAttributes:
		end.run, end.cancelled = new(state), true
		err = data.FromPayloads(e.WorkflowExecutionCanceledEventAttributes.GetDetails(), end.run)
	}
	if err != nil {
		err = fmt.Errorf("%w: %w", errEnded, err)
	}
	return end, err
}
