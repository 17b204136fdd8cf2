package steps_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lump/lump/steps"
)

func TestAllYieldsEachStepWithWhatItInherits(t *testing.T) {
	loop := steps.Step{
		Name:  "loop",
		Env:   map[string]string{"B": "loop"},
		Parts: []steps.Step{{Name: "part", Source: "f:9", Timeout: time.Second}, {Name: "function", CommandFn: echo}},
	}
	outer := steps.Step{
		Name:    "outer",
		Source:  "f:1",
		Command: "agent",
		Env:     map[string]string{"A": "outer", "B": "outer"},
		Timeout: time.Minute,
		Steps:   []steps.Step{loop},
	}
	var got []string
	for step := range steps.All(outer, steps.Step{Name: "last"}) {
		got = append(got, fmt.Sprintf("%s %q %q %v %s", step.Name, step.Source, step.Command, step.Env, step.Timeout))
	}
	want := []string{
		`outer "f:1" "agent" map[A:outer B:outer] 1m0s`,
		`loop "f:1" "agent" map[A:outer B:loop] 1m0s`,
		`part "f:9" "agent" map[A:outer B:loop] 1s`,
		`function "f:1" "" map[A:outer B:loop] 1m0s`,
		`last "" "" map[] 0s`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAStepFromAllKeepsTheConditionsAroundIt(t *testing.T) {
	is := func(holds bool) func(context.Context, *steps.Call) (bool, error) {
		return func(context.Context, *steps.Call) (bool, error) { return holds, nil }
	}
	for _, tc := range []struct {
		outer, inner bool
		want         string
	}{
		{outer: true, inner: true, want: "1=ran"},
		{outer: true, inner: false},
		{outer: false, inner: true},
	} {
		leaf := steps.Step{If: is(tc.inner), Prompt: steps.Text("ran")}
		var last steps.Step
		for step := range steps.All(steps.Step{If: is(tc.outer), Steps: []steps.Step{leaf}}) {
			last = step
		}
		if got, err := walk(t, false, last); got != tc.want || err != nil {
			t.Errorf("%+v: ran %q, %v", tc, got, err)
		}
	}
}
