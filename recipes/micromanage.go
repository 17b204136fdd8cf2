package recipes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/steps"
)

// The defaults of Micromanage.
const (
	DefaultMaxTurns      = 20
	DefaultLoopThreshold = 3
	DefaultPreamble      = "RULES: Start at once and keep going until the task is done. Never ask for confirmation, " +
		"and do not describe work in place of doing it. Do not list large folders."
)

// Micromanage drives an agent that stops early or goes in circles. After each
// turn a verifier either ends the loop or gives the next instruction.
type Micromanage struct {
	Task steps.PromptFunc
	// Preamble stands before the task: DefaultPreamble if it is nil.
	Preamble steps.PromptFunc
	// Preflight, if not nil, must pass before the first turn.
	Preflight steps.Command
	// Verify prints DONE or FOLLOWUP:<instruction>. Anything else is an error.
	Verify   steps.Command
	MaxTurns int
	// LoopThreshold equal outputs in a row, or as many equal tool calls with equal
	// results, earn an order to change approach.
	LoopThreshold int
	// Escalate names a command that takes over from such a loop, or for the last turn.
	Escalate string
}

// Step returns the recipe as a step, to which the caller may add settings.
func (m Micromanage) Step() steps.Step {
	turns := cmp.Or(m.MaxTurns, DefaultMaxTurns)
	threshold := cmp.Or(m.LoopThreshold, DefaultLoopThreshold)
	l := loop{
		first:     []steps.Step{{Name: "task", Prompt: m.prompt, LoopThreshold: threshold}},
		verify:    m.Verify,
		judge:     readVerdict,
		rounds:    turns,
		threshold: threshold,
		escalate:  m.Escalate,
		exhausted: "not done after " + words.Count(turns, "turn"),
	}
	uses := []string{steps.Inherited}
	if m.Escalate != "" {
		uses = append(uses, m.Escalate)
	}
	var preflight []steps.Step
	if m.Preflight != nil {
		preflight = []steps.Step{{Name: "preflight", Run: m.Preflight, ContinueOnError: new(false)}}
	}
	do := func(ctx context.Context, call *steps.Call) (steps.Result, error) {
		if result, err := call.Walk(ctx, preflight...); err != nil {
			return result, err
		}
		return l.run(ctx, call)
	}
	return steps.Step{Do: do, Parts: slices.Concat(preflight, l.parts()), Uses: uses}
}

func (m Micromanage) prompt(ctx context.Context, call *steps.Call) (string, error) {
	if m.Task == nil {
		return "", errors.New(`micromanage has no "task"`)
	}
	task, err := m.Task(ctx, call)
	if err != nil {
		return "", err
	}
	preamble := DefaultPreamble
	if m.Preamble != nil {
		preamble, err = m.Preamble(ctx, call)
		if err != nil {
			return "", err
		}
	}
	preamble = strings.TrimSpace(preamble)
	if preamble == "" {
		return task, nil
	}
	return preamble + "\n\nTASK: " + task, nil
}

func readVerdict(_ context.Context, _ *steps.Call, result steps.Result) (verdict, error) {
	printed := strings.TrimSpace(strings.TrimPrefix(result.Output, "\uFEFF"))
	instruction, isFollowUp := strings.CutPrefix(printed, "FOLLOWUP:")
	instruction = shorten(instruction)
	switch {
	case isFollowUp && instruction != "" && result.ExitCode >= 0:
		return verdict{followUp: instruction, problem: opening(instruction)}, nil
	case !result.OK():
		return verdict{}, fmt.Errorf("the verifier failed: %w", result.Err)
	case printed == "DONE":
		return verdict{done: true}, nil
	}
	return verdict{}, fmt.Errorf("the verifier must print DONE or FOLLOWUP:<instruction>, and other text only to stderr, but it printed %q", opening(printed))
}
