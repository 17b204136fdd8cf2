package recipes

import (
	"context"
	"slices"
	"strings"

	"github.com/lump/lump/steps"
)

// conversation follows the prompts of a loop's steps, so that the loop knows
// who worked last and what the task was, and can add to the next prompt.
type conversation struct {
	run   *steps.Run
	outer *conversation // of the loop around this one

	lastPrompt   *steps.Call // the last step that sent a prompt
	hasSession   bool        // whether its command keeps a session
	task         []string    // the prompts of the first round
	taskComplete bool        // whether that round is over

	repeatTask bool     // whether the next prompt starts with the task
	notices    []string // what else it starts with
}

type conversationKey struct{}

func startConversation(call *steps.Call) *conversation {
	outer, _ := call.Run.Value(conversationKey{}).(*conversation)
	c := &conversation{run: call.Run, outer: outer}
	c.run.SetValue(conversationKey{}, c)
	return c
}

// end passes the conversation's prompts on to the loop around this one, if any.
func (c *conversation) end() {
	c.run.SetValue(conversationKey{}, c.outer)
	if c.outer != nil && c.lastPrompt != nil {
		c.outer.record(c.lastPrompt, c.hasSession, c.task...)
	}
}

// record notes the prompts that a step has sent.
func (c *conversation) record(call *steps.Call, hasSession bool, prompts ...string) {
	c.lastPrompt = call
	c.hasSession = hasSession
	if !c.taskComplete {
		c.task = append(c.task, prompts...)
	}
}

func (c *conversation) mention(notice string) {
	if !slices.Contains(c.notices, notice) {
		c.notices = append(c.notices, notice)
	}
}

// prependPending puts the task, if it is to be repeated, and the notices before a prompt.
func (c *conversation) prependPending(prompt string) string {
	var parts []string
	if c.repeatTask && len(c.task) > 0 {
		parts = append(slices.Clone(c.task), "Work on this has begun in this folder, and is not finished.")
	}
	parts = append(parts, c.notices...)
	parts = append(parts, prompt)
	c.repeatTask = false
	c.notices = nil
	return strings.Join(parts, "\n\n")
}

// track returns a copy of the tree in which the conversation records every prompt
// and may add to it, also in steps yet to be made. A command, if named, gets them all.
func (c *conversation) track(tree []steps.Step, command string) []steps.Step {
	if c.run.Preview {
		return tree
	}
	tree = slices.Clone(tree)
	for i, s := range tree {
		tree[i] = c.trackStep(s, command)
	}
	return tree
}

func (c *conversation) trackStep(s steps.Step, command string) steps.Step {
	prompt, makeSteps, post := s.Prompt, s.StepsFn, s.PostCommand
	s.Steps = c.track(s.Steps, command)
	if makeSteps != nil {
		s.StepsFn = func(ctx context.Context, call *steps.Call) ([]steps.Step, error) {
			made, err := makeSteps(ctx, call)
			return c.track(made, command), err
		}
	}
	if command != "" && (prompt != nil || s.Do != nil) {
		s.Command = command
		s.CommandFn = nil
	}
	if prompt != nil {
		s.Prompt = func(ctx context.Context, call *steps.Call) (string, error) {
			text, err := prompt(ctx, call)
			return c.prependPending(text), err
		}
	}
	s.PostCommand = func(ctx context.Context, call *steps.Call, result steps.Result) ([]steps.Step, error) {
		if prompt != nil && !result.Skipped {
			c.record(call, result.Session != "", call.Prompt)
		}
		if post == nil {
			return nil, nil
		}
		more, err := post(ctx, call, result)
		return c.track(more, command), err
	}
	return s
}
