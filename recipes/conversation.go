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

	speaker   *steps.Call // the last step that sent a prompt
	remembers bool        // whether its command keeps a session
	task      []string    // the prompts of the first round
	tasked    bool        // whether that round is over

	remind  bool     // whether the next prompt repeats the task
	notices []string // what else it starts with
}

type conversationKey struct{}

func listen(call *steps.Call) *conversation {
	outer, _ := call.Run.Value(conversationKey{}).(*conversation)
	c := &conversation{run: call.Run, outer: outer}
	c.run.SetValue(conversationKey{}, c)
	return c
}

// leave ends the conversation, and lets the loop around it go on from there.
func (c *conversation) leave() {
	c.run.SetValue(conversationKey{}, c.outer)
	if c.outer != nil && c.speaker != nil {
		c.outer.heard(c.speaker, c.remembers, c.task...)
	}
}

func (c *conversation) heard(speaker *steps.Call, remembers bool, prompts ...string) {
	c.speaker, c.remembers = speaker, remembers
	if !c.tasked {
		c.task = append(c.task, prompts...)
	}
}

func (c *conversation) mention(notice string) {
	if !slices.Contains(c.notices, notice) {
		c.notices = append(c.notices, notice)
	}
}

// handOver prepares for an agent that has seen nothing so far.
func (c *conversation) handOver() { c.remind = true }

// remindIfForgetful repeats the task to a command that keeps no session.
func (c *conversation) remindIfForgetful() { c.remind = c.remind || !c.remembers }

// brief puts what is pending before a prompt.
func (c *conversation) brief(prompt string) string {
	var parts []string
	if c.remind && len(c.task) > 0 {
		parts = append(slices.Clone(c.task), "Work on this has begun in this folder, and is not finished.")
	}
	parts = append(append(parts, c.notices...), prompt)
	c.remind, c.notices = false, nil
	return strings.Join(parts, "\n\n")
}

// through returns the tree with every prompt, also of steps yet to be made,
// passing through the conversation. A command, if named, gets them all.
func (c *conversation) through(tree []steps.Step, command string) []steps.Step {
	if c.run.Preview {
		return tree
	}
	tree = slices.Clone(tree)
	for i, s := range tree {
		tree[i] = c.attach(s, command)
	}
	return tree
}

func (c *conversation) attach(s steps.Step, command string) steps.Step {
	prompt, makeSteps, post := s.Prompt, s.StepsFn, s.PostCommand
	s.Steps = c.through(s.Steps, command)
	if makeSteps != nil {
		s.StepsFn = func(ctx context.Context, call *steps.Call) ([]steps.Step, error) {
			made, err := makeSteps(ctx, call)
			return c.through(made, command), err
		}
	}
	if command != "" && (prompt != nil || s.Do != nil) {
		s.Command, s.CommandFn = command, nil
	}
	if prompt != nil {
		s.Prompt = func(ctx context.Context, call *steps.Call) (string, error) {
			text, err := prompt(ctx, call)
			return c.brief(text), err
		}
	}
	s.PostCommand = func(ctx context.Context, call *steps.Call, result steps.Result) ([]steps.Step, error) {
		if prompt != nil && !result.Skipped {
			c.heard(call, result.Session != "", call.Prompt)
		}
		if post == nil {
			return nil, nil
		}
		more, err := post(ctx, call, result)
		return c.through(more, command), err
	}
	return s
}
