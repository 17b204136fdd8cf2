package recipes_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lump/lump/recipes"
	"github.com/lump/lump/steps"
)

type tree = []steps.Step

// fixture is one context with three agents: "weak" and "strong" keep a session, and "forgetful" does not.
type fixture struct {
	run   *steps.Run
	turns []steps.Call
	// answer gives an agent's result in the turn with this number, from 1.
	answer func(turn int) steps.Result
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{answer: func(turn int) steps.Result { return steps.Result{Output: fmt.Sprint(turn)} }}
	agent := steps.Definition{Command: steps.CommandFunc(func(_ context.Context, call *steps.Call) (steps.Result, error) {
		f.turns = append(f.turns, *call)
		result := f.answer(len(f.turns))
		if call.Command != "forgetful" {
			result.Session = call.Command + " session"
		}
		return result, nil
	})}
	f.run = &steps.Run{
		Workspace: t.TempDir(), Command: "weak",
		Commands: steps.Named(map[string]steps.Definition{"weak": agent, "strong": agent, "forgetful": agent}),
	}
	t.Cleanup(func() { _ = f.run.Close() })
	return f
}

// greenAt fails until the agents have had n turns.
func (f *fixture) greenAt(n int) steps.Command {
	return steps.CommandFunc(func(context.Context, *steps.Call) (steps.Result, error) {
		if len(f.turns) >= n {
			return steps.Result{}, nil
		}
		return steps.Result{ExitCode: 1, Output: fmt.Sprint("red after ", len(f.turns))}, errors.New("exit status 1")
	})
}

func (f *fixture) commands() string {
	var names []string
	for _, turn := range f.turns {
		names = append(names, turn.Command)
	}
	return strings.Join(names, " ")
}

// turnsWith returns the numbers, from 1, of the turns whose prompt has the text.
func (f *fixture) turnsWith(text string) string {
	var numbers []int
	for i, turn := range f.turns {
		if strings.Contains(turn.Prompt, text) {
			numbers = append(numbers, i+1)
		}
	}
	return fmt.Sprint(numbers)
}

func (f *fixture) walk(t *testing.T, recipe interface{ Step() steps.Step }, wantErr string) {
	t.Helper()
	_, err := f.run.Walk(t.Context(), recipe.Step())
	if (err == nil) != (wantErr == "") || err != nil && !strings.Contains(err.Error(), wantErr) {
		t.Fatalf("error %v, want %q", err, wantErr)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

var task = tree{{Prompt: steps.Text("the task")}}

func TestRetryStopsAtGreenOrAtTheLimit(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		needed, limit := rapid.IntRange(1, 8).Draw(r, "needed"), rapid.IntRange(1, 8).Draw(r, "limit")
		f := newFixture(t)
		_, err := f.run.Walk(t.Context(), recipes.RetryUntilGreen{Steps: task, Verify: f.greenAt(needed), MaxIterations: limit}.Step())
		if len(f.turns) != min(needed, limit) || (err == nil) != (needed <= limit) {
			r.Fatalf("%d turns, error %v", len(f.turns), err)
		}
	})
}

func TestFailureGoesBackToTheAgentOfTheLastPrompt(t *testing.T) {
	f := newFixture(t)
	made := func(context.Context, *steps.Call) (tree, error) {
		return tree{{Prompt: steps.Text("the task"), Command: "strong", Variables: map[string]any{"model": "m", "newChat": true}}}, nil
	}
	f.walk(t, recipes.RetryUntilGreen{Steps: tree{{StepsFn: made}, {Run: steps.Shell("true")}}, Verify: f.greenAt(3)}, "")
	equal(t, "commands", f.commands(), "strong strong strong")
	equal(t, "task", f.turnsWith("the task"), "[1]")
	equal(t, "failure", f.turnsWith("red after 2"), "[3]")
	last := f.turns[2]
	equal(t, "settings", fmt.Sprint(last.Session, last.Variables), "strong sessionmap[model:m newChat:false]")
}

func TestCommandWithNoSessionHearsTheTaskAgain(t *testing.T) {
	f := newFixture(t)
	f.run.Command = "forgetful"
	f.walk(t, recipes.RetryUntilGreen{Steps: task, Verify: f.greenAt(3)}, "")
	equal(t, "task", f.turnsWith("the task"), "[1 2 3]")
	equal(t, "first failure", f.turnsWith("red after 1"), "[2]")
}

func TestEscalateTakesTheLastAttempt(t *testing.T) {
	for _, fix := range []tree{nil, {{Prompt: steps.Text("{ATTEMPT}: {VERIFY_OUTPUT}"), Command: "weak"}}} {
		f := newFixture(t)
		recipe := recipes.RetryUntilGreen{Steps: task, FixSteps: fix, Verify: f.greenAt(3), MaxIterations: 3, Escalate: "strong"}
		f.walk(t, recipe, "")
		equal(t, "commands", f.commands(), "weak weak strong")
		equal(t, "task", f.turnsWith("the task"), "[1 3]")
		equal(t, "failure", f.turnsWith("red after 2"), "[3]")
		equal(t, "set up", fmt.Sprint(steps.Commands(tree{recipe.Step()}, "weak")), "[weak strong]")
	}
}

func TestFunctionsSeeTheRound(t *testing.T) {
	f := newFixture(t)
	each := tree{{StepsFn: func(_ context.Context, call *steps.Call) (tree, error) {
		round := recipes.RoundOf(call)
		inner := recipes.RetryUntilGreen{Verify: f.greenAt(0)}.Step()
		return tree{inner, {Prompt: steps.Text(fmt.Sprint(round.Number, ":", round.Previous.Output))}}, nil
	}}}
	judge := func(_ context.Context, call *steps.Call, _ steps.Result) (bool, error) {
		return recipes.RoundOf(call).Number == 2, nil
	}
	f.walk(t, recipes.RetryUntilGreen{Steps: each, FixSteps: each, Verify: f.greenAt(99), Judge: judge}, "")
	equal(t, "prompts", f.turns[0].Prompt+"|"+f.turns[len(f.turns)-1].Prompt, "0:|2:red after 2")
}

func TestVerifiersThatCostNoRetry(t *testing.T) {
	for _, tc := range []struct {
		verify   string
		baseline recipes.Baseline
		turns    int
		want     string
	}{
		{"no-such-verifier", "", 1, "the verifier cannot run"},
		{"touch v; ./v", "", 1, "the verifier cannot run"},
		{"test {UNKNOWN}", "", 1, "UNKNOWN"},
		{"no-such-verifier", recipes.BaselineFail, 0, "the verifier cannot run"},
		{"false", recipes.BaselinePass, 0, "fails before any change"},
		{"true", recipes.BaselineFail, 0, "passes before any change"},
		{"true", recipes.BaselinePass, 1, ""},
	} {
		f := newFixture(t)
		f.walk(t, recipes.RetryUntilGreen{Steps: task, Verify: steps.Shell(tc.verify), Baseline: tc.baseline}, tc.want)
		equal(t, tc.verify, len(f.turns), tc.turns)
	}
}

func TestVerifierThatHangsIsRed(t *testing.T) {
	f := newFixture(t)
	f.run.Timeout = 100 * time.Millisecond
	f.walk(t, recipes.RetryUntilGreen{Steps: task, Verify: steps.Shell("sleep 600"), MaxIterations: 2}, "not green after 2 attempts")
	equal(t, "told", f.turnsWith("timed out"), "[2]")
}

func TestLongFailureIsFedBackAsHeadAndTail(t *testing.T) {
	f := newFixture(t)
	verify := steps.Shell(`printf 'fi\033]0;title\007r\033[38:5:1mst\n'; seq 400000; printf 'la%s\n' st >&2; exit 1`)
	f.walk(t, recipes.RetryUntilGreen{Steps: task, Verify: verify, MaxIterations: 2}, "not green")
	for _, part := range []string{"first\n1\n", "\n400000\nlast"} {
		equal(t, part, f.turnsWith(part), "[2]")
	}
	equal(t, "bounded", len(f.turns[1].Prompt) < 20<<10, true)
}

type guardFunc func() []string

func (f guardFunc) Restore(context.Context) ([]string, error) { return f(), nil }

func TestAgentIsToldOfRestoredFiles(t *testing.T) {
	for _, fix := range []tree{nil, {{Prompt: steps.Text("again")}}} {
		f := newFixture(t)
		f.run.Guard = guardFunc(func() []string { return []string{"a_test.go"}[:len(f.turns)%2] })
		f.walk(t, recipes.RetryUntilGreen{Steps: task, FixSteps: fix, Verify: f.greenAt(3)}, "")
		equal(t, "told", f.turnsWith("undone: a_test.go"), "[2]")
	}
}

func TestPlanShowsTheFirstRound(t *testing.T) {
	f := newFixture(t)
	var planned []string
	f.run.Preview = true
	f.run.Observe = func(e steps.Event) { planned = append(planned, e.Prompt+e.Script) }
	f.walk(t, recipes.RetryUntilGreen{Steps: task, Verify: steps.Shell("false"), Baseline: recipes.BaselineFail}, "")
	equal(t, "plan", strings.Join(planned, "|"), "false|the task|false")
	equal(t, "turns", len(f.turns), 0)
}

func TestOrderToChangeApproachComesAtTheThreshold(t *testing.T) {
	f := newFixture(t)
	outputs := []string{"a", "a", "b", "b", "b", "b", "b", "b", "b"}
	f.answer = func(turn int) steps.Result { return steps.Result{Output: outputs[turn-1]} }
	f.walk(t, recipes.Micromanage{Task: steps.Text("the task"), Verify: steps.Shell("echo FOLLOWUP: go on"), MaxTurns: 9}, "not done after 9 turns: go on")
	equal(t, "orders", f.turnsWith("different approach"), "[6 9]")
	equal(t, "first", f.turns[0].Prompt, recipes.DefaultPreamble+"\n\nTASK: the task")
	equal(t, "second", f.turns[1].Prompt+" in "+f.turns[1].Session, "go on in weak session")
	equal(t, "thresholds", slices.ContainsFunc(f.turns, func(c steps.Call) bool { return c.LoopThreshold != 3 }), false)
}

func TestEscalateTakesOverFromALoop(t *testing.T) {
	f := newFixture(t)
	f.answer = func(turn int) steps.Result { return steps.Result{Output: fmt.Sprint(turn), Looped: turn == 2} }
	f.walk(t, recipes.Micromanage{Task: steps.Text("the task"), Verify: steps.Shell("echo FOLLOWUP:x"), MaxTurns: 5, Escalate: "strong"}, "not done")
	equal(t, "commands", f.commands(), "weak weak strong strong strong")
	equal(t, "task", f.turnsWith("the task"), "[1 3]")
}

func TestVerdicts(t *testing.T) {
	for verify, want := range map[string]string{
		`printf ' DONE\r\n'; echo chatter >&2`: "",
		"echo all good":                        `printed "all good"`,
		"echo DONE; echo more":                 `printed "DONE more"`,
		"echo FOLLOWUP:":                       `printed "FOLLOWUP:"`,
		"true":                                 `printed ""`,
		"echo DONE; exit 1":                    "the verifier failed: exit status 1",
	} {
		f := newFixture(t)
		f.walk(t, recipes.Micromanage{Task: steps.Text("the task"), Verify: steps.Shell(verify)}, want)
		equal(t, verify, len(f.turns), 1)
	}
}

func TestFailedPreflightCostsNoTurn(t *testing.T) {
	f := newFixture(t)
	f.walk(t, recipes.Micromanage{Task: steps.Text("the task"), Preflight: steps.Shell("false"), Verify: steps.Shell("echo DONE")}, "preflight")
	equal(t, "turns", len(f.turns), 0)
}

func TestRequireArtifact(t *testing.T) {
	f := newFixture(t)
	f.run.Variables = map[string]any{"NAME": "a b"}
	step := recipes.RequireArtifact("{NAME}.md")
	if _, err := f.run.Walk(t.Context(), step); err == nil || !strings.Contains(err.Error(), "a b.md does not exist") {
		t.Errorf("error %v", err)
	}
	if err := os.WriteFile(filepath.Join(f.run.Workspace, "a b.md"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := f.run.Walk(t.Context(), step); err != nil {
		t.Error(err)
	}
}
