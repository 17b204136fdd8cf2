package fleet

import (
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/steps"
)

var silent = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

// load is what one history asks of Temporal.
type load struct {
	events, bytes, largestPayload, mostPending int
}

// fakeFleet stands in for the workers, and measures a history on the way.
type fakeFleet struct {
	interceptor.WorkflowOutboundInterceptorBase
	load    load
	do      func(assignment) (report, error)
	pending []func()
}

// payload counts a value that enters the history.
func (f *fakeFleet) payload(value any) {
	encoded, _ := json.Marshal(value)
	f.load.bytes += len(encoded)
	f.load.largestPayload = max(f.load.largestPayload, len(encoded))
}

// event counts events, at a size that none in testdata/history.json reaches without its payload.
func (f *fakeFleet) event(n int) {
	f.load.events += n
	f.load.bytes += n * 500
}

func (f *fakeFleet) ExecuteActivity(ctx workflow.Context, _ string, args ...any) workflow.Future {
	future, result := workflow.NewFuture(ctx)
	f.payload(args[0])
	// It is scheduled, starts and ends, and at worst has a workflow task of its own.
	f.event(6)
	f.pending = append(f.pending, func() {
		r, err := f.do(args[0].(assignment))
		f.payload(r)
		result.Set(r, err)
	})
	f.load.mostPending = max(f.load.mostPending, len(f.pending))
	return future
}

// UpsertMemo comes before each wait, so it is where the oldest activity ends.
func (f *fakeFleet) UpsertMemo(_ workflow.Context, memo map[string]any) error {
	f.payload(memo)
	f.event(1)
	if len(f.pending) > 0 {
		f.pending[0]()
		f.pending = f.pending[1:]
	}
	return nil
}

type inbound struct {
	interceptor.WorkflowInboundInterceptorBase
	fleet *fakeFleet
}

func (in *inbound) Init(next interceptor.WorkflowOutboundInterceptor) error {
	in.fleet.Next = next
	return in.Next.Init(in.fleet)
}

type intercept struct {
	interceptor.WorkerInterceptorBase
	fleet *fakeFleet
}

func (i *intercept) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &inbound{interceptor.WorkflowInboundInterceptorBase{Next: next}, i.fleet}
}

// execute runs the workflow through all of its histories.
func execute(t *testing.T, s runState, do func(assignment) (report, error)) (runState, []load) {
	t.Helper()
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(silent)
	for loads := []load(nil); ; {
		env, f := suite.NewTestWorkflowEnvironment(), &fakeFleet{do: do}
		env.SetWorkerOptions(sdkworker.Options{Interceptors: []interceptor.WorkerInterceptor{&intercept{fleet: f}}, DeadlockDetectionTimeout: time.Minute})
		registerWorkflows(env)
		env.ExecuteWorkflow(workflowType, s)
		loads = append(loads, f.load)
		next, goesOn := errors.AsType[*workflow.ContinueAsNewError](env.GetWorkflowError())
		if !goesOn {
			if err := env.GetWorkflowResult(&s); err != nil {
				t.Fatal(err)
			}
			return s, loads
		}
		if err := converter.GetDefaultDataConverter().FromPayloads(next.Input, &s); err != nil {
			t.Fatal(err)
		}
	}
}

func TestHundredThousandContextsStayWithinTheLimits(t *testing.T) {
	const contexts = 100_000
	// Temporal fails a workflow at 51,200 events, 50 MB, a payload of 2 MB or 2,000
	// pending activities. These are the lower marks at which it warns.
	limit := load{events: 10_240, bytes: 10 << 20, largestPayload: 256 << 10, mostPending: 2000}
	usage := steps.Usage{InputTokens: 1_234_567, OutputTokens: 123_456, USD: 1.2345678901234567}
	for _, perBranch := range []int{1, 20, contexts} {
		branches := contexts / perBranch
		result := report{
			Outcomes: strings.Repeat("c", perBranch), Usage: usage, Status: engine.BranchPushed, URL: "https://example.com/" + strings.Repeat("x", 100),
			Costs: slices.Repeat([]cost{{perBranch, 123.456789012, usage}}, min(perBranch, mostCosts)),
		}
		calls := make([]int, branches)
		end, loads := execute(t, runState{Round: round{Branches: branches}, Limits: runLimits{Parallel: mostParallel}}, func(a assignment) (report, error) {
			calls[a.Index]++
			return result, nil
		})
		if slices.Min(calls) != 1 || slices.Max(calls) != 1 || end.Tally.Branches != branches {
			t.Errorf("of %d branches, %d ended, each run %d to %d times", branches, end.Tally.Branches, slices.Min(calls), slices.Max(calls))
		}
		for _, l := range loads {
			if l.events >= limit.events || l.bytes >= limit.bytes || l.largestPayload >= limit.largestPayload || l.mostPending >= limit.mostPending {
				t.Fatalf("with %d contexts a branch, a history has %+v; the limits are %+v", perBranch, l, limit)
			}
		}
		t.Logf("%d contexts a branch: %d histories, the first with %+v", perBranch, len(loads), loads[0])
	}
}

func TestLimitsHoldAcrossBranches(t *testing.T) {
	pushed := report{Outcomes: "c", Status: engine.BranchPushed, Usage: steps.Usage{USD: 0.1, OutputTokens: 10}}
	for _, test := range []struct {
		name   string
		start  runState
		result report
		err    error
		want   int
		stop   string
	}{
		{name: "no limit", result: report{Outcomes: "f"}, want: 2000},
		{name: "failures", start: runState{Limits: runLimits{MaxFailures: 1500}}, result: report{Outcomes: "f"}, want: 1500, stop: "--max-failures is 1500"},
		{name: "lost branch", start: runState{Limits: runLimits{MaxFailures: 1}}, err: errors.New("lost"), want: 1, stop: "--keep-going"},
		{name: "one failure allowed", start: runState{Limits: runLimits{MaxFailures: 1, MaxFailuresGiven: true}}, result: report{Outcomes: "f"}, want: 1, stop: "--max-failures is 1"},
		{name: "fatal", result: report{Fatal: true}, want: 1, stop: "a worker met an error"},
		{name: "dollars", start: runState{Limits: runLimits{Budget: runBudget{USD: 1}}}, result: pushed, want: 10, stop: "$1.00 of $1.00"},
		{name: "tokens", start: runState{Limits: runLimits{Budget: runBudget{Tokens: 25}}}, result: pushed, want: 3, stop: "30 of 25 tokens"},
		{name: "time", start: runState{Started: time.Now().Add(-time.Hour), Limits: runLimits{Budget: runBudget{Time: time.Minute}}}, stop: "of 1m0s"},
		{name: "open branches", start: runState{FreeBranches: 1300, Limits: runLimits{Capped: true}}, result: pushed, want: 1300},
		{name: "a redo opens no branch", start: runState{FreeBranches: 1, Round: round{Reopened: 4}, Limits: runLimits{Capped: true}}, result: pushed, want: 5},
		{name: "an unchanged branch is not open", start: runState{FreeBranches: 1, Limits: runLimits{Capped: true}}, result: report{Outcomes: "u", Status: engine.Unchanged}, want: 2000},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.start.Round.Branches, test.start.Limits.Parallel = 2000, 1
			end, _ := execute(t, test.start, func(assignment) (report, error) { return test.result, test.err })
			stop := end.stop(time.Now())
			if end.Tally.Branches != test.want || end.Tally.WorkLeft != (test.stop != "") || stop != nil && !strings.Contains(stop.Message, test.stop) {
				t.Errorf("%+v, stopped by %v; want %d branches and %q", end.Tally, stop, test.want, test.stop)
			}
		})
	}
}

// A failure here means that workers of the new version cannot take over a running
// workflow. Put the change behind workflow.GetVersion. To record the history anew:
//
//	go test -tags integration ./cmd/lump-fleet -run Dependencies -record
func TestReplay(t *testing.T) {
	replayer := sdkworker.NewWorkflowReplayer()
	registerWorkflows(replayer)
	if err := replayer.ReplayWorkflowHistoryFromJSONFile(silent, "testdata/history.json"); err != nil {
		t.Fatal(err)
	}
}
