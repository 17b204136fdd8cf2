package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	sdkclient "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
)

// runView is a run as the server sees it at one moment.
type runView struct {
	state   runState
	running bool
	// runID is the current history's, and firstRunID that of the run's first.
	runID, firstRunID string
	// branches are those that are queued or running.
	branches []pendingBranch
	// staleSince is zero if the state is up to date. Otherwise something has
	// happened that the workflow has yet to handle, and this is when.
	staleSince time.Time
}

// isRunning may be called on nil, which stands for no run at all.
func (v *runView) isRunning() bool { return v != nil && v.running }

// onlyPauses reports whether there are branches, and all are in the pause before a retry.
func (v *runView) onlyPauses() bool {
	return len(v.branches) > 0 && !slices.ContainsFunc(v.branches, func(b pendingBranch) bool { return !b.paused })
}

type pendingBranch struct {
	assignment assignment
	report     report
	// worker is "" while the branch is queued.
	worker  string
	attempt int
	// paused is set during the pause before a retry, when no worker can take the branch.
	paused bool
}

func (b pendingBranch) hasWorker() bool { return b.worker != "" }

// describe returns the latest run with a workflow ID, or nil if there was none.
func describe(ctx context.Context, server sdkclient.Client, id string) (*runView, error) {
	description, err := server.DescribeWorkflow(ctx, id, "")
	if _, none := errors.AsType[*serviceerror.NotFound](err); none {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("ask the Temporal server: %w", err)
	}
	answer := description.RawResponse
	info := answer.GetWorkflowExecutionInfo()
	view := &runView{
		running:    info.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING,
		runID:      info.GetExecution().GetRunId(),
		firstRunID: info.GetFirstRunId(),
	}
	if err := converter.GetDefaultDataConverter().FromPayload(info.GetMemo().GetFields()[stateMemo], &view.state); err != nil {
		return nil, fmt.Errorf("the workflow %s is not lump-fleet's: %w", id, err)
	}
	if task := answer.GetPendingWorkflowTask(); task != nil {
		view.staleSince = task.GetScheduledTime().AsTime()
	}
	for _, activity := range answer.GetPendingActivities() {
		if activity.GetActivityType().GetName() != branchType {
			continue
		}
		branch, err := readPendingBranch(&view.state, activity)
		if err != nil {
			return nil, err
		}
		view.branches = append(view.branches, branch)
	}
	return view, nil
}

func readPendingBranch(state *runState, activity *workflowpb.PendingActivityInfo) (pendingBranch, error) {
	a := assignment{Lump: state.Lump, Run: state.Run}
	if _, err := fmt.Sscanf(activity.GetActivityId(), activityIDFormat, &a.Round, &a.Index); err != nil {
		return pendingBranch{}, err
	}
	branch := pendingBranch{
		assignment: a,
		attempt:    int(activity.GetAttempt()),
		paused:     activity.GetNextAttemptScheduleTime() != nil,
	}
	if activity.GetState() != enumspb.PENDING_ACTIVITY_STATE_SCHEDULED {
		// Temporal's SDK names a worker PID@HOST@QUEUE, and leaves QUEUE empty.
		branch.worker = strings.TrimSuffix(activity.GetLastWorkerIdentity(), "@")
	}
	err := converter.GetDefaultDataConverter().FromPayloads(activity.GetHeartbeatDetails(), &branch.report)
	return branch, err
}
