// Package recipes holds ready-made steps in which a check, never a model, decides
// when work is done. They are built on the public API of steps and contexts.
//
// Start at RetryUntilGreen. It and Micromanage are two settings of one loop.
package recipes

import (
	"context"
	"errors"
	"fmt"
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

// loop works and verifies in turn until the verifier is content.
type loop struct {
	first []steps.Step
	// again is the work of each later round. Without it, the verdict's follow-up
	// goes to the agent that spoke last.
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

func (l loop) run(ctx context.Context, call *steps.Call) (steps.Result, error) {
	defer call.Run.SetValue(roundKey{}, call.Run.Value(roundKey{}))
	call.Run.SetValue(roundKey{}, Round{})
	talk := listen(call)
	defer talk.leave()

	output, err := call.Walk(ctx, talk.through(l.first, "")...)
	talk.tasked = true
	var same streak
	escalated := false
	for attempt := 1; err == nil; attempt++ {
		stuck := l.threshold > 0 && (same.add(output.Output) >= l.threshold || output.Looped)
		checked, checkErr := l.check(ctx, call)
		switch {
		case checkErr != nil || checked.done:
			return checked.Result, checkErr
		case attempt >= l.rounds:
			return checked.Result, fmt.Errorf("%s: %s", l.exhausted, checked.problem)
		}
		call.Notef("attempt %d of %d: %s", attempt, l.rounds, checked.problem)
		if len(checked.restored) > 0 {
			talk.mention(restoredNotice(checked.restored))
		}
		if stuck {
			call.Notef("the agent is repeating itself; telling it to change approach")
			talk.mention(changeApproach)
			same = streak{}
		}
		if l.escalate != "" && !escalated && (stuck || attempt+1 == l.rounds) {
			call.Notef("%s takes over", l.escalate)
			talk.handOver()
			escalated = true
		}
		call.Run.SetValue(roundKey{}, Round{Number: attempt, Previous: checked.Result})
		output, err = l.retry(ctx, call, talk, checked, escalated)
	}
	return output, err
}

// retry does the work of a round after the first.
func (l loop) retry(ctx context.Context, call *steps.Call, talk *conversation, checked check, escalated bool) (steps.Result, error) {
	command := ""
	if escalated {
		command = l.escalate
	}
	attempt := RoundOf(call).Number + 1
	name := fmt.Sprintf("attempt %d", attempt)
	if l.again != nil {
		return call.Walk(ctx, steps.Step{
			Name: name, Steps: talk.through(l.again, command),
			Variables: map[string]any{VarAttempt: attempt, VarVerifyOutput: excerpt(checked.Result)},
		})
	}
	// Below the step that spoke last, the follow-up inherits its command, model and environment.
	if !escalated && talk.speaker != nil {
		call = talk.speaker
	}
	talk.remindIfForgetful()
	speaker := talk.speaker
	defer func() { talk.speaker = speaker }()
	followUp := steps.Step{Name: name, Prompt: literal(checked.followUp), LoopThreshold: l.threshold}
	if newChat, _ := call.Variables["newChat"].(bool); newChat || call.Variables["newChat"] == "true" {
		followUp.Variables = map[string]any{"newChat": false}
	}
	return call.Walk(ctx, talk.through([]steps.Step{followUp}, command)...)
}

// check is one verification.
type check struct {
	steps.Result
	verdict
	restored []string
}

// check undoes what the guards forbid, and verifies the rest.
func (l loop) check(ctx context.Context, call *steps.Call) (check, error) {
	restored, err := call.Restore(ctx)
	if err != nil {
		return check{}, err
	}
	if len(restored) > 0 {
		call.Notef("restored what may not change: %s", list(restored))
	}
	checked, err := l.verifyAs(ctx, call, "verify")
	checked.restored = restored
	return checked, err
}

func (l loop) verifyAs(ctx context.Context, call *steps.Call, name string) (check, error) {
	if l.verify == nil {
		return check{}, errors.New(`the loop has no "verify", so nothing could tell when it is done`)
	}
	// A plan runs no verifier and calls no judge: it shows the first round.
	checked := check{verdict: verdict{done: true}}
	var broken error
	judge := func(ctx context.Context, call *steps.Call, result steps.Result) ([]steps.Step, error) {
		if broken = cannotRun(result); broken == nil {
			checked.verdict, broken = l.judge(ctx, call, result)
		}
		return nil, nil
	}
	result, err := call.Walk(ctx, steps.Step{Name: name, Run: l.verify, ContinueOnError: new(true), PostCommand: judge})
	checked.Result = result
	if err != nil {
		return checked, err
	}
	if checked.done {
		checked.Err = nil
	}
	return checked, broken
}

// cannotRun tells a verifier that gave no answer from one that said no. No
// agent can mend the former. A time-out is a no: the work may well hang.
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

func (s *streak) add(output string) int {
	if output = strings.TrimSpace(output); output != s.output {
		*s = streak{output: output}
	}
	s.length++
	return s.length
}

func literal(text string) steps.PromptFunc {
	return func(context.Context, *steps.Call) (string, error) { return text, nil }
}
