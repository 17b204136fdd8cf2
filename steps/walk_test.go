package steps_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lump/lump/steps"
)

// echo answers with its prompt, and fails if that starts with "fail".
var echo = steps.CommandFunc(func(_ context.Context, c *steps.Call) (steps.Result, error) {
	result := steps.Result{Output: c.Prompt + "\n", Session: c.Session + "+"}
	if strings.HasPrefix(c.Prompt, "fail") {
		return result, errors.New("told to")
	}
	return result, nil
})

func say(text string) steps.Step { return steps.Step{Prompt: steps.Text(text)} }

// walk returns "index=prompt" for each leaf, with "?" after one that is marked.
func walk(t *testing.T, preview bool, tree ...steps.Step) (string, error) {
	var leaves []string
	run := &steps.Run{
		Command: "echo", Commands: steps.Named(map[string]steps.Definition{"echo": {Command: echo}}), Preview: preview,
		Context: steps.Context{Name: "a", Variables: map[string]any{"V": "context"}},
		Observe: func(e steps.Event) {
			if e.Kind == steps.StepStarted || e.Kind == steps.StepPlanned {
				leaf := fmt.Sprintf("%s=%s", strings.TrimPrefix(e.Step, "step "), e.Prompt)
				if e.DependsOnOutput {
					leaf += "?"
				}
				leaves = append(leaves, leaf)
			}
		},
	}
	run.State.Set("seed", map[string]any{"list": []any{"x"}})
	defer run.Close()
	_, err := run.Walk(t.Context(), tree...)
	return strings.Join(leaves, " "), err
}

func returning(more ...steps.Step) func(context.Context, *steps.Call, steps.Result) ([]steps.Step, error) {
	return func(context.Context, *steps.Call, steps.Result) ([]steps.Step, error) { return more, nil }
}

func TestWalk(t *testing.T) {
	saved := func(_ context.Context, c *steps.Call) (bool, error) {
		_, ok := c.Run.State.Get("said")
		return ok, nil
	}
	tests := []struct {
		name           string
		tree           []steps.Step
		run, plan, err string
	}{
		{
			name: "a subtree's variables reach its children, and no further",
			tree: []steps.Step{{Variables: map[string]any{"V": "step"}, Steps: []steps.Step{say("{V}")}}, say("{V}")},
			run:  "1.1=step 2=context", plan: "1.1=step 2=context",
		},
		{
			name: "the state is certain until a command has run",
			tree: []steps.Step{say("{state.seed.list.0}"), say("{state.seed.list.0}")},
			run:  "1=x 2=x", plan: "1=x 2=x?",
		},
		{
			name: "a subtree saves its last result, and a condition on it marks the step",
			tree: []steps.Step{{Steps: []steps.Step{say("one"), say("two")}, Save: "said"}, {If: saved, Prompt: steps.Text("{state.said}")}},
			run:  "1.1=one 1.2=two 2=two", plan: "1.1=one 1.2=two 2={state.said}?",
		},
		{
			name: "a certain condition leaves the step out",
			tree: []steps.Step{{If: saved, Prompt: steps.Text("no")}, say("yes")},
			run:  "2=yes", plan: "2=yes",
		},
		{
			name: "a child may take back continueOnError",
			tree: []steps.Step{{ContinueOnError: new(true), Steps: []steps.Step{say("fail"), {Prompt: steps.Text("fail"), ContinueOnError: new(false)}, say("no")}}},
			run:  "1.1=fail 1.2=fail", plan: "1.1=fail 1.2=fail 1.3=no", err: "step 1.2: told to",
		},
		{
			name: "a check that may fail does not excuse the steps that it returns",
			tree: []steps.Step{{Prompt: steps.Text("fail"), ContinueOnError: new(true), PostCommand: returning(say("fail too"))}},
			run:  "1=fail 1.1=fail too", plan: "1=fail", err: "step 1.1: told to",
		},
	}
	for _, tt := range tests {
		got, err := walk(t, false, tt.tree...)
		failure := ""
		if err != nil {
			failure = err.Error()
		}
		if got != tt.run || failure != tt.err {
			t.Errorf("%s: ran %q, %v; want %q, %s", tt.name, got, err, tt.run, tt.err)
		}
		if got, err := walk(t, true, tt.tree...); got != tt.plan || err != nil {
			t.Errorf("%s: planned %q, %v; want %q", tt.name, got, err, tt.plan)
		}
	}
}

func TestAStepThatOnlyAddsStepsIsMarkedInAPlan(t *testing.T) {
	marked := 0
	run := &steps.Run{Preview: true, Observe: func(e steps.Event) {
		if e.MayAddSteps {
			marked++
		}
	}}
	if _, err := run.Walk(t.Context(), steps.Step{PostCommand: returning(say("later"))}); err != nil || marked != 1 {
		t.Errorf("%d marks, %v", marked, err)
	}
}

func TestStepsWithoutEndFail(t *testing.T) {
	again := steps.Step{ContinueOnError: new(true)}
	again.PostCommand = func(context.Context, *steps.Call, steps.Result) ([]steps.Step, error) {
		return []steps.Step{again}, nil
	}
	if _, err := walk(t, false, again); err == nil || !strings.Contains(err.Error(), "more than 10000 steps") {
		t.Errorf("Walk = %v", err)
	}
}

func TestAChildChangesOnlyWhatItRewrites(t *testing.T) {
	run := &steps.Run{Workspace: t.TempDir()}
	defer run.Close()
	typed := &struct{ N int }{1}
	run.State.Set("opaque", func() {})
	run.State.Set("typed", typed)
	run.State.Set("gone", true)
	if _, err := run.Walk(t.Context(), steps.Step{Run: steps.Shell(`echo '{"typed": { "N": 1 }, "new": "x"}' >"$LUMP_STATE_FILE"`)}); err != nil {
		t.Fatal(err)
	}
	if kept, _ := run.State.Get("typed"); kept != typed || strings.Join(run.State.Keys(), " ") != "new opaque typed" {
		t.Errorf("keys %q, typed %v", run.State.Keys(), kept)
	}
	for _, script := range []string{`echo '[' >"$LUMP_STATE_FILE"`, `echo null >"$LUMP_STATE_FILE"`, `rm "$LUMP_STATE_FILE"`} {
		if _, err := run.Walk(t.Context(), steps.Step{Run: steps.Shell(script)}); err == nil || !strings.Contains(err.Error(), "one JSON object") {
			t.Errorf("%s: %v", script, err)
		}
	}
}

func TestALimitWithAnEndIsWaitedOutUnlessThatIsFarOff(t *testing.T) {
	for _, tc := range []struct{ asked, waited time.Duration }{{5 * time.Hour, 5 * time.Hour}, {48 * time.Hour, 0}} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			limited := steps.CommandFunc(func(context.Context, *steps.Call) (steps.Result, error) {
				if time.Now().Equal(start) {
					return steps.Result{}, &steps.UnavailableError{Reason: "429", RetryAfter: tc.asked}
				}
				return steps.Result{}, nil
			})
			var said string
			run := &steps.Run{Pause: new(steps.Pause), Observe: func(e steps.Event) { said += e.Message }}
			_, err := run.Walk(t.Context(), steps.Step{Prompt: steps.Text("x"), CommandFn: limited, ContinueOnError: new(true)})
			if err != nil {
				said = err.Error()
			}
			end := start.Add(tc.asked).Format("2006-01-02 15:04")
			if time.Since(start) != tc.waited || (err == nil) != (tc.waited > 0) || !strings.Contains(said, end) {
				t.Errorf("waited %s for a limit until %s, and said %q", time.Since(start), end, said)
			}
		})
	}
}

func TestPauseIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns, start := 0, time.Now()
		limited := steps.CommandFunc(func(context.Context, *steps.Call) (steps.Result, error) {
			turns++
			return steps.Result{}, &steps.UnavailableError{Reason: "429"}
		})
		run := &steps.Run{Pause: new(steps.Pause)}
		_, err := run.Walk(t.Context(), steps.Step{Prompt: steps.Text("x"), CommandFn: limited, ContinueOnError: new(true)})
		if _, ok := errors.AsType[*steps.UnavailableError](err); !ok || turns != 16 || time.Since(start) != 43*time.Minute+30*time.Second {
			t.Errorf("%d turns in %s: %v", turns, time.Since(start), err)
		}
	})
}
