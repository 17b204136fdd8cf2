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

	"github.com/lump/lump/internal/wait"
)

// ending is a branch or the whole run coming to its end.
type ending struct {
	branch assignment
	report report
	// run is set for the end of the run.
	run       *runState
	cancelled bool
}

var errEnded = errors.New("the workflow was terminated or deleted on the Temporal server")

// readHistories sends the ending of every branch, and last that of the run. When
// the connection breaks it reads a history again, so an ending may come twice.
func (c *client) readHistories(ctx context.Context, runID, currentRunID string, endings chan<- ending) error {
	for runID != "" {
		next, err := c.readHistory(ctx, runID, endings)
		_, expired := errors.AsType[*serviceerror.NotFound](err)
		switch {
		case err == nil:
			runID = next
		case expired && currentRunID != "":
			runID = currentRunID
			currentRunID = ""
		case expired || errors.Is(err, errEnded):
			return fmt.Errorf("%w; run again to go on", errEnded)
		default:
			if err := wait.Sleep(ctx, time.Second); err != nil {
				return err
			}
		}
	}
	return nil
}

// readHistory waits for a history to end, and returns the ID of the next, if any.
func (c *client) readHistory(ctx context.Context, runID string, endings chan<- ending) (string, error) {
	scheduled := map[int64]assignment{}
	events := c.temporal.GetWorkflowHistory(ctx, c.workflowID, runID, true, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		if err != nil {
			return "", err
		}
		if next := event.GetWorkflowExecutionContinuedAsNewEventAttributes(); next != nil {
			return next.GetNewExecutionRunId(), nil
		}
		end, err := endingOf(event, scheduled)
		if err != nil {
			return "", fmt.Errorf("%w: %w", errEnded, err)
		}
		if end.run == nil && end.branch == (assignment{}) {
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

// endingOf returns what an event ends, if anything. It keeps the branches in
// scheduled, by the ID of the event that queued them.
func endingOf(event *historypb.HistoryEvent, scheduled map[int64]assignment) (end ending, err error) {
	data := converter.GetDefaultDataConverter()
	lost := func(id int64) ending { return ending{branch: scheduled[id], report: report{Broken: true}} }
	switch e := event.GetAttributes().(type) {
	case *historypb.HistoryEvent_ActivityTaskScheduledEventAttributes:
		if task := e.ActivityTaskScheduledEventAttributes; task.GetActivityType().GetName() == branchType {
			var a assignment
			err = data.FromPayloads(task.GetInput(), &a)
			scheduled[event.GetEventId()] = a
		}
	case *historypb.HistoryEvent_ActivityTaskCompletedEventAttributes:
		task := e.ActivityTaskCompletedEventAttributes
		if a, isBranch := scheduled[task.GetScheduledEventId()]; isBranch {
			end.branch = a
			err = data.FromPayloads(task.GetResult(), &end.report)
		}
	case *historypb.HistoryEvent_ActivityTaskFailedEventAttributes:
		end = lost(e.ActivityTaskFailedEventAttributes.GetScheduledEventId())
	case *historypb.HistoryEvent_ActivityTaskTimedOutEventAttributes:
		end = lost(e.ActivityTaskTimedOutEventAttributes.GetScheduledEventId())
	case *historypb.HistoryEvent_WorkflowExecutionCompletedEventAttributes:
		err = data.FromPayloads(e.WorkflowExecutionCompletedEventAttributes.GetResult(), &end.run)
	case *historypb.HistoryEvent_WorkflowExecutionCanceledEventAttributes:
		end = ending{run: new(runState), cancelled: true}
		err = data.FromPayloads(e.WorkflowExecutionCanceledEventAttributes.GetDetails(), end.run)
	}
	return end, err
}
