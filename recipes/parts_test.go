package recipes_test

import (
	"context"
	"strings"
	"testing"

	"github.com/lump/lump/recipes"
	"github.com/lump/lump/steps"
)

func TestRecipesShowTheirSteps(t *testing.T) {
	inner := recipes.Micromanage{Task: steps.Text("task"), Preflight: steps.Shell("true"), Verify: steps.Shell("echo DONE")}
	outer := recipes.RetryUntilGreen{
		Steps:    tree{inner.Step()},
		Verify:   steps.Shell("true"),
		FixSteps: tree{{Name: "mend", Prompt: steps.Text("again")}},
	}
	var names []string
	for step := range steps.All(outer.Step()) {
		switch {
		case step.Check:
			names = append(names, "check:"+step.Name)
		case step.Prompt != nil || step.Run != nil:
			names = append(names, step.Name)
		}
	}
	equal(t, "steps", strings.Join(names, " "), "preflight task check:verify check:verify mend")
}

func TestChecksRunWithoutThePrompts(t *testing.T) {
	retry := func(verify string) steps.Step {
		return recipes.RetryUntilGreen{Steps: task, Verify: steps.Shell(verify)}.Step()
	}
	manage := func(verify string) steps.Step {
		return recipes.Micromanage{Task: steps.Text("the task"), Verify: steps.Shell(verify)}.Step()
	}
	judged := func(passes bool, verify string) steps.Step {
		judge := func(context.Context, *steps.Call, steps.Result) (bool, error) { return passes, nil }
		return recipes.RetryUntilGreen{Steps: task, Verify: steps.Shell(verify), Judge: judge}.Step()
	}
	for name, tc := range map[string]struct {
		recipe steps.Step
		passes bool
	}{
		"green, with the inherited env": {retry(`test "$OUTER" = set`), true},
		"red":                           {retry("false"), false},
		"missing verifier":              {retry("no-such-verifier"), false},
		"a judge accepts a failure":     {judged(true, "false"), true},
		"a judge refuses a success":     {judged(false, "true"), false},
		"done":                          {manage("echo DONE"), true},
		"a follow-up":                   {manage("echo FOLLOWUP:more"), false},
		"an artifact":                   {recipes.RequireArtifact("absent"), false},
	} {
		var checks tree
		for step := range steps.All(steps.Step{Env: map[string]string{"OUTER": "set"}, Steps: tree{tc.recipe}}) {
			if step.Check {
				checks = append(checks, step)
			}
		}
		f := newFixture(t)
		_, err := f.run.Walk(t.Context(), checks...)
		if len(checks) != 1 || (err == nil) != tc.passes || len(f.turns) != 0 {
			t.Errorf("%s: %d checks and %d prompts, error %v", name, len(checks), len(f.turns), err)
		}
	}
}
