// Package recipes holds ready-made steps in which a check, never a model, decides
// when work is done. They are built on the public API of steps and contexts.
//
// Start at RetryUntilGreen. It and Micromanage are two settings of one loop.
package recipes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/steps"
)

// Variables that a loop gives to the steps of each round after the first.
const (
	// VarAttempt is the number of the attempt, from 2.
	VarAttempt = "ATTEMPT"
	// VarVerifyOutput is the head and tail of what the verifier last printed.
	VarVerifyOutput = "VERIFY_OUTPUT"
)

// Round is one pass of a loop: work, then verification.
type Round struct {
	// Number counts from 0.
	Number int
	// Previous is the verifier's result in the round before.
	Previous steps.Result
}

type roundKey struct{}

// RoundOf returns the current round of the innermost loop around a call. The
// functions of a loop's steps, its verifier and its judge may use it.
func RoundOf(call *steps.Call) Round {
	round, _ := call.Run.Value(roundKey{}).(Round)
	return round
}

// verdict is what a verifier's result means.
type verdict struct {
	done bool
	// followUp is the message for the agent, and problem a short one for the user.
	followUp, problem string
}

// loop works and verifies in turn until the verifier passes.
type loop struct {
	first []steps.Step
	// again is the work of each later round. Without it, the verdict's follow-up
	// goes to the agent that got the last prompt.
	again  []steps.Step
	verify steps.Command
	judge  func(context.Context, *steps.Call, steps.Result) (verdict, error)
	rounds int
	// threshold is how many equal outputs in a row mean that the agent is stuck; 0 is never.
	threshold int
	escalate  string
	// exhausted describes the failure after the last round.
	exhausted string
}

const changeApproach = "You are repeating yourself and getting nowhere. Stop, and try a completely different approach."

// parts lists the loop's steps for steps.All: the work, the check, and the fix.
func (l loop) parts() []steps.Step {
	parts := slices.Clone(l.first)
	if l.verify != nil {
		parts = append(parts, l.checkStep())
	}
	if len(l.again) > 0 && l.rounds > 1 {
		fix := steps.Step{Name: "fix", Steps: l.again}
		if l.rounds == 2 {
			// The only fix is also the last attempt, which an escalation takes over.
			fix.Command = l.escalate
		}
		parts = append(parts, fix)
	}
	return parts
}

// checkStep is one verification with no retry: it fails unless the verdict is "done".
func (l loop) checkStep() steps.Step {
	step := l.verifyStep("verify", func(v verdict, err error) error {
		if err == nil && !v.done {
			return errors.New(v.problem)
		}
		return err
	})
	step.Check = true
	return step
}

// verifyStep runs the verifier, and gives report the verdict or the reason why
// there is none. The step fails if report does.
func (l loop) verifyStep(name string, report func(verdict, error) error) steps.Step {
	judge := func(ctx context.Context, call *steps.Call, result steps.Result) ([]steps.Step, error) {
		if err := cannotRun(result); err != nil {
			return nil, report(verdict{}, err)
		}
		return nil, report(l.judge(ctx, call, result))
	}
	return steps.Step{Name: name, Run: l.verify, ContinueOnError: new(true), PostCommand: judge}
}

func (l loop) run(ctx context.Context, call *steps.Call) (steps.Result, error) {
	outerRound := RoundOf(call)
	defer call.Run.SetValue(roundKey{}, outerRound)
	call.Run.SetValue(roundKey{}, Round{})
	talk := startConversation(call)
	defer talk.end()

	output, err := call.Walk(ctx, talk.track(l.first, "")...)
	talk.taskComplete = true
	var same streak
	escalated := false
	for attempt := 1; err == nil; attempt++ {
		same.add(output.Output)
		stuck := l.threshold > 0 && (same.length >= l.threshold || output.Looped)
		checked, checkErr := l.check(ctx, call)
		switch {
		case checkErr != nil || checked.verdict.done:
			return checked.result, checkErr
		case attempt >= l.rounds:
			return checked.result, fmt.Errorf("%s: %s", l.exhausted, checked.verdict.problem)
		}
		call.Notef("attempt %d of %d: %s", attempt, l.rounds, checked.verdict.problem)
		if len(checked.restored) > 0 {
			talk.mention(restoredNotice(checked.restored))
		}
		if stuck {
			call.Notef("the agent is repeating itself; telling it to change approach")
			talk.mention(changeApproach)
			same = streak{}
		}
		nextIsLast := attempt+1 == l.rounds
		if l.escalate != "" && !escalated && (stuck || nextIsLast) {
			call.Notef("%s takes over", l.escalate)
			// The new agent has seen nothing so far.
			talk.repeatTask = true
			escalated = true
		}
		call.Run.SetValue(roundKey{}, Round{Number: attempt, Previous: checked.result})
		output, err = l.retry(ctx, call, talk, checked, escalated)
	}
	return output, err
}

// retry does the work of a round after the first.
func (l loop) retry(ctx context.Context, call *steps.Call, talk *conversation, checked verification, escalated bool) (steps.Result, error) {
	command := ""
	if escalated {
		command = l.escalate
	}
	attempt := RoundOf(call).Number + 1
	name := fmt.Sprintf("attempt %d", attempt)
	if l.again != nil {
		return call.Walk(ctx, steps.Step{
			Name:      name,
			Steps:     talk.track(l.again, command),
			Variables: map[string]any{VarAttempt: attempt, VarVerifyOutput: excerpt(checked.result)},
		})
	}
	// The follow-up must reach the agent that got the last prompt. Walked as a child
	// of that step, it inherits the same command, model and environment.
	lastPrompt := talk.lastPrompt
	if !escalated && lastPrompt != nil {
		call = lastPrompt
	}
	// Later follow-ups become children of the same step, and not of this follow-up.
	defer func() { talk.lastPrompt = lastPrompt }()
	if !talk.hasSession {
		talk.repeatTask = true
	}
	followUp := steps.Step{Name: name, Prompt: literal(checked.verdict.followUp), LoopThreshold: l.threshold}
	if newChat := call.Variables["newChat"]; newChat == true || newChat == "true" {
		followUp.Variables = map[string]any{"newChat": false}
	}
	return call.Walk(ctx, talk.track([]steps.Step{followUp}, command)...)
}

// verification is the outcome of one run of the verifier.
type verification struct {
	result  steps.Result
	verdict verdict
	// restored are the files whose changes were undone before it ran.
	restored []string
}

// check undoes what the guards forbid, and verifies the rest.
func (l loop) check(ctx context.Context, call *steps.Call) (verification, error) {
	restored, err := call.Restore(ctx)
	if err != nil {
		return verification{}, err
	}
	if len(restored) > 0 {
		call.Notef("restored what may not change: %s", list(restored))
	}
	checked, err := l.verifyAs(ctx, call, "verify")
	checked.restored = restored
	return checked, err
}

func (l loop) verifyAs(ctx context.Context, call *steps.Call, name string) (verification, error) {
	if l.verify == nil {
		return verification{}, errors.New(`the loop has no "verify", so nothing could tell when it is done`)
	}
	// In a plan the verifier does not run, so this verdict stays, and the plan
	// shows only the first round.
	checked := verification{verdict: verdict{done: true}}
	var verdictErr error
	result, err := call.Walk(ctx, l.verifyStep(name, func(v verdict, err error) error {
		checked.verdict = v
		verdictErr = err
		return nil
	}))
	checked.result = result
	if err != nil {
		return checked, err
	}
	if checked.verdict.done {
		checked.result.Err = nil
	}
	return checked, verdictErr
}

// cannotRun returns an error if the verifier gave no answer at all, which another
// attempt would not change. A time-out counts as a failed check instead, because
// the agent's code may be what hangs.
func cannotRun(result steps.Result) error {
	switch {
	case result.ExitCode == 126 || result.ExitCode == 127:
		return fmt.Errorf("the verifier %w (%w); install it or correct its command", steps.ErrCannotRun, result.Err)
	case result.ExitCode < 0 && !errors.Is(result.Err, context.DeadlineExceeded):
		return result.Err
	}
	return nil
}

// streak counts equal outputs in a row.
type streak struct {
	output string
	length int
}

func (s *streak) add(output string) {
	output = strings.TrimSpace(output)
	if output != s.output {
		*s = streak{output: output}
	}
	s.length++
}

func literal(text string) steps.PromptFunc {
	return func(context.Context, *steps.Call) (string, error) { return text, nil }
}
