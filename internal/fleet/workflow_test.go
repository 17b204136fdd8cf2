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
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/steps"
)

var silent = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

// load is what one history asks of Temporal.
type load struct {
	events, bytes, largestPayload, mostPending int
}

// fleetOf stands in for the workers, and measures a history on the way.
type fleetOf struct {
	interceptor.WorkflowOutboundInterceptorBase
	load
	do      func(assignment) (report, error)
	pending []func()
}

// payload counts a value that enters the history.
func (f *fleetOf) payload(value any) {
	encoded, _ := json.Marshal(value)
	f.bytes, f.largestPayload = f.bytes+len(encoded), max(f.largestPayload, len(encoded))
}

// event counts events, at a size that none in testdata/history.json reaches without its payload.
func (f *fleetOf) event(n int) { f.events, f.bytes = f.events+n, f.bytes+n*500 }

func (f *fleetOf) ExecuteActivity(ctx workflow.Context, _ string, args ...any) workflow.Future {
	future, result := workflow.NewFuture(ctx)
	f.payload(args[0])
	// It is scheduled, starts and ends, and at worst has a workflow task of its own.
	f.event(6)
	f.pending = append(f.pending, func() {
		r, err := f.do(args[0].(assignment))
		f.payload(r)
		result.Set(r, err)
	})
	f.mostPending = max(f.mostPending, len(f.pending))
	return future
}

// UpsertMemo comes before each wait, so it is where the oldest activity ends.
func (f *fleetOf) UpsertMemo(_ workflow.Context, memo map[string]any) error {
	f.payload(memo)
	if f.event(1); len(f.pending) > 0 {
		f.pending[0]()
		f.pending = f.pending[1:]
	}
	return nil
}

type inbound struct {
	interceptor.WorkflowInboundInterceptorBase
	fleet *fleetOf
}

func (in *inbound) Init(next interceptor.WorkflowOutboundInterceptor) error {
	in.fleet.Next = next
	return in.Next.Init(in.fleet)
}

type intercept struct {
	interceptor.WorkerInterceptorBase
	fleet *fleetOf
}

func (i *intercept) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &inbound{interceptor.WorkflowInboundInterceptorBase{Next: next}, i.fleet}
}

// execute runs the workflow through all of its histories.
func execute(t *testing.T, s state, do func(assignment) (report, error)) (state, []load) {
	t.Helper()
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(silent)
	for loads := []load(nil); ; {
		env, f := suite.NewTestWorkflowEnvironment(), &fleetOf{do: do}
		env.SetWorkerOptions(worker.Options{Interceptors: []interceptor.WorkerInterceptor{&intercept{fleet: f}}, DeadlockDetectionTimeout: time.Minute})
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
		end, loads := execute(t, state{Round: round{Branches: branches}, Limits: limits{Parallel: mostParallel}}, func(a assignment) (report, error) {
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
		start  state
		result report
		err    error
		want   int
		halt   string
	}{
		{name: "no limit", result: report{Outcomes: "f"}, want: 2000},
		{name: "failures", start: state{Limits: limits{MaxFailures: 1500}}, result: report{Outcomes: "f"}, want: 1500, halt: "--max-failures is 1500"},
		{name: "lost branch", start: state{Limits: limits{MaxFailures: 1}}, err: errors.New("lost"), want: 1, halt: "--keep-going"},
		{name: "fatal", result: report{Fatal: true}, want: 1, halt: "a worker met an error"},
		{name: "dollars", start: state{Limits: limits{Budget: engine.Budget{USD: 1}}}, result: pushed, want: 10, halt: "$1.00 of $1.00"},
		{name: "tokens", start: state{Limits: limits{Budget: engine.Budget{Tokens: 25}}}, result: pushed, want: 3, halt: "30 of 25 tokens"},
		{name: "time", start: state{Started: time.Now().Add(-time.Hour), Limits: limits{Budget: engine.Budget{Time: time.Minute}}}, halt: "of 1m0s"},
		{name: "open branches", start: state{Slots: 1300, Limits: limits{Capped: true}}, result: pushed, want: 1300},
		{name: "a redo takes no slot", start: state{Slots: 1, Round: round{Reopened: 4}, Limits: limits{Capped: true}}, result: pushed, want: 5},
		{name: "unchanged frees its slot", start: state{Slots: 1, Limits: limits{Capped: true}}, result: report{Outcomes: "u", Status: engine.Unchanged}, want: 2000},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.start.Round.Branches, test.start.Limits.Parallel = 2000, 1
			end, _ := execute(t, test.start, func(assignment) (report, error) { return test.result, test.err })
			halt := end.halt(time.Now())
			if end.Tally.Branches != test.want || end.Tally.Left != (test.halt != "") || halt != nil && !strings.Contains(halt.Error(), test.halt) {
				t.Errorf("%+v, halted by %v; want %d branches and %q", end.Tally, halt, test.want, test.halt)
			}
		})
	}
}

// A failure here means that workers of the new version cannot take over a running
// workflow. Put the change behind workflow.GetVersion. To record the history anew:
//
//	go test -tags integration ./cmd/lump-fleet -run Dependencies -record
func TestReplay(t *testing.T) {
	replayer := worker.NewWorkflowReplayer()
	registerWorkflows(replayer)
	if err := replayer.ReplayWorkflowHistoryFromJSONFile(silent, "testdata/history.json"); err != nil {
		t.Fatal(err)
	}
}
