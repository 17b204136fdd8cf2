package recipes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/steps"
)

// DefaultMaxIterations is how often RetryUntilGreen verifies unless told otherwise.
const DefaultMaxIterations = 5

// RetryUntilGreen walks Steps, and then fixes and verifies in turn until Verify passes.
type RetryUntilGreen struct {
	Steps []steps.Step
	// Verify passes by returning no error. With exit code 126 or 127 it could not
	// run, which ends the loop with steps.ErrCannotRun.
	Verify steps.Command
	// Judge, if not nil, decides instead whether a result of Verify is a pass.
	Judge func(context.Context, *steps.Call, steps.Result) (bool, error)
	// FixSteps are walked after each failure but the last. They have VarAttempt and
	// VarVerifyOutput, and their functions RoundOf. By default the failure's
	// output goes back to the session of the last prompt.
	FixSteps []steps.Step
	// MaxIterations is how often Verify may run, the baseline aside.
	MaxIterations int
	// Escalate names a command that gets the prompts of the last attempt.
	Escalate string
	Baseline Baseline
}

// Baseline is what Verify must say before any work is done. The zero value does not ask.
type Baseline string

// The baselines.
const (
	BaselinePass Baseline = "pass"
	BaselineFail Baseline = "fail"
)

// Step returns the recipe as a step, to which the caller may add settings.
func (r RetryUntilGreen) Step() steps.Step {
	rounds := cmp.Or(r.MaxIterations, DefaultMaxIterations)
	l := loop{
		first:     r.Steps,
		again:     r.FixSteps,
		verify:    r.Verify,
		judge:     r.judge,
		rounds:    rounds,
		escalate:  r.Escalate,
		exhausted: "not green after " + words.Count(rounds, "attempt"),
	}
	uses := steps.Commands(slices.Concat(r.Steps, r.FixSteps), steps.Inherited)
	// If no step has an agent, a failure's output goes to the command around the loop.
	sendsFollowUp := r.FixSteps == nil && rounds > 1
	if sendsFollowUp && len(uses) == 0 && !hasCommandFn(r.Steps) {
		uses = append(uses, steps.Inherited)
	}
	if r.Escalate != "" {
		uses = append(uses, r.Escalate)
	}
	do := func(ctx context.Context, call *steps.Call) (steps.Result, error) {
		if result, err := r.checkBaseline(ctx, call, l); err != nil {
			return result, err
		}
		return l.run(ctx, call)
	}
	return steps.Step{Do: do, Parts: l.parts(), Uses: uses}
}

func hasCommandFn(tree []steps.Step) bool {
	for step := range steps.All(tree...) {
		if step.CommandFn != nil {
			return true
		}
	}
	return false
}

func (r RetryUntilGreen) checkBaseline(ctx context.Context, call *steps.Call, l loop) (steps.Result, error) {
	if r.Baseline == "" {
		return steps.Result{}, nil
	}
	if r.Baseline != BaselinePass && r.Baseline != BaselineFail {
		return steps.Result{}, fmt.Errorf("baseline is %q; it must be %q or %q", r.Baseline, BaselinePass, BaselineFail)
	}
	checked, err := l.verifyAs(ctx, call, "baseline")
	switch {
	case err != nil || call.Run.Preview:
	case r.Baseline == BaselinePass && !checked.verdict.done:
		err = errors.New(`baseline: the verifier fails before any change, so no agent was started; fix the base branch or "verify"`)
	case r.Baseline == BaselineFail && checked.verdict.done:
		err = errors.New(`baseline: the verifier passes before any change, so it would prove nothing and no agent was started; make "verify" test the work`)
	}
	return checked.result, err
}

func (r RetryUntilGreen) judge(ctx context.Context, call *steps.Call, result steps.Result) (verdict, error) {
	green := result.OK()
	if r.Judge != nil {
		var err error
		green, err = r.Judge(ctx, call, result)
		if err != nil {
			return verdict{}, err
		}
	}
	if green {
		return verdict{done: true}, nil
	}
	how := "failed"
	if result.Err != nil {
		how += " (" + result.Err.Error() + ")"
	}
	followUp := "The check " + how + ". Fix the cause, and do not weaken the check."
	if script, ok := r.Verify.(fmt.Stringer); ok {
		if shown, err := call.Expand(script.String()); err == nil {
			followUp += "\n\nThe check is:\n" + shorten(shown)
		}
	}
	if output := excerpt(result); output != "" {
		followUp += "\n\nIt printed:\n" + output
	}
	return verdict{followUp: followUp, problem: "the verifier " + how}, nil
}
