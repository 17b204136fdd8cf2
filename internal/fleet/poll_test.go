package fleet

import (
	"context"
	"strings"
	"testing"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	sdkclient "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/ui"
)

// describingServer answers every DescribeWorkflow alike.
type describingServer struct {
	sdkclient.Client
	answer *workflowservice.DescribeWorkflowExecutionResponse
}

func (s describingServer) DescribeWorkflow(context.Context, string, string) (*sdkclient.WorkflowExecutionDescription, error) {
	return &sdkclient.WorkflowExecutionDescription{RawResponse: s.answer}, nil
}

func TestAPauseBeforeARetryIsNoLackOfWorkers(t *testing.T) {
	state := runState{Lump: "job", Run: "r"}
	memo, err := converter.GetDefaultDataConverter().ToPayload(state)
	if err != nil {
		t.Fatal(err)
	}
	scheduled := func(retryAt *timestamppb.Timestamp) *workflowpb.PendingActivityInfo {
		return &workflowpb.PendingActivityInfo{
			ActivityId:              assignment{}.activityID(),
			ActivityType:            &commonpb.ActivityType{Name: branchType},
			State:                   enumspb.PENDING_ACTIVITY_STATE_SCHEDULED,
			Attempt:                 6,
			NextAttemptScheduleTime: retryAt,
		}
	}
	queued := scheduled(nil)
	paused := scheduled(timestamppb.New(time.Now().Add(time.Minute)))
	type branches = []*workflowpb.PendingActivityInfo
	for _, test := range []struct {
		name  string
		polls []branches
		warns bool
	}{
		{"paused", []branches{{paused}}, false},
		{"queued just after a pause", []branches{{paused}, {queued}}, false},
		{"queued", []branches{{queued}}, true},
		{"one paused and one queued", []branches{{paused, queued}}, true},
		{"none handed out", []branches{{}}, true},
	} {
		server := describingServer{answer: &workflowservice.DescribeWorkflowExecutionResponse{
			WorkflowExecutionInfo: &workflowpb.WorkflowExecutionInfo{
				Memo: &commonpb.Memo{Fields: map[string]*commonpb.Payload{stateMemo: memo}},
			},
		}}
		var shown strings.Builder
		f := newFollower(&client{
			temporal: server,
			loaded:   &lumpfile.Loaded{Lump: &engine.Lump{Name: state.Lump}},
			display:  ui.New(ui.Options{Progress: &shown}),
		}, state)
		f.lastSeenBusy = time.Now().Add(-time.Minute)
		for _, pending := range test.polls {
			server.answer.PendingActivities = pending
			if err := f.poll(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
		if warns := strings.Contains(shown.String(), "no worker is taking branches"); warns != test.warns {
			t.Errorf("%s: the run shows %q", test.name, shown.String())
		}
	}
}
